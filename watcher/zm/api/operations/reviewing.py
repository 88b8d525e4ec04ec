"""The daemon's side of `zm review` and `zm rules`."""

from zm.api.calls import Call
from zm.api.results import Json, memory_json, rule_json
from zm.base.errors import InvalidInput
from zm.memory.curation import Amendment
from zm.memory.memories import visible_from
from zm.memory.staleness import Staleness
from zm.store.records import EVERYWHERE, Memory


def list_waiting(call: Call) -> Json:
    call.catch_up()
    waiting = call.core.review.waiting(call.place, call.project().id)

    def described(memory: Memory) -> Json:
        rival = call.core.store.memories.get(memory.dispute_with) if memory.dispute_with else None
        return memory_json(memory) | ({"dispute_with_content": rival.content} if rival else {})

    return {name: list(map(described, memories)) for name, memories in waiting._asdict().items()}


def decide(call: Call) -> Json:
    with call.core.repository.writing():
        return _decide(call)


def _decide(call: Call) -> Json:
    curator, action, memory = call.core.curator, call.given["action"], call.memory(call.given["memory_id"])
    checkout = call.place.root if memory.project_id == call.project().id else None
    if action == "reject":
        curator.reject(memory.id)
    else:
        call.core.encoder.wait()
        if action == "edit":
            memory = curator.amend(memory.id, Amendment(content=call.given["text"]), "cli", checkout)
        curator.accept(memory.id, checkout)
    return {"memory_id": memory.id, "state": call.core.memories.get(memory.id).state}


def list_rules(call: Call) -> Json:
    call.catch_up()
    project_id = call.project().id
    rules = call.core.store.memories.rules(visible_from(project_id))
    return {
        "rules": list(map(rule_json, Staleness(call.core.memories, call.place, project_id).judged_rules(rules))),
        "proposed": [
            memory_json(memory) | {"sessions": count}
            for memory, count in call.core.rules.proposed(project_id, call.core.store.journal)
        ],
    }


def change_rule(call: Call) -> Json:
    rules, given, memory = call.core.rules, call.given, call.memory(call.given["memory_id"])
    match given["action"]:
        case "promote":
            applies_to = EVERYWHERE if given["everywhere"] else memory.project_id
            return rule_json(
                rules.promote(memory, applies_to, text=given["text"], when=given["when"], pinned=given["pin"])
            )
        case "pin" | "unpin":
            rules.pin(memory, given["action"] == "pin")
        case "snooze":
            rules.snooze(memory)
        case "dismiss":
            rules.dismiss(memory)
        case "retire":
            rules.retire(memory)
        case other:
            raise InvalidInput(f"{other!r} cannot be done to a rule.")
    return {"id": memory.id, "action": given["action"]}
