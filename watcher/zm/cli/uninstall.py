"""`zm uninstall`."""

import os

import click

from zm.base.paths import find_paths
from zm.cli import completers
from zm.cli.confirmation import require_yes
from zm.cli.file_changes import dry_run_option, listed, project_option, show_plan
from zm.cli.output import json_option, note, show


@click.command()
@click.argument("names", nargs=-1, metavar="[CLIENT]...", shell_complete=completers.clients)
@click.option("--all", "every_client", is_flag=True, help="From every client.")
@project_option
@click.option("--purge", is_flag=True, help="Also delete all memories, captured turns and consent.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before purging.")
@dry_run_option
@json_option
def uninstall(
    names: tuple[str, ...],
    every_client: bool,
    project: str | None,
    purge: bool,
    yes: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Remove what `zm install` added, wherever it did. Memories stay, unless --purge is given."""
    from zm.clients.table import CLIENTS, clients_named
    from zm.daemon import singleton
    from zm.install.installer import Installer
    from zm.install.purge import purge_all
    from zm.install.record import lost_projects
    from zm.install.service import remove_service

    if bool(names) == every_client:
        raise click.UsageError("Name the clients, or give --all.")
    if purge and project:
        raise click.UsageError("--purge deletes every project's memories. For one, use `zm forget --erase --project`.")
    paths = find_paths()
    installer = Installer(paths, os.environ)
    for folder in lost_projects(installer.record.installations):
        note(f"{folder} is gone. If it was moved, run `zm uninstall --all --project` on its new place.")
    changes = installer.plan_uninstall(clients_named(names or CLIENTS), project)
    if dry_run:
        show_plan(changes, as_json, *(["All memories, captured turns and consent would go too."] if purge else []))
        return
    if purge:
        require_yes(yes, "Delete every memory and captured turn, for all clients?")
    unit_files = remove_service(paths, os.environ) if every_client and not project else []
    if purge or not installer.record.installations:
        singleton.stop(paths)
    installer.apply(changes)
    if purge:
        purge_all(paths)
    changed = [str(file) for file in (*(change.file for change in changes), *unit_files)]
    show(
        {"changed": changed, "purged": purge},
        as_json,
        *(["Removed zero-memory from:", *listed(changed)] if changed else ["Nothing to remove."]),
        "All memories, captured turns and consent are deleted." if purge else f"Your memories stay in {paths.data}.",
        *[f"A team server's database stays: {paths.server_file}"] * (purge and paths.server_file.exists()),
    )
