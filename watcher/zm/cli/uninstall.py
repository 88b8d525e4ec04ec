"""`zm uninstall`."""

import os
from contextlib import nullcontext

import click

from zm.base.errors import InvalidInput
from zm.cli import completers
from zm.cli.confirmation import require_yes
from zm.cli.file_changes import dry_run_option, listed, project_option, show_plan
from zm.cli.output import json_option, note, show
from zm.install.locations import daemon_paths


@click.command()
@click.argument("names", nargs=-1, metavar="[CLIENT]...", shell_complete=completers.clients)
@click.option("--all", "every_client", is_flag=True, help="From every client.")
@project_option
@click.option("--purge", is_flag=True, help="Also delete all memories, captured turns, backups and consent.")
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
    from zm.clients.table import CLIENTS, clients_named, title_of
    from zm.daemon import singleton
    from zm.install.changes import installing
    from zm.install.installer import Installer, carry_out, uninstall_obstacles
    from zm.install.purge import purge_all, what_a_purge_deletes
    from zm.install.record import lost_projects, read_installations
    from zm.install.service import remove_service

    if bool(names) == every_client:
        raise click.UsageError("Name the clients, or give --all.")
    if purge and project:
        raise click.UsageError("--purge deletes every project's memories. For one, use `zm forget --erase --project`.")
    paths = daemon_paths()
    clients, installer = clients_named(names or CLIENTS), Installer(paths, os.environ)
    for folder in lost_projects(installer.record.installations):
        note(f"{folder} is gone. If it was moved, run `zm uninstall --all --project` on its new place.")
    obstacles = uninstall_obstacles(paths, os.environ, clients, project)
    clients = [client for client in clients if client.name not in obstacles]
    left = [f"zero-memory stays in {title_of(name)}: {obstacle}" for name, obstacle in obstacles.items()]
    if not clients:
        raise InvalidInput("\n".join(left))
    changes = installer.plan_uninstall(clients, project)
    staying = ", ".join(dict.fromkeys(title_of(each.client) for each in installer.record.installations))
    doomed = what_a_purge_deletes(paths, staying) if purge else ""
    if dry_run:
        show_plan(changes, as_json, *([f"The purge would delete {doomed}."] if purge else []), *left)
        return
    if purge:
        require_yes(yes, f"Delete {doomed}?")
    # The hooks of a client that stays would otherwise start a daemon in the middle of the purge.
    with singleton.kept_stopped(paths) if purge else nullcontext():
        with installing(paths.home):
            unit_files = remove_service(paths, os.environ) if every_client and not project else []
        changes = carry_out(paths, os.environ, lambda each: each.plan_uninstall(clients, project))
        kept = purge_all(paths) if purge else []
    if not (purge or read_installations(paths.installs_file)):
        try:
            singleton.stop(paths)
        except singleton.HeldElsewhere as error:
            note(str(error))
    changed = [str(file) for file in (*(change.file for change in changes), *unit_files)]
    show(
        {"changed": changed, "purged": purge, "left": obstacles, "kept": [str(file) for file, _ in kept]},
        as_json,
        *(["Removed zero-memory from:", *listed(changed)] if changed else ["Nothing to remove."]),
        "All memories, captured turns and consent are deleted." if purge else f"Your memories stay in {paths.data}.",
        *(f"{reason}: {file}" for file, reason in kept),
    )
    if left:
        raise InvalidInput("\n".join(left))
