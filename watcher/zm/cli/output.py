"""Printing: for people by default, or one JSON object."""

import json
import time
from collections.abc import Mapping, Sequence

import click

from zm.base.text import clip, printable
from zm.base.times import from_iso, local_date
from zm.cli.connection import Json
from zm_shims.offline import describe_age

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
count_option = click.option(
    "-k", "limit", type=click.IntRange(1, 1000), default=10, show_default=True, metavar="N", help="Most results."
)


def show(result: Json, as_json: bool, *lines: str) -> None:
    if as_json:
        click.echo(json.dumps(result, ensure_ascii=False, indent=2).encode(errors="backslashreplace"))
    else:
        say(*lines)


def say(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line))


def note(line: str) -> None:
    """Prints to stderr, so that the line does not get into a pipe."""
    click.echo(printable(line), err=True)


def note_search_mode(result: Json) -> None:
    if result.get("search") == "keyword":
        note(f"Searched by keyword only: {result['search_note']}.")


def age(iso_time: str) -> str:
    return describe_age(time.time() - (from_iso(iso_time) or 0))


def memory_lines(memories: Sequence[Json], characters: int = 2000) -> list[str]:
    return [
        f"{each['id']}  {each['kind']}, {each['scope']}, "
        + (f"by {each['author']}, " if each.get("author") else "")
        + f"from {each['client']} {age(each['created_at'])}"
        + (
            f", on the {'unmerged' if each['branch_state'] == 'open' else 'deleted'} branch {each['branch']}"
            if each.get("branch_state") in ("open", "deleted")
            else ""
        )
        + (f", until {local_date((from_iso(each['until']) or 1) - 1)}" if "until" in each else "")
        + "".join(f", {flag.upper()}" for flag in ("pinned", "stale", "disputed") if each.get(flag))
        + "\n"
        + "\n".join([indented(clip(each["content"], characters)), *evidence_lines(each, 1)])
        for each in memories
    ]


def evidence_lines(memory: Json, most: int) -> list[str]:
    said = memory.get("said", [])
    lines = [
        f"  Session {each['short_id']}, turn {each['turn']}"
        + ("" if each["quote"] == memory["content"] else f': "{clip(each["quote"], 160)}"')
        for each in said[:most]
    ]
    return [*lines[:-1], f"{lines[-1]} (and {len(said) - most} more)"] if len(said) > most else lines


def describe_roles(roles: Mapping[str, str]) -> str:
    return ", ".join(f"{role} in {team}" for team, role in roles.items())


def indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.splitlines())
