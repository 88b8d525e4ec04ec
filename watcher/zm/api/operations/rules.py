"""Standing rules: memories that every session is given as instructions."""

from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from zm.api.context import Context
from zm.api.operation import Effect, Needs, operation, tool
from zm.api.requests import NoArguments, OneMemory, Text
from zm.api.results import Json, memory_json, rule_json
from zm.api.scopes import resolve_scope
from zm.base.errors import Conflict, InvalidInput
from zm.memory.kinds import PROJECT_SCOPES
from zm.memory.memories import visible_from
from zm.memory.staleness import Staleness
from zm.store.records import EVERYWHERE, Memory


@operation(needs=Needs.TURNS)
def list_rules(context: Context, request: NoArguments) -> Json:
    core, project_id = context.core, context.project.id
    rules = core.store.memories.rules(visible_from(project_id))
    return {
        "rules": list(map(rule_json, Staleness(core.memories, context.place, project_id).judged_rules(rules))),
        "proposed": [
            memory_json(memory) | {"sessions": count}
            for memory, count in core.rules.proposed(project_id, core.store.journal)
        ],
    }


class PromoteRule(OneMemory):
    applies_scope: Text | None = Field(None, description="project: only this one. Absent: every project.")
    rule_text: Text | None = Field(None, max_length=2000)
    applies_when: Text | None = Field(None, max_length=400)
    force: bool = False
    pinned: SkipJsonSchema[bool] = False  # Only a person can ask for it.


@tool(Effect.OVERWRITES)
def promote_rule(context: Context, request: PromoteRule) -> Json:
    """Make a memory a standing rule, given to every session as an instruction. Only when the user asks for that."""
    memory, is_person = context.services.memories.get(request.memory_id), context.caller.is_person
    if not (is_person or request.force):
        _refuse_without_approval(context, memory)
    if is_person and request.applies_scope is None:
        applies_to: str | None = memory.project_id
    else:
        project_id = context.attachment.project_id or memory.project_id or None
        target = resolve_scope(context, request.applies_scope or "personal", project_id)
        applies_to = target.project_id if target.scope in PROJECT_SCOPES else EVERYWHERE
    if applies_to is None:
        raise InvalidInput("scope_target_required: no project is attached.")
    rule = context.services.rules.promote(
        memory, applies_to, text=request.rule_text, when=request.applies_when, pinned=request.pinned and is_person
    )
    if is_person:
        return rule_json(rule)
    return {
        "memory_id": memory.id,
        "rule_text": rule.text,
        "target_layer": "project" if applies_to else "user",
        "applies_scope": applies_to or None,
        "applies_when": rule.applies_when,
        "status": "promoted",
        "delivery_note": "It is in build_context now, and in the briefing and instructions from the next session on.",
    }


class ChangeRule(OneMemory):
    action: Literal["pin", "unpin", "snooze", "dismiss", "retire", "withdraw"]


@operation()
def change_rule(context: Context, request: ChangeRule) -> Json:
    rules, memory = context.core.rules, context.core.memories.get(request.memory_id)
    match request.action:
        case "pin" | "unpin":
            rules.pin(memory, request.action == "pin")
        case "snooze":
            rules.snooze(memory)
        case "dismiss":
            rules.dismiss(memory)
        case "retire":
            rules.retire(memory)
        case "withdraw":
            rules.withdraw(memory)
    return {"id": memory.id, "action": request.action}


def _refuse_without_approval(context: Context, memory: Memory) -> None:
    if context.services.rules.was_dismissed(memory):
        raise Conflict(f"The user has turned {memory.id} down as a rule. Pass force only if they now ask for it.")
    if memory.author:
        raise Conflict(
            f"{memory.id} was written by {memory.author}. Show the user its text, and pass force only if they approve."
        )
