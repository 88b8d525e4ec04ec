"""The tools that correct and arrange what is remembered."""

from contextlib import nullcontext
from dataclasses import replace

from zm.api import arguments
from zm.api.results import Json, memory_json
from zm.api.scopes import Target, reach_note, resolve_scope, write_target
from zm.api.services import Caller, Services, attach
from zm.base.errors import Conflict, InvalidInput, ZmError
from zm.base.text import one_line
from zm.memory.curation import Amendment
from zm.memory.drafts import Draft, home_of, safe
from zm.memory.kinds import PROJECT_SCOPES
from zm.projects.checkout_paths import paths_in_project
from zm.store.records import EVERYWHERE, Link, Memory


def amend_memory(services: Services, caller: Caller, given: arguments.Amend) -> Json:
    attachment = attach(services, caller)
    old = services.memories.get(given.memory_id)
    paths = None if given.paths is None else paths_in_project(given.paths, caller.folder, attachment.place)
    wanted = Amendment(given.content, given.kind, paths, given.cues, given.pinned)
    checkout = attachment.checkout if old.project_id == attachment.project_id else None
    machine, is_reworded = services.machine, given.content is not None or given.cues is not None
    if machine and old.team and is_reworded and caller.settings.server_url:
        services.directory.team_for(caller, old.project_id, old.team)  # Refuses if the team would not get it.
    # The sender must not find a personal memory's new words before it can know where they were written.
    with services.store.memories.changing() if machine else nullcontext():
        memory = services.curator.amend(old.id, wanted, caller.client, checkout)
        if machine and attachment.project_id and memory.project_id == EVERYWHERE and memory.id != old.id:
            machine.store.replica.note_origin(memory.id, attachment.project_id)
    return {
        "memory_id": memory.id,
        "superseded": old.id if memory.id != old.id else None,
        "memory": memory_json(memory),
    }


def challenge(services: Services, caller: Caller, given: arguments.Challenge) -> Json:
    attach(services, caller)
    reason = f"{given.reason} Evidence: {given.evidence}" if given.evidence else given.reason
    dispute_id, already_pending = services.curator.challenge(given.memory_id, reason)
    return {"dispute_id": dispute_id, "already_pending": already_pending}


def link(services: Services, caller: Caller, given: arguments.MakeLink) -> Json:
    attachment = attach(services, caller)
    are_memories = [name.startswith("mem_") for name in (given.src, given.dst)]
    if all(are_memories):
        source, target, link_type = given.src, given.dst, given.type
        created = services.curator.link(source, target, link_type)
        if link_type != "contradicts":
            services.credit(attachment.session, [target])
    elif any(are_memories):
        raise InvalidInput("Link two memory ids, or two entity names, but not one of each.")
    elif attachment.project_id is None:
        raise InvalidInput("scope_target_required: entities belong to a project, and none is attached.")
    else:
        source, target, link_type = (one_line(safe(text, 200)) for text in (given.src, given.dst, given.type))
        created = services.store.journal.add_link(Link(source, target, link_type, attachment.project_id))
    kind = "memory" if all(are_memories) else "entity"
    return {"kind": kind, "src_id": source, "dst_id": target, "type": link_type, "created": created}


def move_memories(services: Services, caller: Caller, given: arguments.Move) -> Json:
    if given.scope is None and given.project_hint is None:
        raise InvalidInput("scope_target_required: give scope or project_hint.")
    attachment = attach(services, caller, given.project_hint)
    target = write_target(services, caller, given.scope or "project", attachment.project_id)
    moved, failed = [], []
    for memory_id in given.memory_ids:
        try:
            _move(services, caller, memory_id, target)
            moved.append(memory_id)
        except ZmError as error:
            failed.append({"memory_id": memory_id, "error": str(error)})
    return {"scope": target.scope, "moved": moved, "failed": failed}


def share(services: Services, caller: Caller, given: arguments.Share) -> Json:
    attachment = attach(services, caller, given.project_hint, given.thread)
    memory = services.memories.get(given.memory_id)
    target = write_target(services, caller, given.scope, memory.project_id or attachment.project_id)
    if target.scope != "team":
        raise InvalidInput("scope: must be team, or team.<name>. move_memories takes a memory back.")
    _move(services, caller, memory.id, target)
    # The team may have had the same text already.
    shared_id = services.memories.get(memory.id).superseded_by or memory.id
    result = {"memory_id": shared_id, "scope": target.scope, "team": target.team, "shared": True}
    return result | ({"note": note} if (note := reach_note(attachment, target)) else {})


def _move(services: Services, caller: Caller, memory_id: str, target: Target) -> None:
    """A memory that a server may hold goes into a file as a copy: a file comes and goes with each branch."""
    old, machine = services.memories.get(memory_id), services.machine
    if machine and old.team and target.team is None and not old.author:
        _take_back(services, caller, old, target, machine.store.erasing.superseded_by(old.id))
        return
    is_to_file = target.scope == "team" and target.team is None and old.scope != "team" and old.state == "current"
    if not (is_to_file and machine and machine.store.replica.account()):
        services.curator.move(memory_id, *target)
        return
    copy = Draft(old.content, old.client, target.project_id, old.kind, "team", old.session_id, old.paths, cues=old.cues)
    services.memories.remember(replace(copy, supersedes=[old.id], created_at=old.created_at))


def _take_back(services: Services, caller: Caller, memory: Memory, target: Target, earlier_ids: list[str]) -> None:
    """With the user's earlier versions of it, and only where the server will hear of it."""
    for project_id in {memory.project_id, home_of(target.scope, target.project_id)} - {EVERYWHERE}:
        services.directory.team_for(caller, project_id, memory.team)
    for version in filter(None, map(services.store.memories.get, [memory.id, *earlier_ids])):
        if version.team == memory.team and not version.author:
            services.curator.move(version.id, *target)


def promote_rule(services: Services, caller: Caller, given: arguments.PromoteRule) -> Json:
    attachment = attach(services, caller)
    memory = services.memories.get(given.memory_id)
    if services.rules.was_dismissed(memory) and not given.force:
        raise Conflict(f"The user has turned {memory.id} down as a rule. Pass force only if they now ask for it.")
    if memory.author and not given.force:
        raise Conflict(
            f"{memory.id} was written by {memory.author}. Show the user its text, and pass force only if they approve."
        )
    target = resolve_scope(
        services, given.applies_scope or "personal", attachment.project_id or memory.project_id or None
    )
    applies_to = target.project_id if target.scope in PROJECT_SCOPES else EVERYWHERE
    if applies_to is None:
        raise InvalidInput("scope_target_required: no project is attached.")
    rule = services.rules.promote(memory, applies_to, text=given.rule_text, when=given.applies_when)
    return {
        "memory_id": memory.id,
        "rule_text": rule.text,
        "target_layer": "project" if applies_to else "user",
        "applies_scope": applies_to or None,
        "applies_when": rule.applies_when,
        "status": "promoted",
        "delivery_note": "It is in build_context now, and in the briefing and instructions from the next session on.",
    }
