"""Memories in and out of files."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from zm.base.errors import InvalidInput, NotFound, problems_in
from zm.base.files import read_text_file
from zm.base.formats import fastjson
from zm.base.formats.jsonc import as_strict_json
from zm.base.ids import MEMORY_ID
from zm.base.redaction import REDACTED
from zm.base.text import storable
from zm.base.times import from_iso, to_iso
from zm.memory.drafts import Draft, gist_of, memory_from
from zm.memory.rules import rule_from
from zm.store.records import EVERYWHERE, Memory, Rule

MAX_FILE_BYTES = 64 << 20
STANDARD_INPUT = "standard input"

_JSON_OPENING = re.compile(r"\{|\[\s*(?:\{|\]$)")
_WHOLE_DOCUMENT = re.compile(r'\[|\{\s*"memories"\s*:')  # An array, or what `zm export --json` prints.
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc")
_GUIDANCE_FILES = ("CLAUDE", "AGENTS")


class _Rule(BaseModel):
    text: str | None = None
    applies_when: str | None = None
    pinned: bool = False
    everywhere: bool = False


class Dispute(BaseModel):
    reason: str
    against: str | None = None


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
    before: list[str] | str = []
    pinned: bool = False
    source: str | None = None
    sketches: dict[str, list[int]] | None = None
    gist: str | None = Field(None, pattern="^[0-9a-f]{32}$")
    rule: _Rule | None = None
    dispute: Dispute | None = None


class Arrival(NamedTuple):
    memory: Memory
    file: str
    rule: Rule | None
    dispute: Dispute | None
    unredacted: str | None  # The text as the file has it, if that holds a secret. It is never stored.


def exported(memory: Memory, rule: Rule | None) -> dict[str, Any]:
    line = {name: getattr(memory, name, None) for name in _Line.model_fields}
    line["created_at"] = to_iso(memory.created_at)
    line["gist"] = memory.gist != gist_of(memory.content) and memory.gist
    if rule:
        is_everywhere = rule.project_id == EVERYWHERE
        written = _Rule(text=rule.text, applies_when=rule.applies_when, pinned=rule.pinned, everywhere=is_everywhere)
        line["rule"] = written.model_dump(exclude_defaults=True)
    if memory.dispute_id:
        dispute = Dispute(reason=memory.dispute_reason or "", against=memory.dispute_with)
        line["dispute"] = dispute.model_dump(exclude_defaults=True)
    return {name: value for name, value in line.items() if value}


@dataclass
class Reading:
    project_id: str
    checkout: str
    in_project: Callable[[Sequence[str]], list[str]]  # Gives paths the form in which memories keep them.
    report: Callable[[str, int, int], None]  # A step, how much of it is done, and its total.
    arrivals: list[Arrival] = field(default_factory=list)
    faults: list[dict[str, Any]] = field(default_factory=list)

    def read_path(self, path: Path) -> None:
        """Reads a file, or the Markdown and JSON Lines files in a folder."""
        if not path.exists():
            raise NotFound(f"{path} does not exist.")
        files = [path]
        if path.is_dir():
            files = sorted(each for each in path.iterdir() if each.suffix.lower() in (*_MARKDOWN_SUFFIXES, ".jsonl"))
        for file in files:
            if not file.is_file() or os.path.getsize(file) > MAX_FILE_BYTES:
                raise InvalidInput(f"{file} is not a file of at most {MAX_FILE_BYTES >> 20} MiB. Split it.")
            # A rule is an instruction, so it comes only from a file that the person has named.
            self.read_text(read_text_file(file).text, file, with_rules=file == path)

    def read_text(self, text: str, file: Path, *, with_rules: bool = True) -> None:
        if "\0" in text:
            raise InvalidInput(f"{file} is not text. Import takes JSON Lines and Markdown.")
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        lines = text.count("\n") + 1
        for number, fields in _entries(text, file):
            self.report("Reading", number, lines)
            try:
                line = _checked(fields)
                memory = self._memory(line, f"{file}:{number}")
                rule = self._rule(line.rule, memory) if line.rule and with_rules else None
                unredacted = storable(line.content) if REDACTED in memory.content else None
                self.arrivals.append(Arrival(memory, str(file), rule, line.dispute, unredacted))
            except InvalidInput as error:
                self.faults.append({"file": str(file), "line": number, "error": str(error)})

    def _memory(self, line: _Line, source: str) -> Memory:
        created_at = from_iso(line.created_at)
        if line.created_at and created_at is None:
            raise InvalidInput("created_at: not an ISO 8601 time.")
        memory_id = line.id if isinstance(line.id, str) and MEMORY_ID.fullmatch(line.id) else None
        draft = Draft(
            content=line.content,
            client=line.client,
            project_id=self.project_id,
            kind=line.kind.strip().lower(),
            scope=line.scope.strip().lower().replace("team", "project"),  # Importing shares nothing.
            session_id=line.session_id,
            paths=self.in_project([path for path in line.paths if path.strip()]) if line.paths else (),
            checkout=self.checkout,
            cues=line.cues,
            before=[line.before] if isinstance(line.before, str) else line.before,
            pinned=line.pinned,
            source=line.source if memory_id else line.source or source,
            created_at=created_at,
            memory_id=memory_id,
        )
        memory = memory_from(draft)
        sketches = memory.sketches
        if line.sketches is not None:
            given = dict(zip(self.in_project(list(line.sketches)), line.sketches.values(), strict=True))
            sketches = {path: [each & 0xFFFFF for each in given[path][:64]] for path in memory.paths if path in given}
        return replace(memory, sketches=sketches, gist=line.gist or memory.gist)

    def _rule(self, given: _Rule, memory: Memory) -> Rule:
        applies_to = EVERYWHERE if given.everywhere else self.project_id
        return rule_from(memory, applies_to, given.text, given.applies_when, given.pinned)


def _entries(text: str, file: Path) -> Iterator[tuple[int, object]]:
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith(("#", "//"))]
    suffix, opening = file.suffix.lower(), "".join(line for _, line in lines[:2])
    if suffix in _MARKDOWN_SUFFIXES or not (suffix in _JSON_SUFFIXES or _JSON_OPENING.match(opening)):
        from zm.memory.markdown import points_in

        for point in points_in(text, "convention" if file.name.startswith(_GUIDANCE_FILES) else "fact"):
            yield point.line, {"content": point.context + point.text, "kind": point.kind, "gist": gist_of(point.text)}
        return
    whole = _parsed(text) if _WHOLE_DOCUMENT.match(opening) else None
    listed = whole.get("memories") if isinstance(whole, dict) else whole
    yield from enumerate(listed, 1) if isinstance(listed, list) else ((at, _parsed(line)) for at, line in lines)


def _parsed(text: str) -> object:
    for attempt in (str, as_strict_json):
        try:
            return fastjson.load(attempt(text).encode())
        except ValueError:
            continue
    return None


def _checked(fields: object) -> _Line:
    if not isinstance(fields, dict):
        raise InvalidInput("Not a JSON object.")
    try:
        return _Line.model_validate({name: value for name, value in fields.items() if value is not None})
    except ValidationError as error:
        raise InvalidInput(problems_in(error)) from None
