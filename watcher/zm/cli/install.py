"""`zm install` and `zm uninstall`."""

import os
import shutil
import sys

import click

from zm.base.errors import ZmError
from zm.base.paths import Paths, find_paths
from zm.cli.connection import call, record_locations
from zm.cli.model import obtain_model
from zm.cli.output import json_option, note, say, show


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="CLIENT...")
@click.option("--verify", is_flag=True, help="Then run the installed hook, and fail unless it gets a briefing.")
@click.option("--no-model", is_flag=True, help="Do not download the embedding model.")
@json_option
def install(names: tuple[str, ...], verify: bool, no_model: bool, as_json: bool) -> None:
    """Add hooks, the MCP server and a rule to clients: claude, codex.

    Only zero-memory's own entries are added to their files, and running it again changes nothing.
    """
    from zm.clients.table import client_named
    from zm.install.installer import Installer
    from zm.install.round_trip import prove_round_trip

    paths = find_paths()
    clients = list({client.name: client for client in map(client_named, names)}.values())
    installer = Installer(paths, os.environ)
    changes = installer.install(clients)
    record_locations(paths)
    lines = []
    for client in clients:
        files = [f"  {change.file}" for change in changes if change.client == client.name]
        lines += (
            [f"Installed for {client.profile.title}:", *files] if files else [f"{client.profile.title}: up to date."]
        )
    if not as_json:
        say(*lines)
    if not no_model:
        try:
            obtain_model(paths)
        except ZmError as error:
            note(f"{error}\nSearch is by keyword until `zm model download` succeeds.")
    if verify:
        call("hello")
        for client in clients:
            prove_round_trip(installer.entries_of(client))
    steps = [step for client in clients for step in (*installer.obstacles(client), *client.left_for_user)]
    steps.append(
        "Run `zm capture on` in each project where you want hand-offs and searchable history. It is off until then."
    )
    show(
        {"changed": [str(change.file) for change in changes], "left_for_you": steps},
        as_json,
        *(["Checked: the installed hook gets a briefing from the daemon."] if verify else []),
        "\nLeft for you:",
        *(f"  {number}. {step}" for number, step in enumerate(steps, 1)),
    )


@click.command()
@click.argument("names", nargs=-1, metavar="[CLIENT]...")
@click.option("--all", "every_client", is_flag=True, help="From every client.")
@click.option("--purge", is_flag=True, help="Also delete all memories, captured turns and consent.")
@json_option
def uninstall(names: tuple[str, ...], every_client: bool, purge: bool, as_json: bool) -> None:
    """Remove what `zm install` added. Memories stay, unless --purge is given."""
    from zm.clients.table import CLIENTS, client_named
    from zm.daemon import singleton
    from zm.install.installer import Installer
    from zm.install.record import read_installations

    if bool(names) == every_client:
        raise click.UsageError("Name the clients, or give --all.")
    clients = [CLIENTS[name] for name in dict.fromkeys(client_named(name).name for name in names or CLIENTS)]
    if purge and sys.stdin.isatty():
        click.confirm("Delete every memory and captured turn, for all clients?", abort=True, err=True)
    paths = find_paths()
    changes = Installer(paths, os.environ).uninstall(clients)
    if purge or not read_installations(paths.installs_file):
        singleton.stop(paths)
    if purge:
        _purge(paths)
    show(
        {"changed": [str(change.file) for change in changes], "purged": purge},
        as_json,
        *(
            ["Removed zero-memory from:", *(f"  {change.file}" for change in changes)]
            if changes
            else ["Nothing to remove."]
        ),
        "All memories, captured turns and consent are deleted." if purge else f"Your memories stay in {paths.data}.",
    )


def _purge(paths: Paths) -> None:
    # Consent goes too, or the next daemon would read the clients' transcripts in again.
    for file in (paths.ingest_file, *paths.data.glob(f"{paths.store_file.stem}.*")):
        file.unlink(missing_ok=True)
    shutil.rmtree(paths.state, ignore_errors=True)
