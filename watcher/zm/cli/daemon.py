"""Commands that run the daemon and the MCP relay."""

import os

import click

from zm.base.paths import find_paths
from zm.cli.connection import call, record_locations
from zm.cli.output import json_option, show


@click.group()
def daemon() -> None:
    """Control the daemon. Any hook or command starts it, so this is rarely needed."""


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
    """Stop it and start it again."""
    from zm.daemon import singleton

    singleton.stop(find_paths())
    context.invoke(start, as_json=as_json)


@daemon.command()
def run() -> None:
    """Run it in the foreground, logging to the terminal too."""
    from zm.daemon.lifecycle import run_daemon

    paths = find_paths()
    record_locations(paths)
    run_daemon(paths)


@click.command()
def mcp() -> None:
    """Serve the memory tools over standard input and output, for any MCP client."""
    from zm_shims.relay import Relay

    Relay(os.fsencode(find_paths().state)).run()
