"""Commands that take free text, which may begin with a dash."""

import re
from itertools import islice

import click

from zm.cli.output import note


class TextCommand(click.Command):
    """An argument with spaces in it is text. A single word with a dash may be a mistyped option."""

    def is_text(self, argument: str) -> bool:
        return len(argument.split()) > 1

    def note_text(self, arguments: list[str]) -> None:
        """Is given the arguments that were taken for text, except those after `--`."""

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        options = [each for each in self.get_params(context) if isinstance(each, click.Option)]
        takes_value = {name: not each.is_flag for each in options for name in (*each.opts, *each.secondary_opts)}
        flags, text, remaining = list[str](), list[str](), iter(arguments)
        after_dashes: list[str] = []
        for argument in remaining:
            name = argument.partition("=")[0] if argument.startswith("--") else argument.rstrip("0123456789")
            if argument == "--":
                after_dashes = list(remaining)
                text += after_dashes
            elif name in takes_value:
                flags += [argument, *(islice(remaining, 1) if takes_value[name] and name == argument else ())]
            elif argument.startswith("-") and argument != "-" and not self.is_text(argument):
                flags.append(argument)
            else:
                text.append(argument)
        self.note_text(text[: len(text) - len(after_dashes)])
        return super().parse_args(context, [*flags, "--", *text] if text else flags)


class QueryCommand(TextCommand):
    """Searching for `--no-verify` is likelier than mistyping it, so it only gets a warning."""

    def note_text(self, arguments: list[str]) -> None:
        for word in arguments:
            if re.fullmatch(r"--?[A-Za-z]\S*", word):
                note(f"zm: {word} is not an option of `zm {self.name}`, so it is searched for. `--` before it says so.")

    def is_text(self, argument: str) -> bool:
        return True
