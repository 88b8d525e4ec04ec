"""Changes a JSON file's value and nothing else: comments, order, indentation and line ends stay."""

import json
import re
from typing import Any, NamedTuple

from zm.base.formats.jsonc import as_strict_json, without_comments
from zm.base.text import newline_of

_DECODER = json.JSONDecoder()
_BETWEEN = re.compile(r"[\s,:]*")


class _Item(NamedTuple):
    """A member of an object, or an element of an array."""

    key: str | None
    value: Any
    start: int
    value_start: int
    end: int


def patch_json(text: str, wanted: dict[str, Any]) -> str:
    """`text` is blank or holds an object. What one patch adds, the reverse patch takes out again exactly."""
    newline = newline_of(text)
    if not as_strict_json(text).strip():
        text += f"{newline if text.strip() else ''}{{}}{newline}"
    indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    style = _Style(newline, indented[1] if indented else "  ")
    while True:
        document = _Document(text, style)
        changed = document.next_change(document.strict.index("{"), wanted)
        if changed is None:
            return text
        text = changed


class _Style(NamedTuple):
    newline: str
    step: str

    def render(self, value: Any, indent: str | None) -> str:
        """Without an indent, the value is written on one line."""
        if indent is None:
            return json.dumps(value, ensure_ascii=False)
        return json.dumps(value, ensure_ascii=False, indent=self.step).replace("\n", self.newline + indent)


class _Document:
    def __init__(self, text: str, style: _Style) -> None:
        self._text = text
        self._style = style
        self._bare = without_comments(text)
        self.strict = as_strict_json(text)

    def next_change(self, opening: int, wanted: dict[str, Any] | list[Any]) -> str | None:
        """The text after one edit that brings this container closer to what is wanted."""
        items, closing = self._items(opening)
        if isinstance(wanted, dict):
            present = {item.key: item for item in items}  # Of a repeated key, the last counts.
            surplus = [item for item in items if item.key not in wanted]
            pairs = [(present[key], value) for key, value in wanted.items() if key in present]
            missing: list[tuple[str | None, Any]] = [pair for pair in wanted.items() if pair[0] not in present]
        else:
            pairs = list(zip(items, wanted, strict=False))
            differing = [item for item, value in pairs if not _same(item.value, value)]
            surplus = (differing or items[len(wanted) :]) if len(items) > len(wanted) else []
            missing = [(None, value) for value in wanted[len(items) :]]
        if surplus:
            return self._without(surplus[0], items, opening, closing)
        for item, value in pairs:
            if not _same(item.value, value):
                if isinstance(value, dict | list) and type(value) is type(item.value):
                    return self.next_change(item.value_start, value)
                rendered = self._style.render(value, self._own_line_indent(item.start))
                return self._text[: item.value_start] + rendered + self._text[item.end :]
        return self._with(*missing[0], items, opening, closing) if missing else None

    def _items(self, opening: int) -> tuple[list[_Item], int]:
        items = []
        position = self._skip(opening + 1)
        while self.strict[position] not in "}]":
            start, key = position, None
            if self.strict[opening] == "{":
                key, position = _DECODER.raw_decode(self.strict, position)
                position = self._skip(position)
            value, end = _DECODER.raw_decode(self.strict, position)
            items.append(_Item(key, value, start, position, end))
            position = self._skip(end)
        return items, position

    def _with(self, key: str | None, value: Any, items: list[_Item], opening: int, closing: int) -> str:
        text, newline = self._text, self._style.newline
        label = "" if key is None else f"{json.dumps(key, ensure_ascii=False)}: "
        if not items:
            line = self._bare[self._bare.rfind("\n", 0, opening) + 1 :]
            outer = re.split(r"[^ \t]", line, maxsplit=1)[0] if "\n" in self._bare[:opening] else ""
            indent = outer + self._style.step
            added = newline + indent + label + self._style.render(value, indent)
            # An empty container that already spans lines has its closing bracket in place.
            added += "" if "\n" in text[opening:closing] else newline + outer
            return text[: opening + 1] + added + text[opening + 1 :]
        last = items[-1]
        own_indent = self._own_line_indent(last.start)
        added = (" " if own_indent is None else newline + own_indent) + label + self._style.render(value, own_indent)
        comma = self._bare.find(",", last.end, closing)
        # After any comment on the last item's line, which belongs to that item.
        after = last.end if comma < 0 else comma + 1
        line_end = re.compile(r"[ \t]*(?:/\*.*?\*/[ \t]*)*(?://[^\r\n]*)?(?=\r?\n)").match(text, after, closing + 1)
        place = line_end.end() if line_end and own_indent is not None and line_end.end() <= closing else after
        if comma >= 0:
            return f"{text[:place]}{added},{text[place:]}"
        return f"{text[: last.end]},{text[last.end : place]}{added}{text[place:]}"

    def _without(self, item: _Item, items: list[_Item], opening: int, closing: int) -> str:
        text, index = self._text, items.index(item)
        following = items[index + 1].start if index + 1 < len(items) else closing
        lead = re.search(r"(?:\r?\n)?[ \t]*\Z", text[max(opening + 1, item.start - 200) : item.start])
        start = item.start - len(lead[0]) if lead else item.start
        comma = self._bare.find(",", item.end, following)
        rest = text[item.end :] if comma < 0 else text[item.end : comma] + text[comma + 1 :]
        before = text[:start]
        if comma < 0 and index > 0:
            earlier_comma = self._bare.index(",", items[index - 1].end)
            before = before[:earlier_comma] + before[earlier_comma + 1 :]
        # Keep the line break if it is what ends a comment above, and something follows on our line.
        if "//" in text[opening if index == 0 else items[index - 1].end : start].rpartition("\n")[2]:
            return before + (rest if re.match(r"[ \t]*\r?\n", rest) else text[start : item.start] + rest)
        if len(items) == 1 and start == opening + 1:
            rest = re.sub(r"\A\r?\n[ \t]*(?=[ \t]*[}\]])", "", rest)
        return before + rest

    def _own_line_indent(self, position: int) -> str | None:
        before = self._text[self._text.rfind("\n", 0, position) + 1 : position]
        return None if before.strip() else before

    def _skip(self, position: int) -> int:
        between = _BETWEEN.match(self.strict, position)
        return between.end() if between else position


def _same(one: Any, other: Any) -> bool:
    """Unlike ==, this tells true from 1, and takes NaN for itself."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
