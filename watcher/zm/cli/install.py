"""`zm install`."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from zm.base.errors import InvalidInput, ZmError
from zm.base.paths import Paths
from zm.cli import completers
from zm.cli.connection import adopt_locations, call
from zm.cli.file_changes import dry_run_option, listed, project_option, show_plan
from zm.cli.output import json_option, note, say, show
from zm.cli.progress import ProgressBar
from zm.install.locations import command_paths
from zm.install.model import obtain_model

if TYPE_CHECKING:
    from zm.clients.client import Client
    from zm.install.changes import Change
    from zm.install.record import Installation

_CAPTURE_STEP = (
    "Run `zm capture on` in each project where you want hand-offs and searchable history. It is off until then."
)


@click.command()
@click.argument("names", nargs=-1, metavar="[CLIENT]...", shell_complete=completers.clients)
@project_option
@click.option("--plugin/--no-plugin", default=None, help="Bring the hooks through the client's plugin system instead.")
@click.option(
    "--config",
    "config_file",
    metavar="PATH",
    type=click.Path(dir_okay=False),
    help="The file in which this client registers MCP servers, if it is not in the usual place.",
)
@click.option("--yes", is_flag=True, help="With no CLIENT: take every client that is found, without asking.")
@dry_run_option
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

    The clients are claude, codex, cursor, hermes, gemini, copilot, opencode, pi, qwen, kilo, cline, vscode, devin,
    windsurf, goose, openclaw, continue, zed, roo, claude-desktop and cody. aider and git go into the current
    project.

    Only zero-memory's own entries are added to their files, and running it again changes nothing.
    """
    from zm.clients.table import clients_named
    from zm.install.discovery import successors_found
    from zm.install.inspection import Inspection
    from zm.install.installer import Installer, carry_out
    from zm.install.layout import briefing_files
    from zm.projects.places import locate

    if config_file and len(names) != 1:
        raise click.UsageError("--config is for one client. Name it.")
    paths = command_paths()
    clients = clients_named(names) if names else _offer(paths, takes_all=yes or dry_run, as_json=as_json)
    if not clients:
        return
    if not config_file:
        clients += successors_found(clients, paths.home, os.environ)
    config_path = config_file and os.path.abspath(config_file)
    wanted: list[Installation] = []

    def plan(installer: Installer) -> list["Change"]:
        wanted.clear()
        for client in clients:
            folder = project or (locate(os.getcwd()).root if client.only_in_projects else None)
            wanted.append(installer.installation(client, folder, plugin, config_path))
        installer.record.model_declined = no_model
        return installer.plan_install(wanted)

    if dry_run:
        show_plan(plan(Installer(paths, os.environ)), as_json)
        return
    changes = carry_out(paths, os.environ, plan)
    adopt_locations()
    titles = ", ".join(client.profile.title for client in clients)
    if changes and not as_json:
        say(f"Installed for {titles}:", *listed(change.file for change in changes))
    elif not as_json:
        say(f"{titles}: up to date.")
    if not no_model:
        try:
            obtain_model(paths, note)
        except ZmError as error:
            note(f"{error}\nSearch is by keyword until `zm model download` succeeds.")
    with ProgressBar("Checking the installation"):
        if verify or briefing_files(paths):
            call("hello")  # The daemon writes those.
        checked = dict.fromkeys(f"Checked: {Inspection(each, paths).proof()}." for each in wanted if verify)
    steps = [*(step for each in wanted for step in Inspection(each, paths).left_for_user()), *_capture_step(paths)]
    show(
        {"changed": [str(change.file) for change in changes], "left_for_you": steps},
        as_json,
        *checked,
        *([f"\nLeft for you{'' if changes else ', unless done already'}:"] if steps else []),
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
    titles = ", ".join(client.profile.title for client in found)
    offer = f"Found {titles}.\nTo install for them, run: zm install {' '.join(names)}"
    nothing = "No client was found.\n`zm install --help` lists their names."
    show({"changed": [], "found": names}, as_json, offer if found else nothing)
    return []


def _capture_step(paths: Paths) -> list[str]:
    from zm.consent.policy import read_policy

    with suppress(InvalidInput):
        policy = read_policy(paths.ingest_file)
        if policy.allowlist or policy.denylist is not None:
            return []
    return [_CAPTURE_STEP]
