"""`zm forget`."""

import click

from zm.base.text import counted
from zm.cli.confirmation import require_yes
from zm.cli.connection import Json, call
from zm.cli.output import json_option, show
from zm.cli.progress import call_with_progress

_LEFT_OVER = {
    "damaged_copies": "{}",
    "unsent": "{}",
    "earlier_versions": "It had replaced another memory, which stays. `zm forget --erase {}` erases that one.",
    "later_versions": "The memory that replaced it stays. `zm forget --erase {}` erases that one.",
    "quoted_in_memories": "Another memory has some of the same words. `zm forget --erase {}` erases that one.",
    "lost_projects": "{} is gone. If it was moved, its rule file with the briefing may hold it too.",
}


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
@click.option("-y", "--yes", is_flag=True, help="Do not ask before erasing a project.")
@json_option
def forget(
    memory_id: str | None, erase: bool, session: str | None, project: str | None, yes: bool, as_json: bool
) -> None:
    """Retire a memory, so that it is no longer recalled or briefed; or erase a memory, a session or a project."""
    if len([each for each in (memory_id, session, project) if each]) != 1:
        raise click.UsageError("Give one of a memory's ID, --session ID and --project.")
    if not erase and not memory_id:
        raise click.UsageError("A session or a project can only be erased. Add --erase.")
    if project:
        require_yes(yes, "Erase every memory and captured turn of that project?")
    if erase:
        result = call_with_progress("Erasing", "erase", memory_id=memory_id, session_id=session, project=project)
        show(result, as_json, *_describe_erasure(result, memory_id or session or result["project_id"]))
        return
    result = call("forget", memory_id=memory_id)
    done = f"Forgot {memory_id}." if result["invalidated"] else f"{memory_id} was already forgotten."
    show(result, as_json, f"{done} `zm restore` brings it back.")


def _describe_erasure(result: Json, name: str) -> list[str]:
    lines = [f"Erased {name}: {counted(result['memories'], 'memory', 'memories')}, {counted(result['turns'], 'turn')}."]
    if result["quotations"]:
        lines.append(f"Cut its words out of {counted(result['quotations'], 'other text')}.")
    if result["cleaned_copies"]:
        lines.append(f"Cleaned and kept {counted(len(result['cleaned_copies']), 'copy', 'copies')} of the store.")
    return [*lines, *(line.format(each) for field, line in _LEFT_OVER.items() for each in result[field])]
