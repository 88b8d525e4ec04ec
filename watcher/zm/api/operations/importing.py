"""Imports and exports a project's memories."""

from functools import partial
from pathlib import Path

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.operation import operation
from zm.api.requests import NoArguments
from zm.api.results import Json, memory_json, rule_json
from zm.memory.imports.formats import STANDARD_INPUT, Reading, exported
from zm.memory.imports.importer import Importer
from zm.memory.lifetime import has_ended
from zm.memory.memories import visible_from
from zm.projects.checkout_paths import paths_in_project


class ImportFiles(BaseModel):
    paths: list[str] = []
    text: str | None = None  # From standard input.
    dry_run: bool = False


@operation()
def import_files(context: Context, request: ImportFiles) -> Json:
    core, project_id, place, dry_run = context.core, context.project.id, context.place, request.dry_run
    reading = Reading(project_id, place.root, partial(paths_in_project, folder=place.root, place=place), context.report)
    for path in request.paths:
        reading.read_path(Path(path))
    if request.text is not None:
        reading.read_text(request.text, Path(STANDARD_INPUT))
    importer = Importer(core.store, core.memories, core.curator, context.report)
    added, rules, edits, removed = importer.run(reading, dry_run=dry_run)
    core.embedder.wake()
    known = len(reading.arrivals) - len(added)
    return {
        "imported": len(added),
        "skipped": known + len(reading.faults),
        "known": known,
        "errors": reading.faults,
        "rules": [rule_json(rule) for rule in rules],
        "edited": [
            {"old_id": old.id, "memory_id": new.id, "source": new.source, "replaced": replaces}
            for old, new, replaces in edits
        ],
        "removed": [memory.id for memory in removed],
        "ignored_fields": reading.ignored_fields,
        "dry_run": dry_run,
        **({"memories": [memory_json(memory) for memory in added]} if dry_run else {}),
    }


@operation()
def export(context: Context, request: NoArguments) -> Json:
    stored, view = context.core.store.memories, visible_from(context.project.id)
    rules = {rule.memory_id: rule for rule in stored.rules(view)}
    own = [memory for memory in reversed(stored.newest(view, 1 << 40)) if not (memory.author or has_ended(memory))]
    return {"memories": [exported(memory, rules.get(memory.id)) for memory in own]}
