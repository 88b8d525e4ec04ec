"""Divides a program's arguments into options and operands."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from zm.base.shell.effort import Effort

GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace"


class Arguments(NamedTuple):
    options: list[tuple[str, str]]  # Each with its value. A cluster such as -rf is taken apart.
    operands: list[str]

    def has(self, names: str) -> bool:
        """Whether any of these options is given. A long one may be cut short, as most programs allow."""
        wanted = names.split()
        return any(
            name in wanted or (len(name) > 4 and any(each.startswith(name) for each in wanted))
            for name, _ in self.options
        )

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.options if name in wanted]

    def value(self, names: str) -> str:
        """The value that is given last, or ""."""
        return "".join(self.values(names)[-1:])


def parse_arguments(
    given: Sequence[str], with_value: str = "", *, options_first: bool = False, effort: Effort | None = None
) -> Arguments:
    """Reads the arguments as getopt does, for a program of which the options in `with_value` take a value.

    With `options_first`, all from the first operand on are operands, as for a program that launches another.
    """
    if effort:
        effort.spend(len(given) / 10)
    takes_value, arguments, words = with_value.split(), Arguments([], []), iter(given)
    for word in words:
        if word == "--":
            arguments.operands.extend(words)
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            if equals and name not in takes_value:
                name = next((each for each in takes_value if each.startswith(name)), name)
            arguments.options.append((name, next(words, "") if name in takes_value and not equals else value))
        elif word.startswith("-") and word != "-":
            if effort:
                effort.spend(len(word) / 10)
            arguments.options.extend(_short_options(word, takes_value, words))
        else:
            arguments.operands.extend([word, *words] if options_first else [word])
    return arguments


def _short_options(cluster: str, takes_value: list[str], rest: Iterator[str]) -> Iterator[tuple[str, str]]:
    for end, letter in enumerate(cluster[1:], 2):
        if f"-{letter}" in takes_value:
            yield f"-{letter}", cluster[end:] or next(rest, "")
            return
        yield f"-{letter}", ""
