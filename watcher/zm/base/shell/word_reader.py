"""Reads the words of a command line: quotes, expansions and brace lists."""

import re
from abc import ABC, abstractmethod
from itertools import pairwise
from typing import Self

from zm.base.shell.effort import Effort
from zm.base.shell.syntax import Braces, Node, Parameter, Part, Substitution, Text, Word, literal
from zm.base.text import storable

_PLAIN = re.compile(r"""(?>(?:[^ \t\n;&|()<>\\'"`${},!@*+?]|[!@*+?](?!\())+)|[{},!@*+?]""")
_PLAIN_IN_QUOTES = re.compile(r'[^\\"`$]+|.', re.DOTALL)
_PLAIN_IN_PARAMETER = re.compile(r"""[^\\'"`$}]+""")
_EXTENDED_GLOB = re.compile(r"([!@*+?])\(([^()$`\n]+)\)")
_SINGLE_QUOTED = re.compile(r"'([^']*)'?")
_ANSI_QUOTED = re.compile(r"\$'((?>(?:[^'\\]++|\\.)*))'?", re.DOTALL)
_BACKQUOTED = re.compile(r"`((?>(?:[^`\\]++|\\.)*))`", re.DOTALL)
_NAME = re.compile(r"\$([A-Za-z_]\w*|[0-9@*#?$!-])", re.ASCII)
_PARAMETER = re.compile(r"\$\{([#!]?\w+|[@*]|)(?:\[([^]\[`(}]*)\])?(:?[-=?+]|%%?|##?|//?|)")
_PARENTHESIS = re.compile(r"[()]")
_RANGE = re.compile(r"(-?[0-9]{1,18})\.\.(-?[0-9]{1,18})(?:\.\.-?[0-9]+)?|([A-Za-z])\.\.([A-Za-z])")
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|([0-7]{1,3})|(.))", re.DOTALL)
_LONGEST_RANGE = 100


def unescaped(text: str) -> str:
    """Replaces escapes such as \\n and \\x2f, as `$'...'` and `printf` do. A NUL, which ends an item, ends a line."""

    def character(found: re.Match[str]) -> str:
        if found[4]:
            return {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}.get(found[4], found[0])
        code = int(found[3], 8) if found[3] else int(found[1] or found[2], 16)
        return storable(chr(code)) if code else "\n"

    return _ESCAPE.sub(character, text)


