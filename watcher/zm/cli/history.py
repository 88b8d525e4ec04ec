"""Commands that find and read captured sessions."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

import click

from zm.base.text import clip, counted
from zm.cli import completers
from zm.cli.connection import Json, call
from zm.cli.output import count_option, indented, json_option, memory_lines, note, note_search_mode, show
from zm.cli.progress import call_with_progress
from zm.cli.text_command import QueryCommand

Command = TypeVar("Command", bound=Callable[..., None])

_FILES_SHOWN = 3
_CAPTURE_IS_OFF = " Capture is off here; `zm capture on` starts it."


def _filter_options(command: Command) -> Command:
    options = [
        click.option("--since", metavar="DATE", help="From then on: 2026-02-03, yesterday, 'last week' or 7d."),
        click.option("--until", metavar="DATE", help="Up to the end of that day."),
        click.option("--branch", metavar="NAME", help="Only sessions on this branch."),
        click.option("--client", metavar="NAME", help="Only this client's sessions."),
        click.option("--file", metavar="PATH", shell_complete=completers.files, help="Only sessions that edited this."),
        click.option("--all-projects", is_flag=True, help="Every project, not just this one."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _local(iso_time: str) -> str:
    return f"{datetime.fromisoformat(iso_time).astimezone():%Y-%m-%d %H:%M}"


def _session_lines(session: Json, *, with_snippet: bool) -> list[str]:
    marks = [session["client_title"], session.get("project"), session["branch"]]
    marks += [name for name in ("unfinished", "scripted") if session.get(name)]
    lines = [
        f"{session['short_id']}  {_local(session['ended_at'])}  {', '.join(filter(None, marks))}",
        f"  {session['title']}",
    ]
    if with_snippet and "turn" in session:
        lines.append(f"  Turn {session['turn']}: {session['snippet']}")
    if files := session.get("matched_files", session["files"]):
        more = len(files) - _FILES_SHOWN
        lines.append(f"  Edited {', '.join(files[:_FILES_SHOWN])}" + (f" and {more} more" if more > 0 else ""))
    return lines


def _how_to_get_more(result: Json) -> str:
    return "`zm show ID` reads one, and `zm resume ID` carries it on." + (" -k N lists more." if result["more"] else "")


def _note_search(result: Json) -> None:
    if "note" in result:
        note(result["note"])
    note_search_mode(result)


@click.command(cls=QueryCommand)
@click.argument("query", nargs=-1)
@count_option
@_filter_options
@json_option
def sessions(query: tuple[str, ...], limit: int, as_json: bool, **filters: Any) -> None:
    """List captured sessions, newest first. With a query, the best come first."""
    result = call_with_progress("Searching", "find_sessions", query=" ".join(query), k=limit, **filters)
    lines = [line for each in result["sessions"] for line in (*_session_lines(each, with_snippet=True), "")]
    if query or any(filters.values()):
        nothing = "No session matches."
    else:
        nothing = "No session has been captured here." + (
            " `zm backfill` reads earlier ones." if result["capture"] else ""
        )
    show(
        result,
        as_json,
        *lines,
        _how_to_get_more(result) if lines else nothing + ("" if result["capture"] else _CAPTURE_IS_OFF),
    )
    if query and not as_json:
        _note_search(result)


@click.command(cls=QueryCommand)
@click.argument("query", nargs=-1, required=True)
@count_option
@_filter_options
@json_option
def search(query: tuple[str, ...], limit: int, as_json: bool, **filters: Any) -> None:
    """Find what was said in captured sessions, best first."""
    result = call_with_progress("Searching", "search_history", query=" ".join(query), k=limit, **filters)
    lines = [
        f"{each['role']} in {each['client']}, {_local(each['timestamp'])}, "
        f"session {each['short_id']}, turn {each['turn']}\n  {each['snippet']}\n"
        for each in result["turns"]
    ]
    nothing = "No turn matches." + ("" if result["capture"] else _CAPTURE_IS_OFF)
    show(result, as_json, *lines, "`zm show SESSION --around TURN` reads one in its place." if lines else nothing)
    if not as_json:
        _note_search(result)


@click.command("show")
@click.argument("session")
@click.option("--around", type=int, metavar="TURN", help="The turns around this one.")
@click.option("--full", is_flag=True, help="Every turn, whole. With --around, from that turn on.")
@json_option
def show_session(session: str, around: int | None, full: bool, as_json: bool) -> None:
    """Read a session: a digest, a part, or all of it. SESSION is its id, or the start of that."""
    result = call("read_session", session=session, around=around, full=full, max_chars=12_000 if around else 6000)
    about = result["session"]
    lines = [
        _session_lines(about, with_snippet=False)[0],
        f"  {counted(about['turns'], 'turn')} since {_local(about['started_at'])}",
        "",
    ]
    if "digest" in result:
        lines += [*result["digest"], ""]
        lines += [f"{each['turn']:>4}  {each['role']}: {clip(each['text'], 100)}" for each in result["turns"]] + [""]
    else:
        lines += [
            f"{each['turn']}  {each['role']}, {_local(each['timestamp'])}\n{indented(each['text'])}\n"
            for each in result["turns"]
        ]
    more = f"`zm show {about['short_id']} --around TURN` reads a part, and --full all of it."
    show(result, as_json, *lines, *[] if full else [more])


@click.command()
@click.argument("path", shell_complete=completers.files)
@count_option
@json_option
def blame(path: str, limit: int, as_json: bool) -> None:
    """List the sessions that edited a file or folder, and the memories about it."""
    result = call("blame", path=path, k=limit)
    lines = [line for each in result["sessions"] for line in (*_session_lines(each, with_snippet=False), "")]
    lines.append(_how_to_get_more(result) if lines else f"No captured session edited {result['path']}.")
    show(
        result,
        as_json,
        *lines,
        *["", "Memories about it:", *memory_lines(result["memories"])] if result["memories"] else [],
    )


@click.command(cls=QueryCommand)
@click.argument("words", nargs=-1)
@count_option
@json_option
def how(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """List the commands that have worked in this project. WORDS, such as "test", choose among all of them."""
    result = call("how", words=" ".join(words), k=limit)
    lines = [
        f"{counted(each['sessions'], 'session'):>12}  last {_local(each['last_at'])[:10]}  {each['command']}"
        for each in result["commands"]
    ]
    more = (
        "-k N lists more."
        if result["more"]
        else ""
        if words
        else "`zm how WORDS` also finds those that were run less often."
    )
    show(result, as_json, *lines, *filter(None, [more if lines else "No such command has been seen to work here."]))
