"""`zm backup`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from zm.base.files import make_private_folder
from zm.base.text import counted
from zm.base.times import to_iso
from zm.cli.confirmation import require_yes
from zm.cli.connection import Json, call
from zm.cli.output import age, json_option, note, show
from zm.cli.progress import ProgressBar, call_with_progress
from zm.install.locations import daemon_paths

if TYPE_CHECKING:
    from zm.upkeep.restoring import Restored

_KINDS = {
    "automatic": "automatic",
    "manual": "made by hand, kept until you delete it",
    "unknown": "made by an earlier version, kept until you delete it",
}


@click.group()
def backup() -> None:
    """List, make and restore backups of the store. The daemon makes them by itself too."""


@backup.command("list")
@json_option
def list_all(as_json: bool) -> None:
    """Show the backups, newest first, and which were made by hand."""
    from zm.store.backups import list_backups

    backups: list[Json] = [
        {"path": str(each.file), "made_at": to_iso(each.made_at), "bytes": each.size, "kind": each.kind}
        for each in list_backups(daemon_paths())
    ]
    lines = [
        f"{each['path']}  {each['bytes'] / 1e6:.1f} MB, {age(each['made_at'])}, {_KINDS[each['kind']]}"
        for each in backups
    ]
    show({"backups": backups}, as_json, *lines or ["There is no backup yet. `zm backup create` makes one."])


@backup.command()
@json_option
def create(as_json: bool) -> None:
    """Make one now. It is kept until you delete it."""
    result = call_with_progress("Backing up", "back_up")
    show(result, as_json, f"Backed up to {result['backup']}.")


@backup.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--exact", is_flag=True, help="Also undo every later change to your own memories and rules.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before undoing them.")
@json_option
def restore(file: Path | None, exact: bool, yes: bool, as_json: bool) -> None:
    """Restore FILE, or the newest sound backup, and carry over the later changes that can still be read.

    The present store is kept beside the new one. Erasures and refusals always hold.
    """
    from zm.daemon.singleton import kept_stopped
    from zm.upkeep import restoring

    if exact:
        if file is None:  # The newest is usually an automatic one, made after the step that is to be undone.
            raise click.UsageError("Name the backup to go back to. `zm backup list` shows them.")
        require_yes(yes, "Undo every change to your memories and rules since that backup?")
    paths = daemon_paths()
    make_private_folder(paths.data)
    with ProgressBar("Restoring"):
        restored = restoring.restore(paths, file, kept_stopped(paths), exact=exact, note=note)
    result = {
        "restored": str(restored.backup),
        "made_at": to_iso(restored.made_at),
        "exact": exact,
        **restored.merged._asdict(),
        "not_carried_over": restored.not_carried_over,
        "set_aside": list(map(str, restored.set_aside)),
    }
    show(result, as_json, *_describe(restored, exact))
    call("hello")


def _describe(restored: "Restored", exact: bool) -> list[str]:
    merged, quoted = restored.merged, shlex.quote(str(restored.backup))
    lines = [f"Restored {restored.backup}, made {age(to_iso(restored.made_at))}."]
    if merged.recovered_memories or merged.recovered_turns:
        memories = counted(merged.recovered_memories, "memory", "memories")
        lines.append(f"It had {memories} and {counted(merged.recovered_turns, 'turn')} that the store lacked.")
    if exact:
        lines.append(
            "Your memories and rules are as they were then. Shared memories and captured turns stay as they are."
        )
    elif merged.later_memories or merged.changed_memories or merged.later_turns:
        lines += [
            f"Carried over from since then: {counted(merged.later_memories, 'new memory', 'new memories')}, "
            f"{counted(merged.changed_memories, 'changed one')} and {counted(merged.later_turns, 'turn')}.",
            f"To undo the changes to memories instead, run `zm backup restore --exact {quoted}`.",
        ]
    if restored.not_carried_over:
        lines += ["Could not be read, and so not carried over:", *(f"  {each}" for each in restored.not_carried_over)]
    if restored.set_aside:
        lines += [
            "The store that was there is kept, until you delete it:",
            *(f"  {each}" for each in restored.set_aside),
        ]
    return lines
