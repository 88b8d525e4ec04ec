"""`zm forget`."""

import sys

import click

from zm.base.text import counted
from zm.cli.confirmation import require_yes
from zm.cli.connection import Json, call
from zm.cli.output import json_option, show
from zm.cli.progress import call_with_progress


@click.command()
@click.argument("memory_id", metavar="[ID]", required=False)
@click.option("--erase", is_flag=True, help="Remove it from the disk, backups included. This cannot be undone.")
@click.option("--session", metavar="ID", help="With --erase: a session's turns, and the memories that it made.")
@click.option(
    "--project",
    metavar="[DIR]",
    is_flag=False,
    flag_value=".",
    help="With --erase: all turns and memories of this project, or of the one with that folder, id or name.",
)
@click.option("--before", metavar="DATE", help="With --erase: this project's older sessions, but not their memories.")
@click.option("--dry-run", is_flag=True, help="With --before: only say what would go.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before erasing a project or its older sessions.")
@json_option
def forget(
    memory_id: str | None,
    erase: bool,
    session: str | None,
    project: str | None,
    before: str | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Retire a memory, so that it is no longer recalled or briefed; or erase a memory, a session or a project."""
    if len([each for each in (memory_id, session, project, before) if each]) != 1:
        raise click.UsageError("Give one of a memory's ID, --session ID, --project and --before DATE.")
    if not erase and not memory_id:
        raise click.UsageError("A session or a project can only be erased. Add --erase.")
    if before:
        _erase_old(before, dry_run=dry_run, yes=yes, as_json=as_json)
        return
    if dry_run:
        raise click.UsageError("--dry-run goes with --before.")
    if project:
        require_yes(yes, "Erase every memory and captured turn of that project?")
    if erase:
        result = call_with_progress("Erasing", "erase", memory_id=memory_id, session_id=session, project=project)
        show(result, as_json, *_describe_erasure(result, memory_id or session or result["project_id"]))
        return
    result = call("forget", memory_id=memory_id)
    done = f"Forgot {memory_id}." if result["invalidated"] else f"{memory_id} was already forgotten."
    show(result, as_json, f"{done} `zm restore` brings it back.")


def _erase_old(before: str, *, dry_run: bool, yes: bool, as_json: bool) -> None:
    def extent(result: Json) -> str:
        sessions, turns = counted(result["sessions"], "session"), counted(result["turns"], "turn")
        return f"{sessions} from before {result['before'][:10]}, with {turns}"

    if sys.stdin.isatty() and not (dry_run or yes):
        require_yes(yes, f"Erase {extent(call('erase_old', before=before, dry_run=True))}?")
    result = call_with_progress("Erasing", "erase_old", before=before, dry_run=dry_run)
    lines = [f"{'Would erase' if dry_run else 'Erased'} {extent(result)}. The memories stay."]
    lines += [f"  {each['short_id']}  {each['ended_at'][:10]}  {each['title']}" for each in result["latest"]]
    show(result, as_json, *lines, *result["damaged_copies"], *result["unsent"])


def _describe_erasure(result: Json, name: str) -> list[str]:
    lines = [f"Erased {name}: {counted(result['memories'], 'memory', 'memories')}, {counted(result['turns'], 'turn')}."]
    if result["quotations"]:
        lines.append(f"Cut its words out of {counted(result['quotations'], 'other text')}.")
    if result["cleaned_copies"]:
        lines.append(f"Cleaned and kept {counted(len(result['cleaned_copies']), 'copy', 'copies')} of the store.")
    return [*lines, *result["left_over"]]
