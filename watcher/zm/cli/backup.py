"""`zm backup`."""

import shutil
from pathlib import Path

import click

from zm.base.errors import InvalidInput, NotFound
from zm.base.files import make_private_folder
from zm.base.paths import Paths, find_paths
from zm.base.times import to_iso
from zm.cli.connection import Json, call
from zm.cli.output import age, json_option, note, show
from zm.cli.progress import ProgressBar, call_with_progress
from zm_shims.offline import CACHE_FOLDER


@click.group()
def backup() -> None:
    """List, make and restore backups of the store. The daemon makes them by itself too."""


@backup.command("list")
@json_option
def list_all(as_json: bool) -> None:
    """Show the backups, newest first."""
    from zm.store.backups import list_backups

    backups: list[Json] = [
        {"path": str(each.file), "made_at": to_iso(each.made_at), "bytes": each.size}
        for each in list_backups(find_paths())
    ]
    lines = [f"{each['path']}  {each['bytes'] / 1e6:.1f} MB, {age(each['made_at'])}" for each in backups]
    show({"backups": backups}, as_json, *lines or ["There is no backup yet. `zm backup create` makes one."])


@backup.command()
@json_option
def create(as_json: bool) -> None:
    """Make one now. It replaces an earlier one of the same day."""
    result = call_with_progress("Backing up", "back-up")
    show(result, as_json, f"Backed up to {result['backup']}.")


@backup.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@json_option
def restore(file: Path | None, as_json: bool) -> None:
    """Put a backup in the store's place: FILE, or the newest sound one. The present store is kept beside it."""
    from zm.daemon import singleton
    from zm.store.backups import swap_in

    paths = find_paths()
    make_private_folder(paths.data)
    with ProgressBar("Checking the backup"):
        chosen, draft = _first_sound(paths, file)
    made_at = to_iso(chosen.stat().st_mtime)
    with singleton.kept_stopped(paths):
        set_aside = swap_in(paths, draft)
        shutil.rmtree(paths.state / CACHE_FOLDER, ignore_errors=True)
    show(
        {"restored": str(chosen), "made_at": made_at, "set_aside": list(map(str, set_aside))},
        as_json,
        f"Restored {chosen}, made {age(made_at)}.",
        "Later changes to memories are not in it. Later turns are read again where their consent is still on record.",
        *(["The store that was there is kept, until you delete it:"] if set_aside else []),
        *(f"  {file}" for file in set_aside),
    )
    call("hello")


def _first_sound(paths: Paths, named: Path | None) -> tuple[Path, Path]:
    from zm.store.backups import list_backups, prepare_restore

    if named:
        file = named if named.exists() or not (paths.backups / named).exists() else paths.backups / named
        if not file.exists():
            raise NotFound(f"{file} does not exist. `zm backup list` shows the backups.")
        return file, prepare_restore(paths, file)
    for each in list_backups(paths):
        try:
            return each.file, prepare_restore(paths, each.file)
        except InvalidInput as error:
            note(str(error))
    raise NotFound(f"{paths.backups} holds no sound backup. If you have one elsewhere, name its file.")
