"""One memory file: Markdown, with optional front matter. Whoever can commit can write one, so it is untrusted."""

import hashlib
import os
import re
from typing import Any, NamedTuple

from zm.base.errors import InvalidInput
from zm.base.text import trimmed_lines
from zm.base.times import from_iso, to_iso
from zm.memory.drafts import Draft, memory_from
from zm.memory.front_matter import LINE_END, Parts, fields_in, split_text
from zm.memory.lifetime import written_end
from zm.store.records import Memory

LARGEST_BYTES = 32_000
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)


class Entry(NamedTuple):
    """All that a file can say. It cannot pin, make a rule, choose a scope or name another memory."""

    content: str
    kind: str
    paths: tuple[str, ...]
    cues: tuple[str, ...]
    before: tuple[str, ...]
    created_at: float | None
    until: float | None


def key_of(memory: Entry | Memory) -> str:
    """Returns what makes a file and a stored memory the same one, whatever the file's name."""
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
    parts = split_text(text, encoding)
    if not parts.opening and parts.body.startswith("---"):
        raise InvalidInput("its front matter has no closing ---")
    return parts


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
    cues, before = _texts(fields, "cues"), _texts(fields, "before")
    memory = memory_from(Draft(text, "", None, kind, "core", paths=paths, cues=cues, before=before))
    until = "".join(_texts(fields, "until"))
    if until and written_end(until) is None:
        raise InvalidInput("its until is not a date such as 2027-03-31")
    labels = memory.kind, memory.paths, memory.cues, memory.before
    return Entry(memory.content, *labels, from_iso(fields.get("date")), written_end(until))


def render_entry(memory: Memory) -> bytes:
    import yaml

    fields = {
        "kind": memory.kind,
        "date": f"{to_iso(memory.created_at)[:19]}Z",
        "paths": list(shareable_paths(memory.paths)),
        "cues": list(memory.cues),
        "before": list(memory.before),
        "until": written_until(memory),
    }
    front = yaml.safe_dump(
        {name: value for name, value in fields.items() if value}, allow_unicode=True, sort_keys=False
    )
    return f"---\n{front}---\n\n{memory.content}\n".encode()


def written_until(memory: Memory) -> str:
    return f"{to_iso(memory.until)[:19]}Z" if memory.until else ""


def shareable_paths(paths: tuple[str, ...]) -> tuple[str, ...]:
    """Leaves out the paths that say something about one person's machine, and nothing about the repository."""
    return tuple(path for path in paths if not path.startswith(("/", "~")) and ".." not in path.split(os.sep))


def _paths(fields: dict[str, Any]) -> tuple[str, ...]:
    """Also reads paths as people type them: `./src/`, or several on one line."""
    given = _texts(fields, "paths")
    typed = fields["paths"].split(",") if given and isinstance(fields["paths"], str) else given
    return shareable_paths(tuple(os.path.normpath(each.strip()) for each in typed if each.strip()))


def _texts(fields: dict[str, Any], name: str) -> tuple[str, ...]:
    value = fields.get(name) or []
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in values):
        raise InvalidInput(f"its {name} is not text")
    return tuple(each for each in values if each.strip())
