"""What awaits a person's decision, and that decision."""

from dataclasses import replace
from typing import Literal

from zm.api.context import Context
from zm.api.history.evidence import with_evidence
from zm.api.operation import Needs, operation
from zm.api.requests import Kind, NoArguments, OneMemory
from zm.api.results import Json, memory_json
from zm.memory.curation import Amendment
from zm.memory.drafts import was_redacted
from zm.store.records import Memory


@operation(needs=Needs.TURNS)
def list_for_review(context: Context, request: NoArguments) -> Json:
    waiting = context.core.review.waiting(context.place, context.project.id)

    def described(memory: Memory) -> Json:
        other_id = memory.dispute_with or memory.superseded_by
        rival = context.core.store.memories.get(other_id) if other_id else None
        if rival and memory.superseded_by:
            return memory_json(memory) | {"replaced_by": memory_json(rival)}
        return with_evidence(context.core.store, memory) | ({"dispute_with_content": rival.content} if rival else {})

    return {name: list(map(described, memories)) for name, memories in waiting._asdict().items()}


class Decide(OneMemory):
    action: Literal["accept", "edit", "reject", "reopen"]
    text: str | None = None  # With `kind`, what an edit makes of it before it is accepted.
    kind: Kind | None = None


@operation(needs=Needs.MODEL, edits_memories=True)
def decide(context: Context, request: Decide) -> Json:
    core, memory = context.core, context.core.memories.get(request.memory_id)
    checkout, rival_id = context.attachment.checkout_of(memory), memory.dispute_with
    if request.action != "reopen" and core.review.acknowledge(memory.id):
        memory = _after_reversal(context, memory, request)
    elif request.action == "reject":
        core.curator.reject(memory.id)
    elif request.action == "reopen":
        core.memories.change(memory.id, lambda known: replace(known, state="candidate"))
    else:
        if request.action == "edit":
            wanted = Amendment(request.text, request.kind)
            memory = core.curator.amend(memory.id, wanted, context.caller.client, checkout)
        core.curator.accept(memory.id, checkout)
    is_rivalled = request.action != "reject" and rival_id and core.store.memories.holding_among([rival_id])
    return {
        "memory_id": memory.id,
        "state": core.memories.get(memory.id).state,
        **({"redacted": True} if was_redacted(request.text, memory) else {}),
        **({"rival": rival_id} if is_rivalled else {}),
    }


def _after_reversal(context: Context, memory: Memory, request: Decide) -> Memory:
    """As everywhere in review, to accept is to say that the memory holds. The team then has a dispute to settle."""
    core = context.core
    if request.action != "reject":
        core.memories.restore(memory.id)
        if (heir := core.store.memories.get(memory.superseded_by or "")) and heir.state == "current":
            core.curator.link(memory.id, heir.id, "contradicts")
    wanted = Amendment(request.text, request.kind)
    return core.curator.amend(memory.id, wanted, context.caller.client, None) if request.action == "edit" else memory