class WordReader(ABC):
    """The half of the parser that works within a word. It only ever moves forward."""

    def __init__(self, source: str, effort: Effort) -> None:
        effort.spend(characters=len(source))
        self._source, self._effort, self._at = source, effort, 0

    @abstractmethod
    def script(self) -> Node:
        """Reads all the commands of the source."""

    @abstractmethod
    def _substituted_commands(self) -> Node:
        """Reads commands up to and including a closing parenthesis."""

    def _reader_of(self, source: str) -> Self:
        return type(self)(source, self._effort)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._source, self._at):
            self._at = found.end()
        return found

    def _skip(self, *texts: str) -> str:
        """Moves past the first of these texts that comes next, and returns it."""
        for text in texts:
            if self._source.startswith(text, self._at):
                self._at += len(text)
                return text
        return ""

    def _is_at_end(self) -> bool:
        return self._at >= len(self._source)

    def _word(self) -> Word:
        """Returns an empty word if an operator, a blank or the end comes next."""
        parts: list[Part] = []
        open_braces: list[list[int]] = []  # For each, where it and its commas are in `parts`.
        while True:
            self._effort.spend()
            if found := self._take(_EXTENDED_GLOB):
                choices: list[Word] = [[Text(each)] for each in found[2].split("|")]
                parts.append(Text("*") if found[1] == "!" else Braces(choices))
            elif found := self._take(_PLAIN):
                parts.append(Text(found[0]))
                if found[0] == "{":
                    open_braces.append([len(parts) - 1])
                elif found[0] == "," and open_braces:
                    open_braces[-1].append(len(parts) - 1)
                elif found[0] == "}" and open_braces:
                    _close_braces(parts, open_braces.pop(), self._effort)
            elif self._skip("<(", ">("):
                parts.append(Substitution(self._substituted_commands(), is_quoted=True, is_pipe=True))
            elif (special := self._quotation_or_expansion()) is not None:
                parts += special
            else:
                return parts

    def _quotation_or_expansion(self) -> list[Part] | None:
        if self._skip("\\\n"):
            return []
        if self._skip("\\"):
            self._at += 1
            return [Text(self._source[self._at - 1 : self._at], is_quoted=True)]
        if found := self._take(_SINGLE_QUOTED):
            return [Text(found[1], is_quoted=True)]
        if found := self._take(_ANSI_QUOTED):
            return [Text(unescaped(found[1]), is_quoted=True)]
        if self._skip('"', '$"'):
            return self._quoted_parts(closed_by_quote=True)
        if expansion := self._expansion(is_quoted=False):
            return [expansion]
        return [Text(sign)] if (sign := self._skip("$", "`")) else None

    def _quoted_parts(self, *, closed_by_quote: bool) -> list[Part]:
        """Reads the inside of double quotes, or all of a here-document's body."""
        parts: list[Part] = []
        while not (closed_by_quote and self._skip('"')) and not self._is_at_end():
            self._effort.spend(0.5)
            if escape := self._skip("\\\n", "\\$", "\\`", "\\\\", *(['\\"'] if closed_by_quote else [])):
                parts.append(Text(escape[1].strip("\n"), is_quoted=True))
            elif expansion := self._expansion(is_quoted=True):
                parts.append(expansion)
            elif found := self._take(_PLAIN_IN_QUOTES):
                parts.append(Text(found[0], is_quoted=True))
        return parts or [Text("", is_quoted=True)]

    def _expansion(self, *, is_quoted: bool) -> Part | None:
        if not self._source.startswith(("$", "`"), self._at):
            return None
        if found := self._take(_NAME):
            return Parameter(found[1], is_quoted)
        with self._effort.nested():
            if found := self._take(_PARAMETER):
                return Parameter(found[1], is_quoted, found[2] or "", found[3], self._parameter_argument())
            if arithmetic := self._arithmetic("$(("):
                return arithmetic
            if self._skip("$("):
                return Substitution(self._substituted_commands(), is_quoted)
            if found := self._take(_BACKQUOTED):
                return Substitution(self._reader_of(re.sub(r"\\([$`\\])", r"\1", found[1])).script(), is_quoted)
        return None

    def _parameter_argument(self) -> Word:
        parts: list[Part] = []
        while not self._skip("}") and not self._is_at_end():
            self._effort.spend()
            found = self._take(_PLAIN_IN_PARAMETER)
            parts += [Text(found[0])] if found else self._quotation_or_expansion() or []
        return parts

    def _arithmetic(self, opening: str) -> Parameter | None:
        """Two opening parentheses start arithmetic only if they are also closed together."""
        if not self._source.startswith(opening, self._at):
            return None
        start, depth = self._at + len(opening), 1
        for found in _PARENTHESIS.finditer(self._source, start):
            self._effort.spend(0.2)
            depth += 1 if found[0] == "(" else -1
            if depth == 0:
                if not self._source.startswith("))", found.start()):
                    return None
                self._at = found.end() + 1
                inside = self._reader_of(self._source[start : found.start()])._quoted_parts(closed_by_quote=False)
                return Parameter("", is_quoted=True, argument=inside)
        return None


def _close_braces(parts: list[Part], marks: list[int], effort: Effort) -> None:
    """Replaces the parts from the opening brace on, if they are a list or a range."""
    start, end = marks[0], len(parts) - 1
    if len(marks) > 1:
        parts[start:] = [Braces([parts[left + 1 : right] for left, right in pairwise([*marks, end])])]
    elif end - start == 2 and (found := _RANGE.fullmatch(literal(parts[start + 1 : end]))):
        values = _range_values(found)
        effort.spend(len(values) * 3)
        parts[start:] = [Braces([[Text(value)] for value in values])]


def _range_values(found: re.Match[str]) -> list[str]:
    """A long range of numbers is a counter, and its two ends stand for it."""
    if found[3]:
        low, high = sorted([ord(found[3]), ord(found[4])])
        return [chr(code) for code in range(low, high + 1)]
    low, high = sorted([int(found[1]), int(found[2])])
    if high - low >= _LONGEST_RANGE:
        return [found[1], found[2]]
    width = len(found[1]) if found[1].startswith("0") else 0
    return [str(number).zfill(width) for number in range(low, high + 1)]
