"""Makes memories of what a person explicitly asked to have remembered, and candidates of their corrections."""

import threading
from contextlib import suppress

from zm.base.errors import InvalidInput
from zm.capture.statements import is_correction, statements_in
from zm.memory.drafts import Draft, memory_from
from zm.memory.memories import MemoryService
from zm.store.protocol import Store
from zm.store.records import Memory, Turn

_PROGRESS = "prompts learned from, up to row"
_BATCH = 200


class Learner:
    """Works from stored turns, so all that it sees has consent, and a crash loses nothing."""

    def __init__(self, store: Store, memories: MemoryService) -> None:
        self._store = store
        self._memories = memories
        self._lock = threading.Lock()

    def catch_up(self) -> list[Memory]:
        learned = []
        with self._lock:
            while prompts := self._store.activity.prompts_after(int(self._store.journal.note(_PROGRESS) or 0), _BATCH):
                found = [memory for _, turn, follows_answer in prompts for memory in _memories_in(turn, follows_answer)]
                learned += self._memories.take_in(found)
                self._store.journal.set_note(_PROGRESS, prompts[-1][0])
        return learned


def source_of(turn: Turn) -> str:
    return f"turn {turn.key}"


def _memories_in(turn: Turn, follows_answer: bool) -> list[Memory]:
    found = [(statement.content, statement.kind, False) for statement in statements_in(turn.text)]
    if follows_answer and is_correction(turn.text):
        found.append((turn.text, "convention", True))
    memories = []
    for content, kind, is_candidate in found:
        draft = Draft(
            content,
            turn.client,
            turn.project_id,
            kind,
            session_id=turn.session_id,
            source=source_of(turn),
            created_at=turn.at,
            is_candidate=is_candidate,
        )
        with suppress(InvalidInput):
            memories.append(memory_from(draft))
    return memories
