"""Saves and retires memories."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Literal

from pydantic import BaseModel, Field

from zm.api.context import Context
from zm.api.operation import Effect, Needs, tool
from zm.api.requests import Attached, Kind, OneMemory, Text
from zm.api.results import Json
from zm.api.scopes import default_target, reach_note, write_target
from zm.base import clock
from zm.base.errors import Forbidden
from zm.base.text import clip
from zm.base.times import DAY
from zm.memory.drafts import Draft
from zm.memory.lifetime import NO_END, end_named
from zm.memory.memories import visible_from
from zm.memory.sketches import names_something
from zm.memory.succession import present_version, refuse_private_heir
from zm.projects.checkout_paths import paths_in_project
from zm.projects.places import is_default_branch
from zm.sessions.receipt import CLOSED_LOOP, RETIRED
from zm.store.records import Delivery, Memory, View


class LinkTo(BaseModel):
    dst: Text
    type: Literal["supersedes", "relates_to", "contradicts", "derived_from"]


class Remember(Attached):
    content: Text = Field(description="One self-contained statement, with its reason.")
    kind: Kind = "fact"
    scope: Text | None = Field(
        None,
        description="project (default); personal: the user's preferences; core: true in any project; team: shared.",
    )
    paths: list[Text] = Field([], description="Files or globs that it is about.")
    cues: list[Text] = Field(
        [],
        max_length=3,
        description="Always give 3: requests that would need this, as a user types them, in other words than content.",
    )
    before: list[Text] = Field([], description="Show it before these commands run, e.g. git push.")
    until: Text | None = Field(None, description="Its last day, if it is temporary: 2027-03-31.")
    pinned: bool = Field(False, description="Always brief it. Only when the user asks for that.")
    links: list[LinkTo] = Field(
        [], max_length=10, description="supersedes retires dst, the id of the memory this replaces."
    )


@tool(Effect.ADDS, needs=Needs.MODEL)
def remember(context: Context, request: Remember) -> Json:
    """Save what later sessions, in any coding agent, should know: a decision, convention, preference, gotcha or open
    task. Not what the code or git history already says.
    """
    attachment = context.attachment
    target, note = (
        (write_target(context, request.scope, attachment.project_id), None)
        if request.scope
        else default_target(context)
    )
    (scope, project_id, team), note = target, note or reach_note(attachment, target)
    # Fetched first, so that a bad link saves nothing.
    links = [(link.type, context.services.memories.get(link.dst).id) for link in request.links]
    if not context.caller.is_person:
        _refuse_to_replace_rules(context, {other for link_type, other in links if link_type == "supersedes"})
    paths, warning = named_paths(context, request.paths)
    place = attachment.place if project_id == attachment.project_id else None
    draft = Draft(
        content=request.content,
        client=context.caller.client,
        project_id=project_id,
        kind=request.kind,
        scope=scope,
        session_id=attachment.session_id,
        paths=paths,
        checkout=attachment.checkout if project_id == attachment.project_id else None,
        cues=request.cues,
        before=request.before,
        pinned=request.pinned,
        supersedes=[other for link_type, other in links if link_type == "supersedes"],
        team=team,
        until=end_named(request.until) if request.until and request.until.lower() not in NO_END else None,
        branch=place.branch if place and not is_default_branch(place) else None,
    )
    with context.services.store.memories.changing() if links else nullcontext():
        saved = context.services.memories.remember(draft)
        memory = saved.memory
        links = [(link_type, other) for link_type, other in links if other != memory.id]
        for link_type, other in links:
            context.services.curator.link(memory.id, other, link_type)
    context.credit([other for link_type, other in links if link_type != "contradicts"])
    if context.runtime and memory.branch_state == "open":
        context.core.branches.follow(project_id)
    note = " ".join(filter(None, [note, warning]))
    return {
        "memory_id": memory.id,
        "kind": memory.kind,
        "scope": memory.scope,
        **({"team": memory.team} if memory.team else {}),
        **({"note": note} if note else {}),
        "deduplicated": saved.deduplicated,
        "redacted": saved.redacted,
        "superseded": [other for link_type, other in links if link_type == "supersedes"],
        **({} if saved.deduplicated else _similar(context, memory, project_id)),
        "session": attachment.as_json(),
    }


def named_paths(context: Context, given: Sequence[str]) -> tuple[list[str], str]:
    """Returns them in the form in which they are kept, and a warning about any that names nothing."""
    place = context.attachment.place
    paths, missing = paths_in_project(given, context.caller.folder, place), []
    for index, path in enumerate(paths if place else ()):
        root = place.root if place else ""
        if not names_something(path, root):
            (from_top,) = paths_in_project([given[index]], root, place)
            paths[index] = from_top if names_something(from_top, root) else path
            missing += [] if paths[index] != path else [clip(path, 120)]
    return (
        paths,
        f"Warning: no file or folder matches {', '.join(missing[:5])}. Amend it if that is a mistake."
        if missing
        else "",
    )


def note_retired(context: Context, memory_id: str) -> None:
    """So that the session is not told of its own change."""
    if context.runtime and (session := context.attachment.session):
        context.core.store.sessions.record(session, Delivery(RETIRED, clock.now(), 0, reasons={memory_id: ""}))


def _refuse_to_replace_rules(context: Context, replaced_ids: set[str]) -> None:
    """A successor takes over a rule in its own words, and no client asks the user before `remember`."""
    for rule in context.services.store.memories.rules(View(None)) if replaced_ids else ():
        if rule.memory_id in replaced_ids:
            raise Forbidden(
                f"{rule.memory_id} is a standing rule, so nothing was saved. Use manage_memory's amend_memory."
            )


def _similar(context: Context, memory: Memory, project_id: str | None) -> Json:
    similar = [
        {
            "id": hit.memory.id,
            "kind": hit.memory.kind,
            "age_days": max(int((clock.now() - hit.memory.created_at) // DAY), 0),
            "similarity": round(hit.evidence.similarity or hit.evidence.coverage, 3),
            "content": clip(hit.memory.content, 600),
        }
        for hit in context.services.memories.resembling(memory, visible_from(project_id))
    ]
    hint = f"If this replaces one of them, call manage_memory's link: src {memory.id}, dst that id, type supersedes."
    return {"similar_existing": similar, "hint": hint} if similar else {}


class Forget(OneMemory):
    reason: Text | None = None


@tool(Effect.OVERWRITES)
def forget(context: Context, request: Forget) -> Json:
    """Retire a memory that is wrong or no longer holds. restore_memory undoes it."""
    is_invalidated = context.services.memories.forget(request.memory_id, request.reason)
    note_retired(context, request.memory_id)
    return {"memory_id": request.memory_id, "invalidated": is_invalidated}


class Restore(OneMemory):
    in_place_of: Text | None = Field(None, description="The id of a later version, which it then replaces.")


@tool(Effect.OVERWRITES)
def restore_memory(context: Context, request: Restore) -> Json:
    """Bring back a memory that was forgotten, superseded or closed."""
    memories, core = context.services.memories, context.local_core
    with context.services.store.memories.changing():
        if request.in_place_of:
            refuse_private_heir(memories.get(request.in_place_of), memories.get(request.memory_id))
        present = present_version(memories.get(request.memory_id), context.services.store.memories.get)
        is_restored = memories.restore(request.memory_id)
        if request.in_place_of:
            memories.supersede(request.in_place_of, request.memory_id)
    # Another checkout may have kept it current, while this one gets its file back.
    gets_file = core is not None and core.repository.lacks_file(memories.get(request.memory_id))
    rival = {"later_version": present.id} if present and present.id != request.in_place_of else {}
    return {"memory_id": request.memory_id, "restored": is_restored or gets_file, **rival}


@tool(Effect.ADDS)
def close_loop(context: Context, request: OneMemory) -> Json:
    """Mark a task or open question as done."""
    session = context.attachment.session
    closed = context.services.memories.close_loop(request.memory_id)
    if closed and session:
        context.services.store.sessions.record(session, Delivery(CLOSED_LOOP, clock.now(), 0))
        context.credit([request.memory_id])
        note_retired(context, request.memory_id)
    return {"memory_id": request.memory_id, "closed": closed}
