"""The command's entry point."""

import io
import os
import re
import sys
from importlib import import_module

import click

from zm import __version__
from zm.base.errors import ZmError
from zm.base.paths import real_home
from zm.base.text import UNSPACED
from zm.cli.help import add_examples, list_in_sections
from zm.cli.output import note

# By module. Only the one that is run gets imported.
_COMMANDS = {
    "admin": ["admin"],
    "backup": ["backup"],
    "boot": ["boot", "wrap"],
    "briefing": ["brief", "receipt"],
    "bundle": ["bundle"],
    "capture": ["backfill", "capture", "sync"],
    "completion": ["completion"],
    "config": ["config"],
    "connect": ["connect", "disconnect", "project"],
    "daemon": ["daemon", "mcp"],
    "doctor": ["doctor"],
    "importing": ["export", "import"],
    "forget": ["forget"],
    "history": ["blame", "how", "search", "sessions", "show"],
    "init": ["init"],
    "install": ["install"],
    "learn": ["learn"],
    "login": ["login", "logout"],
    "logs": ["logs"],
    "memory": ["amend", "close", "list", "recall", "remember", "restore", "share"],
    "model": ["model"],
    "pause": ["pause"],
    "resume": ["resume"],
    "review": ["review"],
    "rules": ["rules"],
    "scrub": ["scrub"],
    "serve": ["serve"],
    "status": ["status"],
    "ui": ["ui"],
    "uninstall": ["uninstall"],
    "upgrade": ["upgrade"],
    "welcome": ["welcome"],
}
_MODULES = {name: module for module, names in _COMMANDS.items() for name in names}
_HINTS = {
    "help": "Use `zm --help`, or `zm COMMAND --help`.",
    "version": "Use `zm --version`.",
}
_OPTIONS_WITH_VALUES = ("--kind", "--scope", "--team", "--path", "--cue", "--before", "--until", "--supersedes")


class _Zm(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        # For a name that is unknown, click suggests a near one from those that it has.
        for module in [_MODULES[name]] if name in _MODULES else _COMMANDS:
            for value in vars(import_module(f"zm.cli.{module}")).values():
                if isinstance(value, click.Command) and value.name in _COMMANDS[module]:
                    self.add_command(value)
        if command := self.commands.get(name):
            add_examples(command, name)
        return command

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        list_in_sections(self, context, formatter)

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        return super().parse_args(context, ["remember", *arguments] if _is_quick_capture(arguments) else arguments)

    def resolve_command(
        self, context: click.Context, arguments: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(context, arguments)
        except click.UsageError as error:
            hint = _HINTS.get(arguments[0], 'To save a memory, put its words in quotes: zm "two or more words"')
            raise click.UsageError(f"{error.format_message()}\n{hint}", context) from None


def _is_quick_capture(arguments: list[str]) -> bool:
    """Only a quoted sentence counts: bare words may be a mistyped command, which must not become a memory."""
    for earlier, argument in zip(["", *arguments], arguments, strict=False):
        is_option = argument.startswith("-") and len(argument.partition("=")[0].split()) == 1
        if not is_option and earlier not in _OPTIONS_WITH_VALUES:
            return len(argument.split()) > 1 or (
                not argument.isascii() and bool(re.search(f"[{UNSPACED}]{{4}}", argument))
            )
    return bool(arguments) and arguments[0] in _OPTIONS_WITH_VALUES  # Which then says that the text is missing.


@click.group(cls=_Zm, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="zm %(version)s")
def zm() -> None:
    """One memory for every coding agent you use. Commands act on the project of the working directory.

    \b
    zm "Deploys go out from the release branch"    save a memory
    zm capture on                                  allow hand-offs here
    zm status                                      see that it works
    """


def main() -> None:
    os.environ["HOME"] = real_home(os.environ)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(errors="backslashreplace")  # The terminal's encoding may lack a character.
    try:
        zm(prog_name="zm")
    except ZmError as error:
        note(f"zm: {error}")
        sys.exit(1)
    except OSError as error:
        note(f"zm: {error.filename or 'error'}: {error.strerror or error}. Fix that and try again.")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # If it was the output that failed, it would again at exit.
        sys.exit(1)
