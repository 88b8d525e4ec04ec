"""Records what a button changed, and takes that back.

The record goes to the viewer's process, and is never stored. So it outlives the daemon, and no erasure has to find it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.dispatch import perform
from zm.api.operation import operation
from zm.api.pages.scope import ViewerScope
from zm.api.results import Json
from zm.base.errors import Conflict
from zm.base.ids import new_id
from zm.memory.drafts import digest_of
from zm.memory.memories import in_state
from zm.memory.rules import quiet_until_note
from zm.store.checkout_view import Changes, all_checkouts, collecting_changes
from zm.store.records import REVERSED, Memory, NewMemory, Rule, View
from zm.store.replication import FIELDS, changed_parts


class Changed(BaseModel):
    id: str
    version: str  # As the button left it.
    former: Json | None  # The fields that it changed. None for a new memory.


class Undo(BaseModel):
    subject: str = ""
    memories: list[Changed] = []
    former_rules: dict[str, Json | None] = {}
    former_notes: dict[str, str] = {}  # As text, since JSON has no infinity. 0 stands for no note.


@contextmanager
def recording(scope: ViewerScope, subject: str) -> Iterator[Undo]:
    """The record is filled when the block ends. It stays without a subject if there is nothing that can be undone."""
    store, undo, changes = scope.core.store, Undo(), Changes()
    notes = {key: store.journal.note(key) for key in (REVERSED + subject, quiet_until_note(subject))}
    with collecting_changes(changes):
        yield undo
    rules = {rule.memory_id for rule in store.memories.rules(View(None))}
    undo.former_rules = {each: _rule_fields(scope.rules.get(each)) for each in rules ^ scope.rules.keys()}
    undo.former_notes = {key: str(old or 0) for key, old in notes.items() if old != store.journal.note(key)}
    for before, after in ((before, scope.stored(memory_id)) for memory_id, before in changes.items()):
        parts = changed_parts(before, after) if before and after else []
        if "place" in parts:  # A teammate may have read it by now.
            return
        if after and (parts or before is None):
            former = {name: getattr(before, name) for part in parts for name in FIELDS[part]} or None
            undo.memories.append(Changed(id=after.id, version=scope.version_of(after.id), former=former))
    if undo.memories or undo.former_rules or undo.former_notes:
        undo.subject = subject or undo.memories[0].id


@operation(in_project=False)
def undo_button(context: Context, request: Undo) -> Json:
    scope = ViewerScope(context)
    memory = scope.fresh_memory(request.subject)
    return perform(scope.context_in(memory.project_id), "take_back", request.model_dump())


@operation(edits_memories=True)
def take_back(context: Context, request: Undo) -> Json:
    scope = ViewerScope(context)
    core, subject = scope.core, request.subject
    with core.store.memories.changing():
        if any(scope.version_of(each.id) != each.version for each in request.memories):
            raise Conflict("This memory has changed since then, so that can no longer be undone.")
        # The new versions go first, since to retire one settles the disputes that the rest get back.
        for each in sorted(request.memories, key=lambda each: each.former is not None):
            restored_id = _take_back(scope, each, request.subject)
            subject = restored_id if each.id == request.subject else subject
    for memory_id, rule in request.former_rules.items():
        if rule:
            core.store.memories.save_rule(Rule(**rule))
        else:
            core.rules.withdraw(core.memories.get(memory_id))
    for key, value in request.former_notes.items():
        if float(value):
            core.store.journal.set_note(key, float(value))
        else:
            core.store.journal.drop_note(key)
    return {"id": subject}


def _take_back(scope: ViewerScope, changed: Changed, subject: str) -> str:
    """Returns the id under which the memory lives on."""
    memories = scope.core.memories
    if changed.former is None:
        state, heir = ("forgotten", None) if changed.id == subject else ("superseded", subject)
        memories.change(changed.id, lambda known: in_state(state, known, "That was undone.", heir))
        return changed.id
    values: dict[str, Any] = {
        name: tuple(old) if isinstance(old, list) else old for name, old in changed.former.items()
    }
    with all_checkouts():
        present = memories.get(changed.id)
    if (present.state, values.get("state")) == ("current", "candidate") and scope.core.store.replica.account():
        return _new_candidate(scope, replace(present, **values))
    memories.change(changed.id, lambda known: replace(known, **values))
    return changed.id


def _new_candidate(scope: ViewerScope, former: Memory) -> str:
    """A server may have the accepted memory by now, and it knows no candidates."""
    scope.core.memories.forget(former.id, "Its acceptance was undone.")
    copy = replace(former, id=new_id("mem"))
    scope.core.store.memories.save([NewMemory(copy, digest_of(copy.content), None)])
    return copy.id


def _rule_fields(rule: Rule | None) -> Json | None:
    return {each.name: getattr(rule, each.name) for each in fields(rule) if each.name != "memory"} if rule else None
