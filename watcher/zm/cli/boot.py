"""`zm boot` and `zm wrap`."""

import os
import shutil
import time
from collections.abc import Callable
from typing import Any

import click

from zm.base.errors import ZmError
from zm.base.paths import working_folder
from zm.briefing.boot.limits import Limits
from zm.cli.output import note
from zm.install.locations import command_paths

_OVERRIDES = ("--system-flag", "--system-env", "--file-flag", "--message-file-flag", "--file-env")


def _briefing_options(command: Callable[..., None]) -> Callable[..., None]:
    tokens = click.IntRange(1, 1_000_000)
    for option in (
        click.option(
            "--budget-tokens", type=tokens, default=Limits.tokens, show_default=True, help="Room below the manifest."
        ),
        click.option(
            "--limit", type=click.IntRange(0, 1000), default=Limits.memories, show_default=True, help="Most memories."
        ),
        click.option("--project", metavar="PROJECT", help="Its path, git remote or name. Default: this one."),
    ):
        command = option(command)
    return command


@click.command()
@_briefing_options
@click.option("--format", "form", type=click.Choice(["text", "json", "toon"]), default="text", help="Default: text.")
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option("--quiet", "-q", is_flag=True, help="If the store cannot be read, still exit 0, with nothing on stderr.")
@click.option("--no-header", is_flag=True, help="Leave the manifest out of text and TOON.")
def boot(
    project: str | None, limit: int, budget_tokens: int, form: str, as_json: bool, quiet: bool, no_header: bool
) -> None:
    """Print a briefing and its manifest, for a program without hooks. It only reads, and needs no daemon."""
    started, form = time.monotonic(), "json" if as_json else form
    from zm.api.boot_reading import read_boot
    from zm.briefing.boot.formats import render_boot

    result = read_boot(project, Limits(limit, budget_tokens), started)
    if not result.is_switched_off or form == "json":
        click.echo(render_boot(result, form, with_manifest=not no_header).encode(), nl=False)
    if result.status == "warn" and not quiet:
        raise ZmError(result.note)


class _Wrap(click.Command):
    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        """An override may also come straight after the agent. All else that follows it is the agent's."""
        at = 1
        while arguments and arguments[0][:1] != "-" and "".join(arguments[at : at + 1]).split("=")[0] in _OVERRIDES:
            at += 1 if "=" in arguments[at] else 2
        return super().parse_args(context, [*arguments[1:at], *arguments[:1], *arguments[at:]])


@click.command(cls=_Wrap, context_settings={"allow_interspersed_args": False})
@_briefing_options
@click.option("--system-flag", metavar="FLAG", help="After this flag, pass a request to read the briefing's file.")
@click.option("--system-env", metavar="NAME", help="Pass the briefing's text in this variable.")
@click.option("--file-flag", "--message-file-flag", "file_flag", metavar="FLAG", help="Pass its file after this flag.")
@click.option("--file-env", metavar="NAME", help="Pass its file in this variable.")
@click.option("--always", is_flag=True, help="Also where `zm install` already has this agent briefed.")
@click.argument("agent")
@click.argument("arguments", metavar="[ARGS]...", nargs=-1, type=click.UNPROCESSED)
def wrap(
    project: str | None,
    limit: int,
    budget_tokens: int,
    always: bool,
    agent: str,
    arguments: tuple[str, ...],
    **overrides: Any,
) -> None:
    """Launch an agent with the briefing of `zm boot`. It gets the terminal and signals, and its exit code is kept."""
    started = time.monotonic()
    from zm.api.boot_reading import read_boot
    from zm.briefing.boot.formats import render_boot
    from zm.clients.wrapping import launching, strategies
    from zm.install.record import is_installed

    name = os.path.basename(agent)
    strategy, client = strategies.strategy_for(name, overrides)
    if (program := shutil.which(agent)) is None:
        note(f"zm: {agent} was not found, or is not executable. Install it, or give its path.")
        raise SystemExit(127)
    launch = launching.Launch(list(arguments[1:] if arguments[:1] == ("--",) else arguments), dict(os.environ))
    if client and not (always or project) and is_installed(command_paths().installs_file, client, working_folder()):
        note(f"zm: {name} is already briefed through `zm install`, so nothing is added. --always adds it.")
    else:
        result = read_boot(project, Limits(limit, budget_tokens), started)
        if result.status == "warn":
            note(f"zm: starting without memories. {result.note}")
        if not result.is_switched_off:
            strategy(launch, render_boot(result, "text"))
    for warning in launch.warnings:
        note(warning)
    launch.become(program, agent)
