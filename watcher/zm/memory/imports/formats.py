"""Memories in and out of files."""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from zm import NAME
from zm.base.errors import InvalidInput, NotFound, problems_in
from zm.base.files import read_text_file
from zm.base.formats import fastjson
from zm.base.formats.jsonc import as_strict_json
from zm.base.ids import MEMORY_ID
from zm.base.redaction import REDACTED
from zm.base.text import storable
from zm.base.times import from_iso, to_iso
from zm.memory.drafts import Draft, gist_of, memory_from, safe
from zm.memory.front_matter import split_text
from zm.memory.imports.rule_files import GUIDANCE_FILES, paths_of, read_front_matter
from zm.memory.lifetime import written_end
from zm.memory.rules import rule_from
from zm.store.records import EVERYWHERE, Memory, Rule, unlanded_branch
from zm_shims.offline import IGNORE_MARKER

MAX_FILE_BYTES = 64 << 20
IMPORTER = "import"  # In place of a client.
STANDARD_INPUT = "standard input"

_JSON_OPENING = re.compile(r"\{|\[\s*(?:\{|\]$)")
_WHOLE_DOCUMENT = re.compile(r'\[|\{\s*"memories"\s*:')  # An array, or what `zm export --json` prints.
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc")
_OWN_FILES = (f"{NAME}.", f".aider.{NAME}", f"{NAME}-", "zm-")
_UNREAD_FOLDERS = (".git", "node_modules", "vendor", "site-packages")
_MOST_FIELDS_NAMED = 20


class _Rule(BaseModel):
    text: str | None = None
    applies_when: str | None = None
    pinned: bool = False
    everywhere: bool = False


class Dispute(BaseModel):
    reason: str
    against: str | None = None


