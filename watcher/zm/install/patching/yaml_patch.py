"""Changes a YAML file's value and nothing else, by editing its text.

Most libraries that write YAML restyle it. yamltrip 0.6 does not, but it drops comments and can change a block of text.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from zm.base.errors import InvalidInput
from zm.base.text import newline_of

_MOST_EDITS = 100
_PLAIN = re.compile(r"[A-Za-z_/][\w/-]*", re.ASCII)


def parse_yaml(text: str, path: Path) -> dict[str, Any]:
    try:
        value = yaml.safe_load(text)
        if not isinstance(value, dict | None):
            raise InvalidInput(f"{path}: must hold a YAML mapping")
        config: dict[str, Any] = _unshared(value or {}, [1_000_000])
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InvalidInput(f"{path}{line}: not valid YAML ({error.problem})") from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise InvalidInput(f"{path}: not valid YAML, or nested too deeply") from None
    return config


def _unshared(value: Any, allowance: list[int]) -> Any:
    """An alias is the very object of its anchor, so a change to one would seem to be wanted in both."""
    allowance[0] -= 1
    if allowance[0] < 0:
        raise RecursionError
    if isinstance(value, dict):
        return {key: _unshared(item, allowance) for key, item in value.items()}
    return [_unshared(item, allowance) for item in value] if isinstance(value, list) else value


def patch_yaml(text: str, wanted: dict[str, Any], path: Path) -> str:
    """New items go last, or else first: a block of text at the very end can be changed by what follows it."""
    for at_start in (False, True):
        patched = text
        try:
            for _ in range(_MOST_EDITS):
                present = parse_yaml(patched, path)
                if _same(present, wanted):
                    return patched
                patched = _Document(patched, at_start).next_change(present, wanted)
        except (InvalidInput, LookupError):
            continue
    raise InvalidInput(f"{path}: its layout cannot be edited safely")


def _same(one: Any, other: Any) -> bool:
    """A block with its last item taken out reads as null."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return repr(one) == repr(other) or (one is None and other in ({}, []))


@dataclass
class _Node:
    start: int
    end: int
    kind: type | None = None  # dict or list
    is_flow: bool = False
    name: str | None = None  # Of a scalar.
    items: "list[tuple[_Node, _Node]]" = field(default_factory=list)  # Key and value; in a list, the element twice.


def _read_node(event: Any, events: Iterator[Any]) -> _Node:
    node = _Node(event.start_mark.index, event.end_mark.index, name=getattr(event, "value", None))
    if not isinstance(event, yaml.CollectionStartEvent):
        return node
    node.kind, node.is_flow = dict if isinstance(event, yaml.MappingStartEvent) else list, bool(event.flow_style)
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        first = _read_node(event, events)
        node.items.append((first, _read_node(next(events), events) if node.kind is dict else first))
    node.end = event.end_mark.index if node.is_flow and event.end_mark else node.items[-1][1].end
    return node


