"""Commands that take free text, which may begin with a dash."""

from itertools import islice

import click


class TextCommand(click.Command):
    """An argument with spaces in it is text. A single word with a dash may be a mistyped option."""

    def is_text(self, argument: str) -> bool:
        return len(argument.split()) > 1

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        options = [each for each in self.get_params(context) if isinstance(each, click.Option)]
        takes_value = {name: not each.is_flag for each in options for name in (*each.opts, *each.secondary_opts)}
        flags, text, remaining = list[str](), list[str](), iter(arguments)
        for argument in remaining:
            name = argument.partition("=")[0] if argument.startswith("--") else argument.rstrip("0123456789")
            if argument == "--":
                text += remaining
            elif name in takes_value:
                flags += [argument, *(islice(remaining, 1) if takes_value[name] and name == argument else ())]
            elif argument.startswith("-") and argument != "-" and not self.is_text(argument):
                flags.append(argument)
            else:
                text.append(argument)
        return super().parse_args(context, [*flags, "--", *text] if text else flags)


class QueryCommand(TextCommand):
    """Searching for `--no-verify` is likelier than mistyping it, and a mistake here costs nothing."""

    def is_text(self, argument: str) -> bool:
        return True
