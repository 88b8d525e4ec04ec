"""`zm pause`."""

from datetime import datetime

import click

from zm.cli.connection import Json
from zm.cli.output import json_option, show
from zm.cli.progress import call_with_progress


@click.command()
@click.argument("duration", nargs=-1, metavar="[DURATION|off]")
@json_option
def pause(duration: tuple[str, ...], as_json: bool) -> None:
    """Stop briefings and capture everywhere, for a time.

    DURATION is such as 30m, 1h or 2d. Without one, the pause lasts until `zm pause off`. What is said meanwhile is
    never captured, not even by a backfill. For one session, start its client with ZM_OFF=1.
    """
    result = call_with_progress("Looking at transcripts", "pause", duration=" ".join(duration) or None)
    if result["paused"]:
        line = f"Paused: {describe_pause(result)}."
    else:
        line = "The pause has ended. What was said in it stays out." if result["was_paused"] else "Nothing is paused."
    show(result, as_json, line)


def describe_pause(state: Json) -> str | None:
    if not state["paused"]:
        return "for sessions that start from this shell, because of ZM_OFF" if state["off_by_variable"] else None
    if state["until"] is None:
        return "no briefings and no capture until you run `zm pause off`"
    until = datetime.fromisoformat(state["until"]).astimezone()
    return f"no briefings and no capture until {until:%Y-%m-%d %H:%M}; `zm pause off` ends it sooner"
