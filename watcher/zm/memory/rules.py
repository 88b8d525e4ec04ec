"""Standing rules: memories that the agent is given as instructions in every session, and how they are proposed."""

import math
from collections.abc import Callable
from dataclasses import replace

from zm.base import clock
from zm.base.errors import Conflict, InvalidInput, NotFound
from zm.base.times import DAY
from zm.memory.drafts import MAX_RULE_CHARACTERS, safe
from zm.memory.memories import homes_seen_from
from zm.store.checkout_view import is_in_sight
from zm.store.local.journal import UsageJournal
from zm.store.protocol import MemoryStore
from zm.store.records import Memory, Rule, View

SNOOZE_DAYS = 14

_PROPOSED_KINDS = ("convention", "preference", "gotcha")
_PROPOSED_AFTER_SESSIONS = 3
_PROPOSED_WITHIN_DAYS = 30


def rule_from(memory: Memory, project_id: str, text: str | None, when: str | None, pinned: bool) -> Rule:
    wording = safe(text or "", MAX_RULE_CHARACTERS + 1) or memory.content
    if len(wording) > MAX_RULE_CHARACTERS:
        raise InvalidInput(f"A rule is limited to {MAX_RULE_CHARACTERS:,} characters. Give it a shorter text.")
    return Rule(memory.id, project_id, wording, pinned, clock.now(), when and safe(when, 400), memory)


class Rules:
    def __init__(self, store: MemoryStore, on_changed: Callable[[str], None]) -> None:
        self._store = store
        self._on_changed = on_changed

    def promote(
        self, memory: Memory, project_id: str, *, text: str | None = None, when: str | None = None, pinned: bool = False
    ) -> Rule:
        if memory.state != "current":
            raise Conflict(f"{memory.id} is {memory.state}, so it cannot be a rule.")
        rule = rule_from(memory, project_id, text, when, pinned)
        self._store.memories.save_rule(rule)
        self._on_changed(memory.id)
        return rule

    def pin(self, memory: Memory, pinned: bool) -> None:
        self._store.memories.save_rule(replace(self._rule_of(memory), pinned=pinned))

    def withdraw(self, memory: Memory) -> None:
        """Removes the rule. Unlike a retired one, it may be proposed again."""
        self._store.memories.remove_rule(memory.id)
        self._on_changed(memory.id)

    def retire(self, memory: Memory) -> None:
        self._rule_of(memory)  # Refuses a memory that is no rule.
        self.withdraw(memory)
        self.dismiss(memory)

    def snooze(self, memory: Memory) -> None:
        self._store.journal.set_note(quiet_until_note(memory.id), clock.now() + SNOOZE_DAYS * DAY)

    def dismiss(self, memory: Memory) -> None:
        self._store.journal.set_note(quiet_until_note(memory.id), math.inf)

    def was_dismissed(self, memory: Memory) -> bool:
        return self._store.journal.note(quiet_until_note(memory.id)) == math.inf

    def proposed(self, project_id: str, usage: UsageJournal) -> list[tuple[Memory, int]]:
        """Returns the memories that keep being used, each with the number of sessions."""
        now, proposals = clock.now(), []
        in_force = {rule.memory_id for rule in self._store.memories.rules(View(None))}
        for memory_id, sessions in usage.sessions_using(now - _PROPOSED_WITHIN_DAYS * DAY).items():
            if sessions < _PROPOSED_AFTER_SESSIONS or memory_id in in_force:
                continue
            memory = self._store.memories.get(memory_id)
            if (
                memory
                and _could_be_rule(memory, project_id)
                and (self._store.journal.note(quiet_until_note(memory_id)) or 0) < now
            ):
                proposals.append((memory, sessions))
        return proposals

    def _rule_of(self, memory: Memory) -> Rule:
        for rule in self._store.memories.rules(View(None)):
            if rule.memory_id == memory.id:
                return rule
        raise NotFound(f"{memory.id} is not a standing rule. `zm rules` lists them.")


def _could_be_rule(memory: Memory, project_id: str) -> bool:
    is_settled = memory.state == "current" and not memory.dispute_id and is_in_sight(memory)
    return is_settled and memory.kind in _PROPOSED_KINDS and memory.project_id in homes_seen_from(project_id)


def quiet_until_note(memory_id: str) -> str:
    return f"no rule proposal for {memory_id} until"
