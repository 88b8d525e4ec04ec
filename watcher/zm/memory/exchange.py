"""Memories in and out of files."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from zm.base import fastjson
from zm.base.errors import InvalidInput, NotFound
from zm.base.files import read_text_file
from zm.base.jsonc import as_strict_json
from zm.base.times import from_iso, to_iso
from zm.memory.drafts import Draft, memory_from
from zm.memory.ids import MEMORY_ID
from zm.store.records import Memory

MAX_FILE_BYTES = 64 << 20
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc")
_GUIDANCE_FILES = ("CLAUDE", "AGENTS")


class _Line(BaseModel):
    content: str
    id: object = None
    kind: str = "fact"
    scope: str = "project"
    client: str = "import"
    session_id: str | None = None
    created_at: str | None = None
    paths: list[str] = []
    cues: list[str] = []
    pinned: bool = False
    source: str | None = None
    sketches: dict[str, list[int]] | None = None


@dataclass
class Reading:
    memories: list[Memory] = field(default_factory=list)
    faults: list[dict[str, Any]] = field(default_factory=list)


def exported(memory: Memory) -> dict[str, Any]:
    line = {name: getattr(memory, name) for name in _Line.model_fields}
    line |= {"created_at": to_iso(memory.created_at), "pinned": memory.pinned}
    return {name: value for name, value in line.items() if value}


def read_path(path: Path, project_id: str, checkout: str, reading: Reading) -> None:
    """A file, or the Markdown and JSON Lines files in a folder."""
    if not path.exists():
        raise NotFound(f"{path} does not exist.")
    files = [path]
    if path.is_dir():
        files = sorted(each for each in path.iterdir() if each.suffix.lower() in (*_MARKDOWN_SUFFIXES, ".jsonl"))
    for file in files:
        if not file.is_file() or os.path.getsize(file) > MAX_FILE_BYTES:
            raise InvalidInput(f"{file} is not a file of at most {MAX_FILE_BYTES >> 20} MiB. Split it.")
        read_text(read_text_file(file).text, file, project_id, checkout, reading)


def read_text(text: str, file: Path, project_id: str, checkout: str, reading: Reading) -> None:
    if "\0" in text:
        raise InvalidInput(f"{file} is not text. Import takes JSON Lines and Markdown.")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    for number, fields in _entries(text, file):
        try:
            reading.memories.append(_memory(fields, f"{file}:{number}", project_id, checkout))
        except InvalidInput as error:
            reading.faults.append({"file": str(file), "line": number, "error": str(error)})


def _entries(text: str, file: Path) -> Iterator[tuple[int, object]]:
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith(("#", "//"))]
    suffix = file.suffix.lower()
    if suffix in _MARKDOWN_SUFFIXES or not (suffix in _JSON_SUFFIXES or (lines and lines[0][1].startswith("{"))):
        from zm.memory.markdown import entries_of

        yield from entries_of(text, "convention" if file.name.startswith(_GUIDANCE_FILES) else "fact")
    elif lines and lines[0][1].startswith("[") and isinstance(whole := _parsed(text), list):
        yield from enumerate(whole, 1)
    else:
        yield from ((number, _parsed(line)) for number, line in lines)


def _parsed(text: str) -> object:
    for attempt in (str, as_strict_json):
        try:
            return fastjson.load(attempt(text).encode())
        except ValueError:
            continue
    return None


def _memory(fields: object, source: str, project_id: str, checkout: str) -> Memory:
    if not isinstance(fields, dict):
        raise InvalidInput("Not a JSON object.")
    try:
        line = _Line.model_validate({name: value for name, value in fields.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInput(f"{first['loc'][0]}: {first['msg']}.") from None
    created_at = from_iso(line.created_at)
    if line.created_at and created_at is None:
        raise InvalidInput("created_at: not an ISO 8601 time.")
    memory_id = line.id if isinstance(line.id, str) and MEMORY_ID.fullmatch(line.id) else None
    draft = Draft(
        content=line.content,
        client=line.client,
        project_id=project_id,
        kind=line.kind.strip().lower(),
        scope=line.scope.strip().lower(),
        session_id=line.session_id,
        paths=line.paths,
        checkout=checkout,
        cues=line.cues,
        pinned=line.pinned,
        source=line.source if memory_id else line.source or source,
        created_at=created_at,
        memory_id=memory_id,
    )
    memory = memory_from(draft)
    if line.sketches is None:
        return memory
    known = {
        path: [each & 0xFFFFF for each in line.sketches[path][:64]] for path in memory.paths if path in line.sketches
    }
    return replace(memory, sketches=known)
