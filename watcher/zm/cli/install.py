"""`zm install` and `zm uninstall`."""

import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from zm.base.errors import ZmError
from zm.base.paths import Paths, find_paths
from zm.cli.connection import call, record_locations
from zm.cli.model import obtain_model
from zm.cli.output import json_option, note, say, show

if TYPE_CHECKING:
    from zm.clients.client import Client
    from zm.install.changes import Change
    from zm.install.record import Installation

_project_option = click.option(
    "--project",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="Use this project's files instead of your own.",
)
_dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes as a diff, and make none.")
_CAPTURE_STEP = (
    "Run `zm capture on` in each project where you want hand-offs and searchable history. It is off until then."
)


@click.command()
@click.argument("names", nargs=-1, metavar="[CLIENT]...")
@_project_option
@click.option("--plugin/--no-plugin", default=None, help="Bring the hooks through the client's plugin system instead.")
@click.option(
    "--config",
    "config_file",
    metavar="PATH",
    type=click.Path(dir_okay=False),
    help="The file in which this client registers MCP servers, if it is not in the usual place.",
)
@click.option("--yes", is_flag=True, help="With no CLIENT: take every client that is found, without asking.")
@_dry_run_option
@click.option("--verify", is_flag=True, help="Then use what was installed, and fail unless the daemon answers.")
@click.option("--no-model", is_flag=True, help="Do not download the embedding model.")
@json_option
def install(
    names: tuple[str, ...],
    project: str | None,
    plugin: bool | None,
    config_file: str | None,
    yes: bool,
    dry_run: bool,
    verify: bool,
    no_model: bool,
    as_json: bool,
) -> None:
    """Add hooks, the MCP server and a rule to clients. With no CLIENT, offer those that are found.

    The clients are claude, codex, cursor, hermes, gemini, copilot, opencode, pi, kilo, cline, vscode, windsurf, goose,
    openclaw, continue, zed, roo, claude-desktop and cody. aider and git go into the current project.

    Only zero-memory's own entries are added to their files, and running it again changes nothing.
    """
    from zm.clients.table import clients_named
    from zm.install.installer import Installer
    from zm.install.layout import briefing_files

    if config_file and len(names) != 1:
        raise click.UsageError("--config is for one client. Name it.")
    paths = find_paths()
    clients = clients_named(names) if names else _offer(paths, takes_all=yes or dry_run, as_json=as_json)
    if not clients:
        return
    installer, config_file = Installer(paths, os.environ), config_file and os.path.abspath(config_file)
    wanted = [installer.installation(client, _project_for(client, project), plugin, config_file) for client in clients]
    changes = installer.plan_install(wanted)
    if dry_run:
        _show_plan(changes, as_json)
        return
    installer.record.model_declined = no_model
    installer.apply(changes)
    record_locations(paths)
    titles = ", ".join(client.profile.title for client in clients)
    if not as_json:
        say(
            *(
                [f"Installed for {titles}:", *_listed(change.file for change in changes)]
                if changes
                else [f"{titles}: up to date."]
            )
        )
    if not no_model:
        try:
            obtain_model(paths)
        except ZmError as error:
            note(f"{error}\nSearch is by keyword until `zm model download` succeeds.")
    if verify or briefing_files(paths):
        call("hello")  # The daemon writes those.
    checked = dict.fromkeys(f"Checked: {_proof(each, paths)}." for each in wanted if verify)
    steps = [*(step for each in wanted for step in _left_for_user(each, paths)), _CAPTURE_STEP]
    show(
        {"changed": [str(change.file) for change in changes], "left_for_you": steps},
        as_json,
        *checked,
        "\nLeft for you:",
        *(f"  {number}. {step}" for number, step in enumerate(steps, 1)),
    )


def _offer(paths: Paths, *, takes_all: bool, as_json: bool) -> list["Client"]:
    from zm.install.discovery import clients_found

    found = clients_found(paths.home, os.environ)
    if found and takes_all:
        return found
    if found and sys.stdin.isatty() and not as_json:
        return [client for client in found if click.confirm(f"Install for {client.profile.title}?", True, err=True)]
    names = [client.name for client in found]
    show(
        {"changed": [], "found": names},
        as_json,
        f"Found {', '.join(client.profile.title for client in found)}." if found else "No client was found.",
        f"To install for them, run: zm install {' '.join(names)}"
        if found
        else "`zm install --help` lists their names.",
    )
    return []


