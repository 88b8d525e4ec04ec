"""The command that carries a session on, in its own client or another."""

import os
import shlex
import shutil

import click

from zm.base.errors import InvalidInput, NotFound
from zm.cli.connection import call
from zm.cli.output import note, say


@click.command()
@click.argument("session", required=False)
@click.option("--in", "client_name", metavar="CLIENT", help="Carry it on in this client. Default: its own.")
@click.option("--print", "prints", is_flag=True, help="Start nothing, and print what would be carried over.")
def resume(session: str | None, client_name: str | None, prints: bool) -> None:
    """Carry a session on. Without SESSION, it is the one that a hand-off would be about."""
    from zm.clients.table import CLIENTS
    from zm.clients.wrapping.launching import Launch
    from zm.clients.wrapping.strategies import KNOWN
    from zm.sessions.story import CARRY_ON

    result = call("resume", session=session, client=client_name)
    client = CLIENTS.get(result["client"] or "")
    opening = client and client.opening
    own = [word.format(result["session_id"]) for word in opening.resumed] if opening and result["is_own"] else []
    if prints:
        say(result["text"])
        if client and own:
            say(f"Its own client resumes it with: {shlex.join([client.name, *own])}")
        return
    if client is None or client.name not in KNOWN:
        able = ", ".join(sorted(KNOWN.keys() & CLIENTS.keys()))
        title = client.profile.title if client else "This session's client"
        raise InvalidInput(
            f"{title} cannot be started from here. Paste what --print gives, or use --in with one of: {able}."
        )
    if (program := shutil.which(client.name)) is None:
        raise NotFound(f"{client.name} is not on the PATH. Install it, or choose another client with --in.")
    program = os.path.abspath(program)
    if result["folder"]:
        note(f"zm: its work is in {result['folder']}, so {client.profile.title} starts there.")
        os.chdir(result["folder"])
    launch = Launch(own, os.environ | {"PWD": os.getcwd()})
    if not own:
        # The story goes by a private file, since anyone on the machine can read a process's arguments.
        launch.arguments = [*opening.prompted, f"{CARRY_ON}{result['short_id']}."] if opening else []
        KNOWN[client.name].strategy(launch, result["text"])
    for warning in launch.warnings:
        note(warning)
    launch.become(program, client.name)
