"""Turns parsed words into the arguments that a program would get."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from zm.base.shell.effort import Effort, wildcard_matcher
from zm.base.shell.syntax import UNKNOWN, Braces, Node, Parameter, Part, Substitution, Text, Word

# Every variable is an array. "@" holds the positional parameters, and a name that is missing has an unknown value.
Variables = Mapping[str, tuple[str, ...]]

_TILDE = re.compile(r"([-\w]+=)?~([\w.-]*|\+)(?=/|\Z)")
_INDEX = re.compile(r"-?[0-9]{1,6}")


def value_of(variables: Variables, name: str) -> str:
    return next(iter(variables.get(name, (UNKNOWN,))), "")


def split_fields(text: str, variables: Variables) -> list[str]:
    """Splits at the characters of IFS. A separator at either end leaves an empty field there."""
    separators = value_of(variables, "IFS")
    separators = " \t\n" if UNKNOWN in separators else separators[:20]
    return re.split(f"[{re.escape(separators)}]+", text) if separators else [text]


@dataclass(slots=True)
class Expander:
    """Wildcards stay as they are: `Run.paths` matches them where a word turns out to name files."""

    variables: Variables
    output_of: Callable[[Node], str]
    effort: Effort

    def fields(self, words: Iterable[Word]) -> list[str]:
        return [field for word in words for each in self._without_braces(word) for field in self._fields(each)]

    def text(self, word: Word) -> str:
        """Expands a word that is not split, such as an assignment's value or a here-document."""
        return "".join(" ".join(values) for values, _ in self._pieces(word))

    def _without_braces(self, word: Word) -> list[list[Part]]:
        words: list[list[Part]] = [[]]
        for part in word:
            if isinstance(part, Braces):
                with self.effort.nested():
                    endings = [each for choice in part.choices for each in self._without_braces(choice)]
                self.effort.spend(len(endings) * sum(map(len, words), len(words)))
                self.effort.spend(len(words) * sum(map(len, endings)))
                words = [start + ending for start in words for ending in endings]
            else:
                self.effort.spend(len(words) / 4)
                for each in words:
                    each.append(part)
        return words

    def _fields(self, word: Word) -> list[str]:
        fields: list[list[str]] = [[]]
        for values, is_split in self._pieces(word):
            if is_split:
                values = [field for value in values for field in split_fields(value, self.variables)]
                self.effort.spend(len(values))
            for index, value in enumerate(values):
                if index:
                    fields.append([])
                if value or not is_split:
                    fields[-1].append(value)
        return ["".join(pieces) for pieces in fields if pieces]

    def _pieces(self, word: Word) -> Iterator[tuple[list[str], bool]]:
        """Yields each part's values, and whether they are split into fields."""
        for index, part in enumerate(word):
            if isinstance(part, Text):
                values = [part.text if index or part.is_quoted else self._with_home(part.text)]
            elif isinstance(part, Parameter):
                values = self._parameter(part)
            elif isinstance(part, Substitution):
                output = self.output_of(part.body)
                values = [UNKNOWN if part.is_pipe else output.rstrip("\n")]
            else:
                with self.effort.nested():
                    values = ["{" + ",".join(map(self.text, part.choices)) + "}"]
            self.effort.spend(len(values) / 2, characters=sum(map(len, values)))
            yield values, isinstance(part, Parameter | Substitution) and not part.is_quoted

    def _with_home(self, text: str) -> str:
        if not (found := _TILDE.match(text)):
            return text
        name = {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(found[2])
        if found[2] == value_of(self.variables, "USER"):
            name = "HOME"
        folder = value_of(self.variables, name) if name else os.path.expanduser(f"~{found[2]}")
        return (found[1] or "") + folder + text[found.end() :]

    def _parameter(self, parameter: Parameter) -> list[str]:
        values, argument = self._values(parameter), self.text(parameter.argument)
        is_empty = not any(values)
        match parameter.operator.removeprefix(":"):
            case "":
                return [UNKNOWN] if parameter.argument else values
            case "-" | "=":  # The default is what the command's author expects of a variable that is not set.
                is_set = parameter.name in self.variables or not parameter.name.isidentifier()
                return values if is_set and not is_empty else [argument]
            case "?":
                return [UNKNOWN] if is_empty else values
            case "+":
                return [] if is_empty else [argument]
        return [self._edited(value, parameter.operator, argument) for value in values]

    def _values(self, parameter: Parameter) -> list[str]:
        name, subscript = parameter.name, parameter.subscript or "0"
        if name in ("@", "*"):
            name = subscript = "@"
        elif _INDEX.fullmatch(name) and int(name):
            name, subscript = "@", str(int(name) - 1)
        values = self.variables.get(name, (UNKNOWN,))
        if _INDEX.fullmatch(subscript) and values != (UNKNOWN,):
            return list(values[int(subscript) :][:1]) or [""]
        return list(values)  # An index that is worked out at run time could select any of them.

    def _edited(self, value: str, operator: str, pattern: str) -> str:
        """Applies an operator that cuts off or replaces a part, as in `${path%/*}`."""
        if UNKNOWN in value or UNKNOWN in pattern:
            return UNKNOWN
        self.effort.spend(len(pattern), characters=len(value) * (len(value) + len(pattern)))
        if operator.startswith("/"):
            old, _, new = pattern.partition("/")
            is_literal = old and set("*?[#%").isdisjoint(old)
            return value.replace(old, new, -1 if operator == "//" else 1) if is_literal else UNKNOWN
        matches = wildcard_matcher(pattern)
        lengths = range(len(value) + 1)
        for length in reversed(lengths) if len(operator) == 2 else lengths:
            if operator.startswith("#") and matches(value[:length]):
                return value[length:]
            if operator.startswith("%") and matches(value[len(value) - length :]):
                return value[: len(value) - length]
        return value
