"""Writes a whole export, a page at a time, so that its size costs no memory."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import orjson

from zm.projects.registry import ProjectRegistry
from zm.store.checkout_view import all_checkouts, belongs_in_files
from zm.store.local.store import Store
from zm.store.records import EVERYWHERE, Memory, Rule, View
from zm.sync import wire
from zm.upkeep.moving.lines import FORMS

_PAGE_BYTES = 1 << 20
_SECTIONS = list(FORMS)


class Place(NamedTuple):
    section: int = 0
    row: int = 0


class Exporter:
    def __init__(self, store: Store, projects: ProjectRegistry, project_ids: Sequence[str]) -> None:
        self._store = store
        self._projects = projects
        self._project_ids = project_ids
        with all_checkouts():
            self._rules: dict[str, Rule] = {rule.memory_id: rule for rule in store.memories.rules(View(None))}

    def page(self, start: Place) -> tuple[list[str], Place | None]:
        """Returns lines, and where to go on."""
        lines, size = list[str](), 0
        for place, name, fields in self._lines_after(start):
            if fields:
                lines.append(orjson.dumps({name: fields}).decode())
                size += len(lines[-1])
            if size > _PAGE_BYTES and name != "project":
                return lines, place
        return lines, None

    def _lines_after(self, start: Place) -> Iterator[tuple[Place, str, dict[str, Any] | None]]:
        for project in filter(None, map(self._projects.get, self._project_ids)) if start == Place() else ():
            folders = dict.fromkeys([*self._projects.former_roots(project.id), *self._projects.other_names(project.id)])
            yield start, "project", asdict(project) | {"folders": list(folders)}
        homes = [EVERYWHERE, *self._project_ids]
        for section, name in list(enumerate(_SECTIONS))[max(start.section, 1) :]:
            for row, record in self._store.bulk.rows(name, homes, start.row if section == start.section else 0):
                fields = self._memory(record) if isinstance(record, Memory) else asdict(record)
                if name == "turn" and fields and self._store.lessons.is_read(fields["key"]):
                    fields["is_read_by_model"] = True
                yield Place(section, row), name, fields

    def _memory(self, memory: Memory) -> dict[str, Any] | None:
        """Teammates' memories come from the server, and memory files come with git."""
        origins = [each for each in self._store.bulk.origins_of(memory.id) if not each.startswith("/")]
        if memory.author or belongs_in_files(memory) or not set(origins) <= set(self._project_ids):
            return None
        fields = {name: value for name in wire.Entry.model_fields if (value := getattr(memory, name, None))}
        fields |= {
            "uses": memory.uses,
            "origins": origins,
            "scope": memory.scope.replace("team", "project"),
            "team": None,
        }
        rule = self._rules.get(memory.id)
        if rule and rule.project_id in (EVERYWHERE, *self._project_ids):
            fields["rule"] = asdict(rule) | {"project": self._repository(rule.project_id), "memory": None}
        return fields | {"project": self._repository(memory.project_id)}

    def _repository(self, project_id: str) -> dict[str, Any] | None:
        project = self._projects.get(project_id)
        return asdict(project) if project else None
