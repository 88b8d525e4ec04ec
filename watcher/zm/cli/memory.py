"""Commands that save, find and retire memories."""

import sys

import click

from zm.base.errors import ZmError
from zm.cli import completers
from zm.cli.connection import call
from zm.cli.output import count_option, indented, json_option, memory_lines, note_search_mode, show
from zm.cli.progress import call_with_progress
from zm.cli.text_command import QueryCommand, TextCommand
from zm.memory.kinds import KINDS, SCOPES

_team_option = click.option("--team", metavar="NAME", help="Share it with this team, if you are in several.")


@click.command(cls=TextCommand)
@click.argument("text", nargs=-1, required=True)
@click.option("--kind", type=click.Choice(KINDS), default="fact", show_default=True)
@click.option("--task", is_flag=True, help="Short for --kind task: it stays open until closed.")
@click.option("--scope", type=click.Choice(SCOPES), help="Default: project, unless `zm project` has made it team.")
@_team_option
@click.option(
    "--path",
    "paths",
    multiple=True,
    metavar="PATH",
    shell_complete=completers.files,
    help="A file or glob that it is about.",
)
@click.option("--cue", "cues", multiple=True, metavar="TEXT", help="A task for which it matters, in other words.")
@click.option("--before", multiple=True, metavar="COMMAND", help="Show it before the agent runs this, e.g. 'git push'.")
@click.option("--until", metavar="DATE", help="It ends by itself after that day: 2027-03-31, tomorrow or 2w.")
@click.option("--pin", is_flag=True, help="Put it in every session briefing.")
@click.option("--supersedes", multiple=True, metavar="ID", help="The memory that this one replaces.")
@json_option
def remember(
    text: tuple[str, ...],
    kind: str,
    task: bool,
    scope: str | None,
    team: str | None,
    paths: tuple[str, ...],
    cues: tuple[str, ...],
    before: tuple[str, ...],
    until: str | None,
    pin: bool,
    supersedes: tuple[str, ...],
    as_json: bool,
) -> None:
    """Save a memory. TEXT of - is read from standard input."""
    if team and scope not in (None, "team"):
        raise click.UsageError("--team goes with --scope team.")
    content = sys.stdin.buffer.read(8 << 20).decode("utf-8-sig", "replace") if text == ("-",) else " ".join(text)
    arguments = {
        "content": content.replace("\r\n", "\n") or " ",
        "kind": "task" if task else kind,
        "scope": f"team.{team}" if team else scope,
        "paths": paths,
        "cues": cues,
        "before": before,
        "until": until,
        "pinned": pin,
        "links": [{"dst": memory_id, "type": "supersedes"} for memory_id in supersedes],
    }
    result = call("remember", **arguments)
    verb = "Already known as" if result["deduplicated"] else "Saved"
    lines = [f"{verb} {result['memory_id']} ({result['kind']}, {result['scope']})."]
    lines += [result["note"]] if "note" in result else []
    lines += [f"It supersedes {memory_id}." for memory_id in result["superseded"]]
    if result["scope"] == "team" and "team" not in result:
        lines.append("Commit its file, in .zero-memory/memories.")
    lines += ["A secret in it was replaced with [REDACTED]."] if result["redacted"] else []
    for similar in result.get("similar_existing", ()):
        lines += [
            f"It resembles {similar['id']}; `zm forget` that one if this replaces it:",
            indented(similar["content"]),
        ]
    show(result, as_json, *lines)


