"""`zm init`."""

import os
from pathlib import Path

import click

from zm.base.errors import Conflict, InvalidInput
from zm.base.files import read_text_file, write_atomically
from zm.capture.markers import ignore_markers
from zm.cli.connection import working_folder
from zm.cli.output import json_option, show
from zm.memory.git import git_output
from zm.memory.places import Place, locate
from zm.memory.repository import guidance, storage
from zm_shims.offline import IGNORE_MARKER

_MEANINGS = {
    "local": f"What you share is kept in {storage.MEMORIES}, for you to commit. The rest stays in your own store.",
    "global": "Memories are kept in your own store, and nothing in the repository.",
    "rules-only": "Nothing about this project is stored or briefed. Agents keep their notes in the repository.",
}


@click.command()
@click.option("--storage", "wanted", type=click.Choice(list(_MEANINGS)), help="Without it, show the one in force.")
@json_option
def init(wanted: str | None, as_json: bool) -> None:
    """Choose where this project's memories are kept.

    \b
    global      in your own store, as without this command
    local       those that you share also as files in the repository, so that a team needs only git
    rules-only  nowhere: agents only get guidance to keep notes in AGENTS.md
    """
    place = locate(working_folder())
    changed = _switch(place, wanted) if wanted else []
    mode = _mode(place)
    warnings = [f"{each} switches zero-memory off here." for each in ignore_markers(place) if mode != "rules-only"]
    if mode == "local" and git_output(place.root, "check-ignore", f"{storage.MEMORIES}/a.md", seconds=5):
        warnings.append(f"Git ignores {storage.MEMORIES}, so teammates will not get it. Change .gitignore.")
    hints = {"local": ['Share one with `zm remember --scope team "..."` or `zm share ID`.']}.get(mode, [])
    if mode == "global" and os.path.isdir(Path(place.root, storage.FOLDER)):
        hints = [f"The files in {storage.FOLDER} are left as they are, and are not read."]
    show(
        {"storage": mode, "root": place.root, "changed": list(map(str, changed)), "warnings": warnings},
        as_json,
        f"Storage is {mode}. {_MEANINGS[mode]}",
        *(f"{'Wrote' if file.exists() else 'Removed'} {file}" for file in changed),
        *hints,
        *warnings,
        *([] if wanted else ["`zm init --storage local|global|rules-only` changes it."]),
    )


def _mode(place: Place) -> str:
    if any(map(storage.is_rules_only, ignore_markers(place))):
        return "rules-only"
    return "local" if storage.uses_files(place) else "global"


def _switch(place: Place, wanted: str) -> list[Path]:
    marker, folder = Path(place.main_root, IGNORE_MARKER), Path(place.root, storage.FOLDER)
    if wanted == "rules-only":
        return _stop_storing(place, marker)
    if wanted == "local" and not place.common_git_dir:
        raise InvalidInput(f"{place.root} is not in a git repository. Run `git init` first.")
    if wanted == "local" and (folder.is_symlink() or (folder.exists() and not folder.is_dir())):
        raise Conflict(f"{folder} is a link or a file, not a folder. Move it away.")
    changed = []
    if storage.is_rules_only(marker):
        changed += [*guidance.remove_guidance(place), marker]
        marker.unlink()
    if wanted == "local" and not os.path.lexists(readme := folder / "README.md"):
        folder.mkdir(exist_ok=True)
        readme.write_text(guidance.README, encoding="utf-8")
        changed.append(readme)
    if (choice := storage.choice_file(place)) and read_text_file(choice).text.strip() != wanted:
        write_atomically(choice, f"{wanted}\n".encode())
    return changed


def _stop_storing(place: Place, marker: Path) -> list[Path]:
    if place.root in ("/", os.path.realpath(Path.home())):
        raise InvalidInput(f"That would switch memory off for everything under {place.root}. Run it in a project.")
    if os.path.lexists(marker) and not storage.is_rules_only(marker):
        raise Conflict(f"{marker} already switches zero-memory off here. Remove it first.")
    changed = guidance.add_guidance(place)
    if not marker.exists():
        marker.write_text(storage.RULES_ONLY, encoding="utf-8")
        changed.append(marker)
    return changed
