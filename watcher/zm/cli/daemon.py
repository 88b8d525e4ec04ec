"""Commands that run the daemon and the MCP relay."""

import os
import sys

import click

from zm.base.paths import find_paths
from zm.cli.connection import adopt_locations, call
from zm.cli.output import json_option, note, show
from zm.install.locations import command_paths, record_locations


@click.group()
def daemon() -> None:
    """Control the daemon. Any hook or command starts it, so this is rarely needed.

    `zm status` shows whether it runs.
    """


@daemon.command()
@json_option
def start(as_json: bool) -> None:
    """Start it, unless it is running."""
    pid = call("hello")["pid"]
    show({"running": True, "pid": pid}, as_json, f"The daemon is running, pid {pid}.")


@daemon.command()
@json_option
def stop(as_json: bool) -> None:
    """Stop it. The next hook or command starts it again."""
    from zm.daemon import singleton

    was_running = singleton.stop(find_paths())
    show({"running": False, "pid": None}, as_json, "Stopped." if was_running else "The daemon was not running.")


@daemon.command()
@json_option
@click.pass_context
def restart(context: click.Context, as_json: bool) -> None:
    """Stop it and start it again, with the files where this command's variables say that they are."""
    from zm.daemon import singleton

    paths = find_paths()
    singleton.stop(paths)
    if record_locations(os.environ):
        note(f"The daemon now uses {paths.data}, {paths.config_file} and {paths.ingest_file}. It had other files.")
        singleton.stop(paths)  # A hook may have started one with those meanwhile.
    context.invoke(start, as_json=as_json)


@daemon.command()
@click.option("--replace", is_flag=True, help="Stop one that is running already.")
def run(replace: bool) -> None:
    """Run it in the foreground, logging to the terminal too."""
    from zm.daemon import singleton
    from zm.daemon.lifecycle import run_daemon

    paths = command_paths()
    adopt_locations()
    if replace:
        singleton.stop(paths)
    run_daemon(paths)


@daemon.command()
@click.option(
    "--manager", type=click.Choice(["systemd", "launchd"]), help="By default, launchd on macOS and systemd elsewhere."
)
@json_option
def install(manager: str | None, as_json: bool) -> None:
    """Have it started at login, and again after a crash, by a systemd user unit or a launchd agent."""
    from zm.install.changes import installing
    from zm.install.service import install_service

    manager = manager or ("launchd" if sys.platform == "darwin" else "systemd")
    paths = command_paths()
    adopt_locations()
    with installing(paths.home):
        file, started = install_service(manager, paths, os.environ)
    outcome = "and started it." if started else f"but {manager} did not start it now. It can from your next login on."
    show({"file": str(file), "started": started}, as_json, f"Wrote {file}, {outcome}")


@daemon.command()
@json_option
def uninstall(as_json: bool) -> None:
    """Remove that unit or agent. Hooks and commands still start the daemon."""
    from zm.install.changes import installing
    from zm.install.service import remove_service

    paths = find_paths()
    with installing(paths.home):
        removed = [str(file) for file in remove_service(paths, os.environ)]
    show({"removed": removed}, as_json, *[f"Removed {file}." for file in removed] or ["No unit or agent is installed."])


@click.command()
def mcp() -> None:
    """Serve the memory tools over standard input and output, for any MCP client."""
    from zm_shims.relay import Relay

    Relay(os.fsencode(find_paths().state)).run()
