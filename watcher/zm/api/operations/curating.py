"""Corrects and arranges what is remembered."""

from contextlib import nullcontext
from dataclasses import replace

from pydantic import BaseModel, Field

from zm.api.context import Context
from zm.api.operation import Effect, Needs, tool
from zm.api.operations.saving import named_paths, note_retired
from zm.api.requests import Attached, Kind, OneMemory, Text
from zm.api.results import Json, memory_json
from zm.api.scopes import Target, reach_note, write_target
from zm.base.errors import InvalidInput, ZmError
from zm.base.text import one_line
from zm.memory.curation import Amendment
from zm.memory.drafts import Draft, home_of, safe, was_redacted
from zm.memory.lifetime import NO_END, end_named
from zm.store.records import EVERYWHERE, Link, Memory


class Amend(OneMemory):
    content: Text | None = None
    kind: Kind | None = None
    paths: list[Text] | None = None
    cues: list[Text] | None = Field(None, max_length=3)
    before: list[Text] | None = None
    pinned: bool | None = None
    until: str | None = Field(None, description="A date, or never.")


@tool(Effect.OVERWRITES, needs=Needs.MODEL)
def amend_memory(context: Context, request: Amend) -> Json:
    """Correct a memory. New content gets a new id, and supersedes the old."""
    attachment = context.attachment
    old = context.services.memories.get(request.memory_id)
    paths, warning = (None, "") if request.paths is None else named_paths(context, request.paths)
    until = (
        None if request.until is None else 0 if request.until.strip().lower() in NO_END else end_named(request.until)
    )
    wanted = Amendment(request.content, request.kind, paths, request.cues, request.pinned, request.before, until)
    core, is_reworded = context.local_core, request.content is not None or request.cues is not None
    if core and old.team and is_reworded and context.caller.settings.server_url:
        context.services.directory.team_for(
            context.caller, old.project_id, old.team
        )  # Refuses if the team would not get it.
    # The sender must not find a personal memory's new words before it can know where they were written.
    with context.services.store.memories.changing() if core else nullcontext():
        memory = context.services.curator.amend(old.id, wanted, context.caller.client, attachment.checkout_of(old))
        if core and attachment.project_id and memory.project_id == EVERYWHERE and memory.id != old.id:
            core.store.replica.note_origin(memory.id, attachment.project_id)
    if memory.id != old.id:
        note_retired(context, old.id)
    return {
        **({"note": warning} if warning else {}),
        "memory_id": memory.id,
        "superseded": old.id if memory.id != old.id else None,
        "memory": memory_json(memory),
        **({"redacted": True} if was_redacted(request.content, memory) else {}),
    }


class Challenge(OneMemory):
    reason: Text
    evidence: Text | None = None


@tool(Effect.ADDS)
def challenge(context: Context, request: Challenge) -> Json:
    """Dispute a memory that seems wrong, when you are not sure enough to forget it. The user reviews it."""
    reason = f"{request.reason} Evidence: {request.evidence}" if request.evidence else request.reason
    dispute_id, already_pending = context.services.curator.challenge(request.memory_id, reason)
    return {"dispute_id": dispute_id, "already_pending": already_pending}


class MakeLink(BaseModel):
    src: Text
    dst: Text
    type: Text = Field(description="For memories: supersedes, contradicts, relates_to or derived_from.")


@tool(Effect.OVERWRITES)
def link(context: Context, request: MakeLink) -> Json:
    """Link two memory ids, or two entity names."""
    attachment = context.attachment
    are_memories = [name.startswith("mem_") for name in (request.src, request.dst)]
    if all(are_memories):
        source, target, link_type = request.src, request.dst, request.type
        created = context.services.curator.link(source, target, link_type)
        if link_type != "contradicts":
            context.credit([target])
    elif any(are_memories):
        raise InvalidInput("Link two memory ids, or two entity names, but not one of each.")
    elif attachment.project_id is None:
        raise InvalidInput("scope_target_required: entities belong to a project, and none is attached.")
    else:
        source, target, link_type = (one_line(safe(text, 200)) for text in (request.src, request.dst, request.type))
        created = context.services.store.journal.add_link(Link(source, target, link_type, attachment.project_id))
    kind = "memory" if all(are_memories) else "entity"
    return {"kind": kind, "src_id": source, "dst_id": target, "type": link_type, "created": created}


class Move(BaseModel):
    memory_ids: list[Text] = Field(min_length=1, max_length=200)
    scope: Text | None = None
    project_hint: Text | None = None


@tool(Effect.PUBLISHES)
def move_memories(context: Context, request: Move) -> Json:
    """Move memories to another scope or project."""
    if request.scope is None and request.project_hint is None:
        raise InvalidInput("scope_target_required: give scope or project_hint.")
    attachment = context.attachment
    target = write_target(context, request.scope or "project", attachment.project_id)
    moved, failed = [], []
    for memory_id in request.memory_ids:
        try:
            _move(context, memory_id, target)
            moved.append(memory_id)
        except ZmError as error:
            failed.append({"memory_id": memory_id, "error": str(error)})
    return {"scope": target.scope, "moved": moved, "failed": failed}


class Share(OneMemory, Attached):
    scope: Text = Field("team", description="team.<name> for a user who is in several teams.")


@tool(Effect.PUBLISHES)
def share(context: Context, request: Share) -> Json:
    """Move a memory to the team scope, where teammates get it too. Only when the user asks for that."""
    attachment = context.attachment
    memory = context.services.memories.get(request.memory_id)
    target = write_target(context, request.scope, memory.project_id or attachment.project_id)
    if target.scope != "team":
        raise InvalidInput("scope: must be team, or team.<name>. move_memories takes a memory back.")
    _move(context, memory.id, target)
    # The team may have had the same text already.
    shared_id = context.services.memories.get(memory.id).superseded_by or memory.id
    result = {"memory_id": shared_id, "scope": target.scope, "team": target.team, "shared": True}
    return result | ({"note": note} if (note := reach_note(attachment, target)) else {})


def _move(context: Context, memory_id: str, target: Target) -> None:
    """A memory that a server may hold goes into a file as a copy: a file comes and goes with each branch."""
    old, core = context.services.memories.get(memory_id), context.local_core
    if core and old.team and target.team is None and not old.author:
        _take_back(context, old, target, core.store.erasing.superseded_by(old.id))
        return
    is_to_file = target.scope == "team" and target.team is None and old.scope != "team" and old.state == "current"
    if not (is_to_file and core and core.store.replica.account()):
        context.services.curator.move(memory_id, *target)
        return
    copy = Draft(old.content, old.client, target.project_id, old.kind, "team", old.session_id, old.paths, cues=old.cues)
    context.services.memories.remember(
        replace(copy, before=old.before, until=old.until, supersedes=[old.id], created_at=old.created_at)
    )


def _take_back(context: Context, memory: Memory, target: Target, earlier_ids: list[str]) -> None:
    """Takes a memory and the user's earlier versions of it from the team, but only if the server will hear of it."""
    for project_id in {memory.project_id, home_of(target.scope, target.project_id)} - {EVERYWHERE}:
        context.services.directory.team_for(context.caller, project_id, memory.team)
    for version in filter(None, map(context.services.store.memories.get, [memory.id, *earlier_ids])):
        if version.team == memory.team and not version.author:
            context.services.curator.move(version.id, *target)
