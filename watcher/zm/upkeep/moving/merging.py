"""Merges a whole export into the store. The file is checked to its end before anything is saved."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel, ValidationError

from zm import __version__
from zm.base.errors import InvalidInput, problems_in
from zm.base.export_frame import CLOSING, FORMAT, OPENING, Frame
from zm.base.ids import new_id
from zm.base.text import clip
from zm.memory.drafts import digest_of
from zm.memory.known import is_known
from zm.projects.registry import ProjectRegistry
from zm.store.local.store import Store
from zm.store.records import EVERYWHERE, Batch, Link, Memory, NewMemory, Project, Saying, ToolCall, Turn, Work
from zm.store.replication import with_parts
from zm.upkeep.moving.lines import FORMS, MemoryLine, ProjectLine, TurnLine

_LONGEST_LINE = 16 << 20
_BATCH_BYTES = 256 << 10


def lines_of(file: Path, name: str, report: Callable[[int, int], None]) -> Iterator[tuple[int, str, BaseModel]]:
    """Yields each line's offset, kind and content. Raises InvalidInput, under the name that the user knows it by."""
    frame, number, has_opened, size = Frame(), 0, False, os.path.getsize(file)

    def damaged(why: str) -> InvalidInput:
        return InvalidInput(f"{name} is damaged, so nothing was imported: {why} Export it again, or copy it anew.")

    with file.open("rb") as opened:
        while raw := opened.readline(_LONGEST_LINE):
            number, line = number + 1, raw.removeprefix(b"\xef\xbb\xbf").strip()
            if not line or line.startswith((b"#", b"//")):
                continue
            report(opened.tell(), size)
            try:
                ((kind, fields),) = orjson.loads(line).items()
                if kind == OPENING and not has_opened:
                    has_opened = _check_format(fields, name)
                elif not has_opened:
                    raise damaged("its first line is missing.")
                elif kind == CLOSING:
                    if {kind: fields} != frame.closing() or opened.read(1 << 16).strip():
                        raise damaged("lines were changed, lost or added.")
                    return
                else:
                    frame.add(line)
                    yield opened.tell(), kind, FORMS[kind].model_validate(fields)
            except ValidationError as error:
                raise damaged(f"line {number}: {problems_in(error)}") from None
            except (AttributeError, LookupError, TypeError, ValueError):
                raise damaged(f"line {number} cannot be read.") from None
    raise damaged("it is cut short.")


def _check_format(fields: dict[str, Any], name: str) -> bool:
    if fields["format"] > FORMAT:
        raise InvalidInput(
            f"{name} was exported by a newer zero-memory ({clip(str(fields.get('version')), 20)}) than this one "
            f"({__version__}), so nothing was imported. Run `zm upgrade` first."
        )
    return True


