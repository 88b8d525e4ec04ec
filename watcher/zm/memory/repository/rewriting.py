"""Changes what a memory file says, and leaves every other byte of it alone.

Libraries that write YAML restyle it, so this finds a value with the parser and replaces its characters.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from zm.base.errors import InvalidInput
from zm.base.text import trimmed_lines
from zm.memory.front_matter import LINE_END, Parts, fields_in
from zm.memory.repository.entry import key_of, parse_entry, shareable_paths, split_file, with_line_ends, written_until
from zm.store.records import Memory

_COMMENT = re.compile(r"#[^\r\n]*")
_Value = str | list[str]


class _Field(NamedTuple):
    """Offsets into the front matter."""

    name: str
    start: int
    name_end: int
    end: int


def rewritten(raw: bytes, memory: Memory) -> bytes:
    """Raises InvalidInput if the file cannot be changed safely."""
    parts, entry = split_file(raw), parse_entry(raw)
    line_end = next(iter(LINE_END.findall(raw.decode(parts.encoding))), "\n")
    if trimmed_lines(entry.content) != trimmed_lines(memory.content):
        start, end = len(parts.body) - len(parts.body.lstrip()), len(parts.body.rstrip())
        parts = parts._replace(body=parts.body[:start] + with_line_ends(memory.content, line_end) + parts.body[end:])
    changed: dict[str, _Value] = {} if entry.kind == memory.kind else {"kind": memory.kind}
    if entry.paths != shareable_paths(memory.paths):
        changed["paths"] = list(shareable_paths(memory.paths))
    if entry.cues != memory.cues:
        changed["cues"] = list(memory.cues)
    if entry.before != memory.before:
        changed["before"] = list(memory.before)
    if entry.until != memory.until:
        changed["until"] = written_until(memory)
    if not parts.opening and parts.body.startswith(("---", "<!--", "\ufeff")):  # The text would be misread.
        changed["kind"] = memory.kind
    for name, value in changed.items():
        parts = _with_field(parts, name, value, line_end)
    if key_of(parse_entry(parts.joined())) != key_of(memory):
        raise InvalidInput("its text would not read back the same")
    return parts.joined()


def _with_field(parts: Parts, name: str, value: _Value, line_end: str) -> Parts:
    import yaml

    if not parts.opening:
        parts = parts._replace(opening=f"---{line_end}", closing="---", body=line_end * 2 + parts.body)
    written = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=1 << 30).strip()[1:-1]
    with suppress(InvalidInput, yaml.YAMLError):
        edited = _edited(parts.front_matter, name, written, line_end)
        if fields_in(edited) == fields_in(parts.front_matter) | {name: value}:
            return parts._replace(front_matter=edited)
    raise InvalidInput(f"its {name} cannot be changed without changing other fields, so edit the file yourself")


def _edited(text: str, name: str, written: str, line_end: str) -> str:
    fields = list(_fields_of(text))
    field = next((each for each in reversed(fields) if each.name.lower() == name), None)  # The last one counts.
    if field is None:
        if not fields:
            return f"{text}{name}: {written}{line_end}"
        first = fields[0].start
        margin = text[_line_start(text, first) : first]
        if margin.strip():  # The fields stand between braces.
            return f"{text[:first]}{name}: {written}, {text[first:]}"
        return f"{text}{margin}{name}: {written}{line_end}"
    # Comments that stood among the items of a list go on lines of their own, above it.
    line = _line_start(text, field.start)
    margin = " " * (field.start - line)
    comments = "".join(f"{margin}{each}{line_end}" for each in _comments_in(text, field.name_end, field.end))
    return f"{text[:line]}{comments}{text[line : field.name_end]}: {written}{text[field.end :]}"


def _fields_of(text: str) -> Iterator[_Field]:
    import yaml

    depth, name, end = 0, None, 0
    for event in yaml.parse(text, yaml.BaseLoader):
        first, last = _span_of(text, event)
        if last > first:  # The end of a block has no characters, and lies after any comments that follow.
            end = last
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth != 1:
            continue
        if name is None:
            name = _Field(getattr(event, "value", ""), first, last, last)
        else:
            yield name._replace(end=max(end, text.find(":", name.name_end) + 1))
            name = None


def _comments_in(text: str, start: int, end: int) -> list[str]:
    """A `#` starts a comment only between tokens."""
    import yaml

    comments, position = [], start
    for first, last in [*(_span_of(text, token) for token in yaml.scan(text, yaml.BaseLoader)), (end, end)]:
        if start <= first <= end:
            comments += _COMMENT.findall(text, position, first)
            position = max(position, last)
    return comments


def _span_of(text: str, parsed: Any) -> tuple[int, int]:
    """Returns where a token or an event lies, without the line ends after a block of text."""
    first, last = parsed.start_mark.index, parsed.end_mark.index
    return first, first + len(text[first:last].rstrip())


def _line_start(text: str, position: int) -> int:
    return max(text.rfind("\n", 0, position), text.rfind("\r", 0, position)) + 1
