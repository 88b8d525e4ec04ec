"""`zm init`."""

import os
from pathlib import Path

import click

from zm.base.paths import find_paths, working_folder
from zm.cli.output import json_option, show
from zm.consent.markers import ignore_markers
from zm.install.changes import installing, until_undisturbed
from zm.install.storage_mode import mode_of, switch_mode
from zm.memory.repository import storage
from zm.projects.git import git_output
from zm.projects.places import locate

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
    changed: list[Path] = []
    if wanted:
        with installing(find_paths().home):
            changed = until_undisturbed(lambda: switch_mode(place, wanted))
    mode = mode_of(place)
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
