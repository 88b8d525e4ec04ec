"""What memory did for a session. It counts only what was observed."""

from dataclasses import dataclass

from zm.base.text import counted
from zm.memory.kinds import LOOP_KINDS
from zm.store.protocol import Store
from zm.store.records import SessionKey


@dataclass(frozen=True)
class Receipt:
    briefed: int = 0
    used: int | None = None  # None where there is no evidence either way.
    saved: int = 0
    loops_opened: int = 0
    turns_captured: int = 0
    tokens_injected: int = 0

    def summary(self) -> str:
        """Empty if all that happened was the project line."""
        parts = [
            f"{counted(self.briefed, 'memory', 'memories')} briefed" if self.briefed else "",
            f"{self.saved:,} saved" if self.saved else "",
            f"{counted(self.turns_captured, 'turn')} captured" if self.turns_captured else "",
        ]
        return ", ".join(filter(None, parts))


def estimate_tokens(text: str) -> int:
    return -(-len(text.encode()) // 4)


def receipt_for(store: Store, session: SessionKey) -> Receipt:
    briefed, tokens = store.sessions.delivered(session)
    saved = store.memories.touched(session=session)
    return Receipt(
        briefed=briefed,
        saved=len(saved),
        loops_opened=sum(memory.kind in LOOP_KINDS for memory in saved),
        turns_captured=store.conversations.count_turns(session),
        tokens_injected=tokens,
    )
