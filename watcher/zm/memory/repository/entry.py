"""One memory file: Markdown, with optional front matter. Whoever can commit can write one, so it is untrusted."""

import hashlib
import os
import re
from typing import Any, NamedTuple

from zm.base.errors import InvalidInput
from zm.base.text import trimmed_lines
from zm.base.times import from_iso, to_iso
from zm.memory.drafts import Draft, memory_from
from zm.store.records import Memory

LARGEST_BYTES = 32_000
_LONGEST_FRONT_MATTER = 8000
_MOST_VALUES = 300  # The parser's time goes by these, and by the square of their nesting.
_VALUE_START = re.compile(r"[\[{,\n]|[-?] (?=[-?] )")
LINE_END = re.compile(r"\r\n?|\n")
_PREAMBLE = re.compile(r"\ufeff?\s*(?:<!--.*?-->\s*)*", re.DOTALL)
_FRONT_MATTER = re.compile(r"(---[ \t]*(?:\r\n?|\n))(.*?)(?<=[\r\n])(---[ \t]*)(?![^\r\n])", re.DOTALL)
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)


class Entry(NamedTuple):
    """All that a file can say. It cannot pin, make a rule, choose a scope or name another memory."""

    content: str
    kind: str
    paths: tuple[str, ...]
    cues: tuple[str, ...]
    created_at: float | None


class Parts(NamedTuple):
    """A file's text as it was saved, cut into pieces that add up to it."""

    encoding: str
    preamble: str  # A BOM, blank lines, and comments such as a licence header.
    opening: str  # The first `---` and its line end. It is empty in a file without front matter, as are the next two.
    front_matter: str
    closing: str
    body: str

    def joined(self) -> bytes:
        return "".join([self.preamble, self.opening, self.front_matter, self.closing, self.body]).encode(self.encoding)


def key_of(memory: Entry | Memory) -> str:
    """What makes a file and a stored memory the same one, whatever the file's name."""
    return hashlib.blake2b(repr((trimmed_lines(memory.content), memory.cues)).encode(), digest_size=16).hexdigest()


def split_file(raw: bytes) -> Parts:
    """Raises InvalidInput, which says what is wrong."""
    if len(raw) > LARGEST_BYTES:
        raise InvalidInput(f"it is larger than {LARGEST_BYTES:,} bytes")
    encoding = encoding_of(raw)
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError:
        raise InvalidInput("it is not UTF-8 text") from None
    if "\0" in text:
        raise InvalidInput("it is not text")
    if _CONFLICT.search(with_line_ends(text, "\n")):
        raise InvalidInput("it has a merge conflict")
    rest = _PREAMBLE.sub("", text, count=1)
    preamble = text[: len(text) - len(rest)]
    if not rest.startswith("---"):
        return Parts(encoding, preamble, "", "", "", rest)
    if not (found := _FRONT_MATTER.match(rest)):
        raise InvalidInput("its front matter has no closing ---")
    return Parts(encoding, preamble, found[1], found[2], found[3], rest[found.end() :])


def encoding_of(raw: bytes) -> str:
    """Returns one that keeps the BOM as a character, so that encoding the text gives back the same bytes."""
    return {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(raw[:2], "utf-8")


def with_line_ends(text: str, line_end: str) -> str:
    return LINE_END.sub(line_end, text)


def parse_entry(raw: bytes) -> Entry:
    """Raises InvalidInput, which says what is wrong."""
    parts = split_file(raw)
    fields, text = fields_in(parts.front_matter), with_line_ends(parts.body, "\n")
    if not text.strip():
        raise InvalidInput("it has no text")
    kind, paths = "".join(_texts(fields, "kind")).lower() or "fact", _paths(fields)
    memory = memory_from(Draft(text, "", None, kind, "core", paths=paths, cues=_texts(fields, "cues")))
    return Entry(memory.content, memory.kind, memory.paths, memory.cues, from_iso(fields.get("date")))


def says_the_same(entry: Entry, memory: Memory) -> bool:
    return (key_of(entry), entry.kind, entry.paths) == (key_of(memory), memory.kind, shareable_paths(memory.paths))


def render_entry(memory: Memory) -> bytes:
    import yaml

    fields = {
        "kind": memory.kind,
        "date": f"{to_iso(memory.created_at)[:19]}Z",
        "paths": list(shareable_paths(memory.paths)),
        "cues": list(memory.cues),
    }
    front = yaml.safe_dump(
        {name: value for name, value in fields.items() if value}, allow_unicode=True, sort_keys=False
    )
    return f"---\n{front}---\n\n{memory.content}\n".encode()


def shareable_paths(paths: tuple[str, ...]) -> tuple[str, ...]:
    """Others say something about one person's machine, and nothing about the repository."""
    return tuple(path for path in paths if not path.startswith(("/", "~")) and ".." not in path.split(os.sep))


def fields_in(front_matter: str) -> dict[str, Any]:
    """Returns the fields by their names in lower case."""
    if not front_matter:
        return {}
    import yaml

    source = with_line_ends(front_matter, "\n")
    if len(source) > _LONGEST_FRONT_MATTER:
        raise InvalidInput(f"its front matter is longer than {_LONGEST_FRONT_MATTER:,} characters")
    if len(_VALUE_START.findall(source)) > _MOST_VALUES:
        raise InvalidInput(f"its front matter has more than {_MOST_VALUES} values")
    try:
        # These loaders make only texts, lists and mappings.
        fields = yaml.load(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader)) or {}
    except (yaml.YAMLError, RecursionError, ValueError):
        fields = None
    if not isinstance(fields, dict):
        raise InvalidInput("its front matter is not YAML of the form `name: value`")
    return {name.lower(): value for name, value in fields.items()}


def _paths(fields: dict[str, Any]) -> tuple[str, ...]:
    """Also as people type them: `./src/`, or several on one line."""
    given = _texts(fields, "paths")
    typed = fields["paths"].split(",") if given and isinstance(fields["paths"], str) else given
    return shareable_paths(tuple(os.path.normpath(each.strip()) for each in typed if each.strip()))


def _texts(fields: dict[str, Any], name: str) -> tuple[str, ...]:
    value = fields.get(name) or []
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in values):
        raise InvalidInput(f"its {name} is not text")
    return tuple(each for each in values if each.strip())
