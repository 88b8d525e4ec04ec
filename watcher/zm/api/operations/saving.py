"""The tools that save and retire memories."""

import time
from contextlib import nullcontext

from zm.api import arguments
from zm.api.results import Json
from zm.api.scopes import default_target, reach_note, write_target
from zm.api.services import Caller, Services, attach
from zm.base.text import clip
from zm.base.times import DAY
from zm.memory.drafts import Draft
from zm.memory.memories import visible_from
from zm.projects.checkout_paths import paths_in_project
from zm.sessions.receipt import CLOSED_LOOP
from zm.store.records import Delivery, Memory


def remember(services: Services, caller: Caller, given: arguments.Remember) -> Json:
    attachment = attach(services, caller, given.project_hint, given.thread)
    target, note = (
        (write_target(services, caller, given.scope, attachment.project_id), None)
        if given.scope
        else default_target(services, caller, attachment)
    )
    (scope, project_id, team), note = target, note or reach_note(attachment, target)
    # Fetched first, so that a bad link saves nothing.
    links = [(link.type, services.memories.get(link.dst).id) for link in given.links]
    draft = Draft(
        content=given.content,
        client=caller.client,
        project_id=project_id,
        kind=given.kind,
        scope=scope,
        session_id=attachment.session_id,
        paths=paths_in_project(given.paths, caller.folder, attachment.place),
        checkout=attachment.checkout if project_id == attachment.project_id else None,
        cues=given.cues,
        pinned=given.pinned,
        supersedes=[other for link_type, other in links if link_type == "supersedes"],
        team=team,
    )
    with services.store.memories.changing() if links else nullcontext():
        saved = services.memories.remember(draft)
        memory = saved.memory
        links = [(link_type, other) for link_type, other in links if other != memory.id]
        for link_type, other in links:
            services.curator.link(memory.id, other, link_type)
    services.credit(attachment.session, [other for link_type, other in links if link_type != "contradicts"])
    return {
        "memory_id": memory.id,
        "kind": memory.kind,
        "scope": memory.scope,
        **({"team": memory.team} if memory.team else {}),
        **({"note": note} if note else {}),
        "deduplicated": saved.deduplicated,
        "redacted": saved.redacted,
        "superseded": [other for link_type, other in links if link_type == "supersedes"],
        **({} if saved.deduplicated else _similar(services, memory, project_id)),
        "session": attachment.as_json(),
    }


def _similar(services: Services, memory: Memory, project_id: str | None) -> Json:
    similar = [
        {
            "id": hit.memory.id,
            "kind": hit.memory.kind,
            "age_days": max(int((time.time() - hit.memory.created_at) // DAY), 0),
            "similarity": round(hit.evidence.similarity or hit.evidence.coverage, 3),
            "content": clip(hit.memory.content, 600),
        }
        for hit in services.memories.resembling(memory, visible_from(project_id))
    ]
    hint = f"If this replaces one of them, call link with src {memory.id}, that id as dst, and type supersedes."
    return {"similar_existing": similar, "hint": hint} if similar else {}


def forget(services: Services, caller: Caller, given: arguments.Forget) -> Json:
    attach(services, caller)
    return {"memory_id": given.memory_id, "invalidated": services.memories.forget(given.memory_id, given.reason)}


def restore_memory(services: Services, caller: Caller, given: arguments.OneMemory) -> Json:
    attach(services, caller)
    return {"memory_id": given.memory_id, "restored": services.memories.restore(given.memory_id)}


def close_loop(services: Services, caller: Caller, given: arguments.OneMemory) -> Json:
    session = attach(services, caller).session
    closed = services.memories.close_loop(given.memory_id)
    if closed and session:
        services.store.sessions.record(session, Delivery(CLOSED_LOOP, time.time(), 0))
        services.credit(session, [given.memory_id])
    return {"memory_id": given.memory_id, "closed": closed}
