"""The daemon's side of `zm import` and `zm export`."""

from pathlib import Path

from zm.daemon.calls import Call
from zm.memory import exchange
from zm.memory.memories import visible_from
from zm.tools.results import Json, memory_json


def import_files(call: Call) -> Json:
    project_id, root, dry_run = call.project().id, call.place.root, call.given["dry_run"]
    reading = exchange.Reading()
    for path in call.given["paths"]:
        exchange.read_path(Path(path), project_id, root, reading)
    if call.given["text"] is not None:
        exchange.read_text(call.given["text"], Path("standard input"), project_id, root, reading)
    added = call.core.memories.take_in(reading.memories, dry_run=dry_run)
    call.core.vectors_wanted.set()
    known = len(reading.memories) - len(added)
    return {
        "imported": len(added),
        "skipped": known + len(reading.faults),
        "known": known,
        "errors": reading.faults,
        "dry_run": dry_run,
        **({"memories": [memory_json(memory) for memory in added]} if dry_run else {}),
    }


def export(call: Call) -> Json:
    memories = call.core.store.memories.newest(visible_from(call.project().id), 1 << 40)
    return {"memories": [exchange.exported(memory) for memory in reversed(memories)]}