@dataclass
class Merger:
    """It can be cut short and run again, since all that it adds is known by its key or its id."""

    _store: Store
    _projects: ProjectRegistry
    _is_refused: Callable[[Project], bool]
    _is_ignored: Callable[[Project], bool]
    added: Counter[str] = field(default_factory=Counter)
    left_out: set[str] = field(default_factory=set)  # The names of projects that are switched off here.
    _homes: dict[str, str] = field(default_factory=lambda: {EVERYWHERE: EVERYWHERE})  # By their ids in the file.
    _with_sessions: set[str] = field(default_factory=set)

    def check(self, file: Path, name: str, report: Callable[[int, int], None]) -> Counter[str]:
        """Returns how many lines of each kind it has."""
        counts: Counter[str] = Counter()
        for _, kind, line in lines_of(file, name, report):
            counts[kind] += 1
            if isinstance(line, MemoryLine):
                try:
                    line.memory(line.project.id if line.project else EVERYWHERE)
                except InvalidInput as error:
                    raise InvalidInput(f"{name} is damaged, so nothing was imported: {line.id}: {error}") from None
        return counts

    def merge(self, file: Path, name: str, report: Callable[[int, int], None]) -> None:
        runs = groupby(lines_of(file, name, report), key=lambda each: (each[1], each[0] // _BATCH_BYTES))
        for (kind, _), run in runs:
            lines: list[Any] = [line for _, _, line in run]
            if kind == "project":
                for line in lines:
                    self._take_project(line)
            elif kind == "memory":
                self._take_memories(lines)
            elif kind in ("work", "turn", "fact"):
                self._take_conversations(kind, [each for each in lines if each.project_id in self._with_sessions])
            else:
                self._take_ties(kind, lines)

    def _take_project(self, line: ProjectLine) -> None:
        project = self._projects.adopt(line.project())
        if self._is_ignored(project):
            self.left_out.add(project.name)
            return
        self._homes[line.id] = project.id
        self._projects.note_other_names(project.id, line.folders)
        if self._is_refused(project):
            self.left_out.add(project.name)
        else:
            self._with_sessions.add(line.id)
        self.added["project"] += 1

    def _take_memories(self, lines: list[MemoryLine]) -> None:
        stored = self._store.memories
        with stored.changing():
            new, changed = list[tuple[MemoryLine, Memory]](), list[Memory]()
            for line in lines:
                if (home := self._homes.get(line.project.id if line.project else EVERYWHERE)) is None:
                    continue
                memory, known = replace(line.memory(home), uses=line.uses, author=None), stored.get(line.id)
                if known and known.content == memory.content:
                    if (memory.state_changed_at or 0) > (known.state_changed_at or 0) and not known.team:
                        changed.append(with_parts(known, memory, ["state"]))
                elif not self._is_held_or_barred(memory):
                    new.append((line, replace(memory, id=new_id("mem")) if known else memory))
            for line, memory in new:  # First, so that the sender finds none without them.
                for origin in filter(None, map(self._homes.get, line.origins)):
                    self._store.replica.note_origin(memory.id, origin)
            stored.save([NewMemory(memory, digest_of(memory.content), None) for _, memory in new], changed)
        for line, memory in new:
            self.added["memory"] += memory.state == "current"
            home = self._homes.get(line.rule.project.id if line.rule and line.rule.project else EVERYWHERE)
            if line.rule and home is not None:
                stored.save_rule(line.rule.rule(memory.id, home))
                self.added["rule"] += 1

    def _is_held_or_barred(self, memory: Memory) -> bool:
        """An earlier version in the same file is no reason to leave out the present one."""
        return is_known(self._store, memory, memory.project_id, spares_history=True)

    def _take_conversations(self, kind: str, lines: list[Any]) -> None:
        rows = [
            each.model_dump(exclude={"is_read_by_model"}) | {"project_id": self._homes[each.project_id]}
            for each in lines
        ]
        batch = Batch(None)
        if kind == "work":
            batch.work = [Work(**row) for row in rows]
        else:
            batch.turns = [Turn(**row) for row in rows] if kind == "turn" else []
            batch.facts = [ToolCall(**row) for row in rows] if kind == "fact" else []
            # An erasure or a rewind is looked up by the work that a batch belongs to.
            batch.work = list(
                {
                    (r["session_id"], r["project_id"]): Work(
                        r["client"], r["session_id"], r["project_id"], None, r["at"]
                    )
                    for r in rows
                }.values()
            )
        self._store.lessons.mark_read(
            [each.key for each in lines if isinstance(each, TurnLine) and each.is_read_by_model]
        )
        self.added["turn"] += len(self._store.conversations.append(batch))

    def _take_ties(self, kind: str, lines: list[Any]) -> None:
        """Takes sayings and links, where what they tie together has arrived."""
        get = self._store.memories.get
        if kind == "saying":
            self._store.lessons.add_sayings([Saying(**each.model_dump()) for each in lines if get(each.memory_id)])
            return
        for link in (Link(**each.model_dump()) for each in lines if each.project_id in self._homes):
            if link.project_id != EVERYWHERE or (get(link.source) and get(link.target)):
                self._store.journal.add_link(replace(link, project_id=self._homes[link.project_id]))
