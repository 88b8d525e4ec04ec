"""A boot briefing as text, JSON or TOON."""

import json
from typing import Any

from zm import __version__
from zm.base.text import one_line, printable, storable
from zm.base.times import to_iso
from zm.briefing.boot.composing import Boot
from zm.briefing.boot.limits import Limits
from zm.briefing.parts import DATA_NOTICE
from zm.memory.fence import as_data, json_without_marks
from zm.store.records import Memory

MEDIA_TYPES = {"text": "text/plain", "json": "application/json", "toon": "text/toon"}


def render_boot(boot: Boot, form: str, *, with_manifest: bool = True) -> str:
    """JSON keeps its manifest regardless: programs read the status from it."""
    if form == "json":
        return json.dumps(json_without_marks(_manifest(boot) | _body(boot)), ensure_ascii=False, indent=2) + "\n"
    if form == "toon":
        from toon_format import encode

        return encode(json_without_marks((_manifest(boot) if with_manifest else {}) | _body(boot))) + "\n"
    lines = [*(_header(boot) if with_manifest else []), boot.text]
    return "".join(f"{line}\n" for line in lines if line)


def _header(boot: Boot) -> list[str]:
    manifest, project = boot.manifest, boot.manifest.project
    fields = [
        ("version", __version__),
        ("store", f"{manifest.store} (schema {'unknown' if manifest.schema is None else manifest.schema})"),
        ("search", manifest.search),
        ("latency", f"{manifest.latency_ms} ms"),
        ("project", f"{project.id} ({project.name})" if project else "unknown"),
        ("count", f"{len(boot.memories)} ({boot.note})"),
        *(("problem", each) for each in manifest.problems),
    ]
    lines = (f"#   {name + ':':<9}{as_data(one_line(storable(value)))}" for name, value in fields)
    return [f"# zero-memory boot: {boot.status}", *lines]


def _manifest(boot: Boot) -> dict[str, Any]:
    manifest, project = boot.manifest, boot.manifest.project
    return {
        "status": boot.status,
        "note": storable(boot.note),
        "version": __version__,
        "store": storable(manifest.store),
        "schema": manifest.schema,
        "search": manifest.search,
        "latency_ms": manifest.latency_ms,
        "project": project and project.id,
        "project_name": project and project.name,
        "count": len(boot.memories),
        "left_out": boot.left_out,
        "problems": [storable(each) for each in manifest.problems],
    }


def _body(boot: Boot) -> dict[str, Any]:
    return {
        "rules": [{"id": each.memory_id, "text": each.text, "applies_when": each.applies_when} for each in boot.rules],
        "notice": DATA_NOTICE,
        "handoff": "\n".join(boot.handoff) or None,
        "memories": [_row(each, boot.limits) for each in boot.memories],
    }


def _row(memory: Memory, limits: Limits) -> dict[str, Any]:
    """Rows are flat and all have the same fields, so that TOON can make a table of them."""
    whole = printable(memory.content)
    content = limits.budget.clip(whole, limits.memory_size)
    return {
        "id": memory.id,
        "content": content,
        "kind": memory.kind,
        "scope": memory.scope,
        "client": memory.client,
        "author": memory.author,
        "created_at": to_iso(memory.created_at),
        "pinned": memory.pinned,
        "stale": memory.stale,
        "disputed": memory.dispute_id is not None,
        "truncated": content != whole,
    }