@click.command(cls=TextCommand)
@click.argument("memory_id", metavar="ID")
@click.argument("text", required=False)
@click.option("--kind", type=click.Choice(KINDS))
@click.option(
    "--path", "paths", multiple=True, metavar="PATH", shell_complete=completers.files, help="Replaces its paths."
)
@click.option("--cue", "cues", multiple=True, metavar="TEXT", help="Replaces its cues.")
@click.option("--before", multiple=True, metavar="COMMAND", help="Replaces its commands. '' leaves none.")
@click.option("--until", metavar="DATE", help="Its last day. 'never' takes its end away.")
@click.option("--scope", type=click.Choice(SCOPES), help="Moves it there.")
@click.option("--pin/--unpin", "pinned", default=None, help="A pinned memory is in every session briefing.")
@json_option
def amend(
    memory_id: str,
    text: str | None,
    paths: tuple[str, ...],
    cues: tuple[str, ...],
    before: tuple[str, ...],
    scope: str | None,
    as_json: bool,
    **fields: object,
) -> None:
    """Correct a memory. New text gets a new id, and supersedes the old."""
    arguments = {"memory_id": memory_id, "content": text, "paths": paths or None, "cues": cues or None, **fields}
    result = call("amend_memory", before=list(filter(None, before)) if before else None, **arguments)
    if scope:
        _move(result["memory_id"], scope)
        result["memory"]["scope"] = scope
    done = f"Amended {memory_id}" + (f"; it is now {result['memory_id']}." if result["superseded"] else ".")
    show(result, as_json, done, *[result["note"]] if "note" in result else [])


def _move(memory_id: str, scope: str) -> None:
    if failed := call("move_memories", memory_ids=[memory_id], scope=scope)["failed"]:
        raise ZmError(failed[0]["error"])


@click.command(cls=QueryCommand)
@click.argument("query", nargs=-1, required=True)
@count_option
@json_option
def recall(query: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Find memories, best first."""
    result = call_with_progress("Searching", "recall", query=" ".join(query), k=limit)
    show(result, as_json, *memory_lines(result["memories"]) or ["No memory matches."])
    if not as_json:
        note_search_mode(result)


@click.command("list")
@click.option("--kind", "kinds", type=click.Choice(KINDS), multiple=True)
@click.option("--scope", "scopes", type=click.Choice(SCOPES), multiple=True)
@click.option("--source", metavar="FILE", shell_complete=completers.files, help="Only those imported from this file.")
@click.option("-k", "limit", type=click.IntRange(1), metavar="N", help="Most results. Default: 50, or all with --json.")
@json_option
def list_memories(limit: int | None, as_json: bool, **filters: object) -> None:
    """List the memories that apply here, newest first."""
    given = {name: value for name, value in filters.items() if value}
    result = call("list_memories", k=limit or (None if as_json else 50), **given)
    more = result["total"] - len(result["memories"])
    lines = memory_lines(result["memories"], 300) or [
        "No memory matches." if given else "Nothing is remembered here yet."
    ]
    show(result, as_json, *lines, *[f"And {more:,} more; -k {result['total']} lists them all."] if more else [])


@click.command()
@click.argument("memory_id", metavar="ID")
@json_option
def restore(memory_id: str, as_json: bool) -> None:
    """Bring back a memory that was forgotten, superseded or closed."""
    result = call("restore_memory", memory_id=memory_id)
    line = f"Restored {memory_id}." if result["restored"] else f"{memory_id} is already current."
    if later := result.get("later_version"):
        line += f" The version that replaced it is current too: `zm forget {later}` retires that."
    show(result, as_json, line)


@click.command()
@click.argument("memory_id", metavar="ID")
@_team_option
@click.option("--undo", is_flag=True, help="Make it private again. It leaves your teammates' machines.")
@json_option
def share(memory_id: str, team: str | None, undo: bool, as_json: bool) -> None:
    """Move a memory to the team scope, so that teammates get it in this repository."""
    if undo:
        _move(memory_id, "project")
        show({"memory_id": memory_id, "scope": "project", "shared": False}, as_json, f"{memory_id} is private.")
        return
    result = call("share", memory_id=memory_id, scope=f"team.{team or ''}")
    done = f"Shared {result['memory_id']} with {result['team'] or 'the repository. Commit its file'}."
    show(result, as_json, done, *[result["note"]] if "note" in result else [])


@click.command()
@click.argument("memory_id", metavar="ID")
@json_option
def close(memory_id: str, as_json: bool) -> None:
    """Mark a task or open question as done."""
    result = call("close_loop", memory_id=memory_id)
    show(result, as_json, f"Closed {memory_id}." if result["closed"] else f"{memory_id} was already closed.")