class _Line(BaseModel, extra="allow"):
    content: str
    id: object = None
    kind: str = "fact"
    scope: str = "project"
    client: str = IMPORTER
    session_id: str | None = None
    created_at: str | None = None
    paths: list[str] = []
    cues: list[str] = []
    before: list[str] | str = []
    pinned: bool = False
    until: str | None = None
    branch: str | None = None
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
    line["until"], line["branch"] = memory.until and to_iso(memory.until), unlanded_branch(memory)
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
    ignored_fields: dict[str, list[str]] = field(default_factory=dict)  # By file.
    markdown_files: set[str] = field(default_factory=set)
    folders: list[Path] = field(default_factory=list)

    def read_path(self, path: Path) -> None:
        """Reads a file, or those in a folder."""
        if not path.exists():
            raise NotFound(f"{path} does not exist.")
        self.folders += [path] if path.is_dir() else []
        for file in files_in(path) if path.is_dir() else [path]:
            # A rule is an instruction, so it comes only from a file that the person has named.
            self.read_file(file, with_rules=file == path)

    def read_file(self, file: Path, *, with_rules: bool) -> None:
        if not file.is_file() or os.path.getsize(file) > MAX_FILE_BYTES:
            raise InvalidInput(f"{file} is not a file of at most {MAX_FILE_BYTES >> 20} MiB. Split it.")
        self.read_text(read_text_file(file).text, file, with_rules=with_rules)

    def read_text(self, text: str, file: Path, *, with_rules: bool = True) -> None:
        if "\0" in text:
            raise InvalidInput(f"{file} is not text. Import takes JSON Lines and Markdown.")
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        lines, is_markdown = text.count("\n") + 1, _is_markdown(text, file)
        self.markdown_files |= {str(file)} if is_markdown and file.is_absolute() else set()
        for number, fields in self._points(text, file) if is_markdown else _json_entries(text):
            self.report("Reading", number, lines)
            try:
                line = _checked(fields)
                self._note_ignored(file, line.model_extra or ())
                memory = self._memory(line, f"{file}:{number}")
                rule = self._rule(line.rule, memory) if line.rule and with_rules else None
                unredacted = storable(line.content) if REDACTED in memory.content else None
                self.arrivals.append(Arrival(memory, str(file), rule, line.dispute, unredacted))
            except InvalidInput as error:
                self.faults.append({"file": str(file), "line": number, "error": str(error)})

    def _points(self, text: str, file: Path) -> Iterator[tuple[int, object]]:
        parts = split_text(text)
        front = read_front_matter(parts.front_matter)
        self._note_ignored(file, front.ignored)
        # A rule is about whatever those files come to hold, so no change to them makes it stale.
        common = {"paths": paths_of(file, front.globs, self.checkout), "sketches": {}}
        if front.kind:
            yield 1, common | {"content": parts.body.strip() or front.description, "kind": front.kind}
            return
        from zm.memory.imports.markdown import points_in

        body = "\n" * (text.count("\n") - parts.body.count("\n")) + parts.body if parts.opening else text
        is_guidance = file.name.startswith(GUIDANCE_FILES) or front.globs or file.suffix == ".mdc"
        for line, context, point, kind in points_in(body, "convention" if is_guidance else "fact"):
            yield line, common | {"content": context + point, "kind": kind, "gist": gist_of(point)}

    def _note_ignored(self, file: Path, names: Iterable[str]) -> None:
        for name in names:
            known = self.ignored_fields.setdefault(str(file), [])
            known += [safe(name, 60)] if safe(name, 60) not in known and len(known) < _MOST_FIELDS_NAMED else []

    def _memory(self, line: _Line, source: str) -> Memory:
        created_at = from_iso(line.created_at)
        if line.created_at and created_at is None:
            raise InvalidInput("created_at: not an ISO 8601 time.")
        until = written_end(line.until) if line.until else None
        if line.until and until is None:
            raise InvalidInput("until: not an ISO 8601 date.")
        memory_id = line.id if isinstance(line.id, str) and MEMORY_ID.fullmatch(line.id) else None
        draft = Draft(
            content=line.content,
            client=line.client,
            project_id=self.project_id,
            kind=line.kind.strip().lower(),
            scope=line.scope.strip().lower().replace("team", "project"),  # Importing shares nothing.
            session_id=line.session_id,
            paths=self.in_project([path for path in line.paths if path.strip()]) if line.paths else (),
            checkout=self.checkout if line.sketches is None else None,
            cues=line.cues,
            before=[line.before] if isinstance(line.before, str) else line.before,
            pinned=line.pinned,
            source=line.source if memory_id else line.source or source,
            created_at=created_at,
            memory_id=memory_id,
            until=until,
            branch=line.branch,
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


def files_in(folder: Path) -> list[Path]:
    """Returns the Markdown in it and below it, and its own JSON Lines files. Those further down are seldom memories."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_apart(Path(parent, name)))
        suffixes = (*_MARKDOWN_SUFFIXES, *([".jsonl"] if parent == str(folder) else []))
        files = (Path(parent, name) for name in sorted(names) if name.lower().endswith(suffixes))
        found += [file for file in files if file.is_file() and not file.name.startswith(_OWN_FILES)]
    return found


def _is_apart(folder: Path) -> bool:
    """Whether it holds packages, another project, our own files, or something that the user has switched off."""
    marks = (".git", "pyvenv.cfg", IGNORE_MARKER)
    is_named = folder.name in _UNREAD_FOLDERS or folder.name.lstrip(".").startswith(NAME)
    return is_named or any(os.path.lexists(folder / mark) for mark in marks)


def _content_lines(text: str) -> Iterator[tuple[int, str]]:
    lines = ((number, line.strip()) for number, line in enumerate(io.StringIO(text), 1))
    return ((number, line) for number, line in lines if line and not line.startswith(("#", "//")))


def _opening(text: str) -> str:
    return "".join(line for _, line in islice(_content_lines(text), 2))


def _is_markdown(text: str, file: Path) -> bool:
    suffix = file.suffix.lower()
    return suffix in _MARKDOWN_SUFFIXES or not (suffix in _JSON_SUFFIXES or _JSON_OPENING.match(_opening(text)))


def _json_entries(text: str) -> Iterator[tuple[int, object]]:
    whole = _parsed(text) if _WHOLE_DOCUMENT.match(_opening(text)) else None
    listed = whole.get("memories") if isinstance(whole, dict) else whole
    if isinstance(listed, list):
        return enumerate(listed, 1)
    return ((number, _parsed(line)) for number, line in _content_lines(text))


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
