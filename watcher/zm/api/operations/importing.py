"""The daemon's side of `zm import` and `zm export`."""

from functools import partial
from pathlib import Path

from zm.api.calls import Call
from zm.api.results import Json, memory_json, rule_json
from zm.memory.import_formats import STANDARD_INPUT, Reading, exported
from zm.memory.importing import Importer
from zm.memory.memories import visible_from
from zm.projects.checkout_paths import paths_in_project


def import_files(call: Call) -> Json:
    core, project_id, place, dry_run = call.core, call.project().id, call.place, call.given["dry_run"]
    reading = Reading(project_id, place.root, partial(paths_in_project, folder=place.root, place=place), call.report)
    for path in call.given["paths"]:
        reading.read_path(Path(path))
    if call.given["text"] is not None:
        reading.read_text(call.given["text"], Path(STANDARD_INPUT))
    importer = Importer(core.store, core.memories, core.curator, call.report)
    added, rules, edits = importer.run(reading.arrivals, project_id, dry_run=dry_run)
    core.vectors_wanted.set()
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
        "dry_run": dry_run,
        **({"memories": [memory_json(memory) for memory in added]} if dry_run else {}),
    }


def export(call: Call) -> Json:
    stored, view = call.core.store.memories, visible_from(call.project().id)
    rules = {rule.memory_id: rule for rule in stored.rules(view)}
    own = [memory for memory in reversed(stored.newest(view, 1 << 40)) if not memory.author]
    return {"memories": [exported(memory, rules.get(memory.id)) for memory in own]}