def _project_for(client: "Client", project: str | None) -> str | None:
    from zm.memory.places import locate

    return project or (locate(os.getcwd()).root if client.only_in_projects else None)


def _proof(installation: "Installation", paths: Paths) -> str:
    from zm.clients.table import title_of
    from zm.install.inspection import Inspection

    check = Inspection(installation, paths).proof()
    if not check.ok:
        raise ZmError(f"{title_of(installation.client)}: {check.detail}\n{check.remedy}")
    return check.detail


def _left_for_user(installation: "Installation", paths: Paths) -> list[str]:
    from zm.clients.table import CLIENTS
    from zm.install.inspection import Inspection
    from zm.install.layout import setup_of

    inspection, client = Inspection(installation, paths), CLIENTS[installation.client]
    if inspection.is_covered:
        return [
            f"Nothing for {client.profile.title}: it has zero-memory in every project, so that was not added again."
        ]
    tracked = [f"Do not commit our entries in {file}: they hold your paths." for file in inspection.tracked_files()]
    return [*inspection.obstacles(), *tracked, *client.left_for_user(setup_of(installation, paths))]


@click.command()
@click.argument("names", nargs=-1, metavar="[CLIENT]...")
@click.option("--all", "every_client", is_flag=True, help="From every client.")
@_project_option
@click.option("--purge", is_flag=True, help="Also delete all memories, captured turns and consent.")
@_dry_run_option
@json_option
def uninstall(
    names: tuple[str, ...], every_client: bool, project: str | None, purge: bool, dry_run: bool, as_json: bool
) -> None:
    """Remove what `zm install` added, wherever it did. Memories stay, unless --purge is given."""
    from zm.clients.table import CLIENTS, clients_named
    from zm.daemon import singleton
    from zm.install.installer import Installer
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
        _show_plan(changes, as_json, *(["All memories, captured turns and consent would go too."] if purge else []))
        return
    if purge and sys.stdin.isatty():
        click.confirm("Delete every memory and captured turn, for all clients?", abort=True, err=True)
    unit_files = remove_service(paths, os.environ) if every_client and not project else []
    if purge or not installer.record.installations:
        singleton.stop(paths)
    installer.apply(changes)
    if purge:
        _purge(paths)
    changed = [str(file) for file in (*(change.file for change in changes), *unit_files)]
    show(
        {"changed": changed, "purged": purge},
        as_json,
        *(["Removed zero-memory from:", *_listed(changed)] if changed else ["Nothing to remove."]),
        "All memories, captured turns and consent are deleted." if purge else f"Your memories stay in {paths.data}.",
    )


def _listed(files: Iterable[object]) -> list[str]:
    return [f"  {file}" for file in files]


def _show_plan(changes: Sequence["Change"], as_json: bool, *remarks: str) -> None:
    diff = [line for change in changes for line in change.diff()]
    result = {"changed": [], "would_change": [str(change.file) for change in changes], "diff": "\n".join(diff)}
    show(result, as_json, *(diff or ["No file would change."]), *remarks)


def _purge(paths: Paths) -> None:
    from zm.base.files import write_atomically
    from zm.install.layout import briefing_files
    from zm.remote.logins import Logins

    Logins(paths.login_file, paths.home).remove_all()
    # Consent goes too, or the next daemon would read the clients' transcripts in again.
    for file in (paths.ingest_file, paths.erasures_file, *paths.data.glob(f"{paths.store_file.stem}.*")):
        file.unlink(missing_ok=True)
    for folder in (paths.backups, paths.state):
        shutil.rmtree(folder, ignore_errors=True)
    for _, entry in briefing_files(paths):  # Of the clients that stay.
        if entry.file.is_file() and not entry.file.is_symlink():
            write_atomically(entry.file, entry.header.encode())