class _Document:
    def __init__(self, text: str, at_start: bool) -> None:
        self._text = text
        self._at_start = at_start
        self._newline = newline_of(text)
        indented = re.search(r"^\w.*:\s*\n( +)\w", text, re.MULTILINE)
        self._step = indented[1] if indented else "  "

    def next_change(self, present: dict[str, Any], wanted: dict[str, Any]) -> str:
        events = iter(yaml.parse(self._text))
        first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        root = _read_node(first, events) if first else None
        if root and root.kind is dict:
            return self._in_mapping(root, present, wanted)
        if root and root.name:
            return self._replaced(root, wanted)
        return self._with_lines(self._line_end(root.end) if root else len(self._text), self._block(wanted, ""))

    def _in_mapping(self, node: _Node, present: dict[str, Any], wanted: dict[str, Any]) -> str:
        places = {key.name: index for index, (key, _) in enumerate(node.items)}
        for key in present:
            if key not in wanted:
                return self._without(node, places[key])
        key = next(key for key in wanted if key not in present or not _same(present[key], wanted[key]))
        if key not in places:  # Perhaps it has come by a merge, which a key of its own overrides.
            return self._with(node, {key: wanted[key]})
        key_node, value = node.items[places[key]]
        if value.start == value.end and not node.is_flow and isinstance(wanted[key], dict | list):
            indent = self._indent(key_node.start) + self._step
            return self._with_lines(self._line_end(value.end), self._block(wanted[key], indent))
        return self._changed(value, present[key], wanted[key])

    def _changed(self, node: _Node, present: Any, wanted: Any) -> str:
        if node.kind not in [type(wanted)]:
            return self._replaced(node, wanted)
        if node.kind is dict:
            return self._in_mapping(node, present, wanted)
        index = next((index for index, pair in enumerate(zip(present, wanted, strict=False)) if not _same(*pair)), None)
        if len(present) > len(wanted):
            return self._without(node, len(wanted) if index is None else index)
        if index is None:
            return self._with(node, [wanted[len(present)]])
        return self._changed(node.items[index][1], present[index], wanted[index])

    def _replaced(self, node: _Node, wanted: Any) -> str:
        space = " " if node.start == node.end else ""
        end = node.start + len(self._text[node.start : node.end].rstrip())  # A block of text includes its newline.
        return self._text[: node.start] + space + _flow(wanted) + self._text[end:]

    def _with(self, node: _Node, added: Any) -> str:
        if node.is_flow:
            place = node.items[-1][1].end if node.items else self._flow_opening(node)
            return self._text[:place] + (", " if node.items else "") + _flow(added)[1:-1] + self._text[place:]
        first = self._item_start(node, 0)
        lines = self._block(added, self._indent(first))
        if self._at_start and node.kind is dict:
            return self._with_lines(self._line_start(first), lines)
        return self._with_lines(self._line_end(node.end), lines)

    def _without(self, node: _Node, index: int) -> str:
        text, (key, value) = self._text, node.items[index]
        if node.is_flow:
            if index > 0:
                return text[: node.items[index - 1][1].end] + text[value.end :]
            if len(node.items) > 1:
                return text[: key.start] + text[node.items[1][0].start :]
            return text[: key.start] + re.sub(r"\A\s*,", "", text[value.end :])
        start, end = self._line_start(self._item_start(node, index)), self._line_end(value.end)
        # A comment that someone has put among our lines is theirs.
        comments = "".join(re.findall(r"^[ \t]*#.*\n", text[start:end], re.MULTILINE))
        before = text[:start] + comments
        return before + text[end:] if text[:end].endswith("\n") else re.sub(r"\r?\n\Z", "", before)

    def _with_lines(self, place: int, lines: list[str]) -> str:
        before, block = self._text[:place], self._newline.join(lines)
        ends_line = before.endswith("\n") or before in ("", "\ufeff")
        return before + (block + self._newline if ends_line else self._newline + block) + self._text[place:]

    def _block(self, value: Any, indent: str) -> list[str]:
        if isinstance(value, list):
            return [f"{indent}- {_flow(item)}" for item in value]
        lines = []
        for key, item in value.items():
            if item and isinstance(item, dict | list):
                lines += [f"{indent}{_flow(key)}:", *self._block(item, indent + self._step)]
            else:
                lines.append(f"{indent}{_flow(key)}: {_flow(item)}")
        return lines

    def _flow_opening(self, node: _Node) -> int:
        return self._text.index("{" if node.kind is dict else "[", node.start) + 1

    def _item_start(self, node: _Node, index: int) -> int:
        start = node.items[index][0].start
        return start if node.kind is dict else self._text.rindex("-", 0, start)

    def _indent(self, position: int) -> str:
        return " " * (position - self._line_start(position))

    def _line_start(self, position: int) -> int:
        after_bom = 1 if self._text.startswith("\ufeff") else 0
        return self._text.rfind("\n", 0, position) + 1 or after_bom

    def _line_end(self, position: int) -> int:
        """Returns the position after the line's newline. A block of text already ends there."""
        if self._text[position - 1 : position] == "\n":
            return position
        return self._text.find("\n", position) + 1 or len(self._text)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str) and _PLAIN.fullmatch(value) and yaml.safe_load(value) == value:
        return value
    return json.dumps(value, ensure_ascii=False, default=str)
