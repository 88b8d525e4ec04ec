"""Commands that concern consent and captured conversations."""

import os

import click

from zm.base.text import counted
from zm.cli import completers
from zm.cli.connection import Json
from zm.cli.output import json_option, note, show
from zm.cli.progress import call_with_progress
from zm.cli.uploads import describe_held

_REASONS = {
    "allowlisted": "on",
    "denylist": "on, as for every project that is not excluded",
    "mode-off": "off; `zm capture on` starts it",
    "not-allowlisted": "off; `zm capture on` starts it",
    "denylisted": "off: ingest.json excludes this project",
}


def describe_consent(consent: Json) -> str:
    if consent["marker"]:
        return f"off, and so are briefings, because of {consent['marker']}"
    entries = consent.get("refused_by")
    return _REASONS[consent["reason"]] + (f" with {entries[0]}" if entries else "")


def switch_capture(action: str, *, everywhere: bool) -> Json:
    return call_with_progress(
        "Looking at transcripts", "capture", action=action, all=everywhere, environment=client_homes()
    )


def client_homes() -> dict[str, str]:
    """Each client's variable for moving its home ends in one of these ways."""
    return {
        name: os.path.abspath(value)
        for name, value in os.environ.items()
        if name.endswith(("_HOME", "_CONFIG_DIR", "_AGENT_DIR")) and value
    }


@click.command()
@click.argument("action", type=click.Choice(["on", "off", "status"]), default="status")
@click.option("--all", "everywhere", is_flag=True, help="For every project that is not excluded.")
@json_option
def capture(action: str, everywhere: bool, as_json: bool) -> None:
    """Give or withdraw consent to keep this project's conversations.

    They are stored on this machine, with secrets removed, and make hand-offs and `zm search` possible.
    """
    result = switch_capture(action, everywhere=everywhere)
    lines = _describe_all(result) if everywhere else [f"Capture for {result['project']} is {describe_consent(result)}."]
    if result["fault"]:
        lines = [f"Capture is off until this is fixed: {result['fault']}"]
    elif action == "on":
        lines.append("From now on, conversations are stored on this machine, with secrets removed.")
        found = counted(result["earlier_sessions"], "earlier session")
        reach = ", but nothing that was said while you had switched capture off" if result["earlier_sessions"] else ""
        lines.append(f"`zm backfill` would find {found}{reach}.")
    elif action == "off":
        lines.append("What was captured before is kept.")
    if result["stopped_sync"]:
        lines.append("Its memories no longer sync either. `zm project --sync` sends them all the same.")
    show(result, as_json, *lines)


def _describe_all(result: Json) -> list[str]:
    if result["everywhere"]:
        lines = ["Capture is on for every project without a .zero-memory-ignore file."]
    else:
        lines = [
            f"Capture is on for: {', '.join(result['allowed'])}" if result["allowed"] else "Capture is off everywhere."
        ]
    return lines + ([f"Excluded: {', '.join(result['refused'])}"] if result["refused"] else [])


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", shell_complete=completers.files)
@json_option
def backfill(paths: tuple[str, ...], as_json: bool) -> None:
    """Read earlier sessions of the projects that have capture on.

    From the clients' own folders, or from the transcripts and folders named. What was said while you had switched
    capture off, or under an ignore marker, stays out.
    """
    result = call_with_progress(
        "Finding transcripts", "backfill", paths=[os.path.abspath(path) for path in paths], environment=client_homes()
    )
    lines = [f"Added {counted(result['turns'], 'turn')} from {counted(result['sessions'], 'session')}."]
    if result["skipped_lines"]:
        lines.append(f"Skipped {counted(result['skipped_lines'], 'line')}: broken, or of an unknown type.")
    if result["fault"]:
        lines.append(f"Capture is off until this is fixed: {result['fault']}")
    elif result["without_consent"]:
        lines.append(
            f"Left out {counted(result['without_consent'], 'transcript')} of projects without capture. "
            "Run `zm capture on` in a project, or `zm capture on --all`, to include them."
        )
    for title, count in result["unplaced"].items():
        lines.append(f"Left out {counted(count, 'chat')} of {title}: nothing says which folder they were about.")
    if result["was_refused_here"]:
        lines.append("What was said here while capture was switched off, or under an ignore marker, stays out.")
    show(result, as_json, *lines)
    for failure in result["unreadable"]:
        note(f"Could not read {failure}")
    if result["unreadable"]:
        raise SystemExit(1)


@click.command()
@json_option
def sync(as_json: bool) -> None:
    """Wait until capture, embedding and the exchange with a team server have caught up."""
    result = call_with_progress("Catching up", "sync", environment=client_homes(), prints_notice=not as_json)
    show(result, as_json, *[] if result["rejected"] else ["Up to date."])
    if result["notice"]:
        note(result["notice"])
    for reversal in result["reversals"]:
        note(f"Your {reversal}. See `zm review`.")
    if result["held"]:
        note(describe_held(result["held"]))
    for each in result["rejected"]:
        note(f"The team server refused a change to {each['memory_id']}: {each['reason']}")
    if result["rejected"]:
        note("A memory that could not be shared is kept as a private one. Everything else is up to date.")
        raise SystemExit(1)
