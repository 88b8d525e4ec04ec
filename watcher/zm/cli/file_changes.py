"""What `zm install` and `zm uninstall` share: their options, and how changes to files are shown."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from zm.cli.output import show

if TYPE_CHECKING:
    from zm.install.changes import Change

project_option = click.option(
    "--project",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="Use this project's files instead of your own.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes as a diff, and make none.")


def listed(files: Iterable[object]) -> list[str]:
    return [f"  {file}" for file in files]


def show_plan(changes: Sequence["Change"], as_json: bool, *remarks: str) -> None:
    diff = [line for change in changes for line in change.diff()]
    result = {"changed": [], "would_change": [str(change.file) for change in changes], "diff": "\n".join(diff)}
    show(result, as_json, *(diff or ["No file would change."]), *remarks)
