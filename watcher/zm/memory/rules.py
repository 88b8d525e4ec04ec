"""Standing rules: memories that the agent is given as instructions, in every session."""

import time

from zm.base.errors import Conflict, InvalidInput
from zm.base.text import storable
from zm.memory.redaction import redact
from zm.store.protocol import Memories
from zm.store.records import Memory, Rule

MAX_RULE_CHARACTERS = 2000


def promote(stored: Memories, memory: Memory, *, text: str | None = None, pinned: bool = False) -> Rule:
    """The rule applies where the memory does."""
    if memory.state != "current":
        raise Conflict(f"{memory.id} is {memory.state}. Restore it first.")
    wording = redact(storable(text or "")).strip() or memory.content
    if len(wording) > MAX_RULE_CHARACTERS:
        raise InvalidInput(f"A rule is limited to {MAX_RULE_CHARACTERS:,} characters. Give it a shorter text.")
    rule = Rule(memory.id, memory.project_id, wording, pinned, time.time())
    stored.save_rule(rule)
    return rule
