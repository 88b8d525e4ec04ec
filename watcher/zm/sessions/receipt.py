"""What memory did for a session. It counts only what was observed."""

from collections.abc import Sequence
from dataclasses import dataclass

from zm.base.text import counted
from zm.memory.kinds import LOOP_KINDS
from zm.store.local.store import Store
from zm.store.protocol import MemoryStore
from zm.store.records import Memory, SessionKey, Usage

BY_TOOL = "tool"  # The kind of a delivery that the agent asked for.
CLOSED_LOOP = "closed-loop"  # The kind of an empty delivery that notes who closed one.
RETIRED = "retired"  # The kind of one whose reasons name a memory that the session has itself retired.
TOOL_RESULT = "tool-result"  # The kind of one that counts the tokens of a tool's result.


@dataclass(frozen=True)
class Receipt:
    briefed: int = 0
    recalled: int = 0
    used: int | None = None  # None where there is no evidence either way.
    chance_rate: float | None = None  # The share of memories that it was not shown which pass the same test.
    saved: int = 0
    loops_opened: int = 0
    loops_closed: int = 0
    turns_captured: int = 0
    tokens_injected: int = 0  # All that a request has grown by, of which the next two are parts.
    tokens_of_tool_list: int = 0  # With the server's instructions and the rule.
    tokens_of_tool_results: int = 0

    def summary(self) -> str:
        """The summary is empty if the session got nothing but the project line."""
        parts = [
            (self.briefed, f"{counted(self.briefed, 'memory', 'memories')} briefed"),
            (self.used, f"{self.used} used"),
            (self.saved, f"{self.saved:,} saved"),
            (self.loops_opened, f"{counted(self.loops_opened, 'loop')} opened"),
            (self.loops_closed, f"{counted(self.loops_closed, 'loop')} closed"),
            (self.turns_captured, f"{counted(self.turns_captured, 'turn')} captured"),
        ]
        return ", ".join(text for count, text in parts if count)


def estimate_tokens(text: str) -> int:
    return -(-len(text.encode()) // 4)


def saved_by(store: MemoryStore, session: SessionKey) -> list[Memory]:
    return [each for each in store.memories.touched(session=session) if each.state not in ("candidate", "rejected")]


def receipt_for(store: Store, session: SessionKey) -> Receipt:
    return receipt_from(store, session, store.journal.usage(session))


def receipt_from(store: MemoryStore, session: SessionKey, usage: Sequence[Usage]) -> Receipt:
    deliveries, saved = store.sessions.deliveries(session), saved_by(store, session)
    by_hook = [each for each in deliveries if each.kind not in (BY_TOOL, CLOSED_LOOP, RETIRED, TOOL_RESULT)]
    shown, controls = [each.used for each in usage if each.shown], [each.used for each in usage if not each.shown]
    return Receipt(
        briefed=len({memory_id for each in by_hook for memory_id in each.whole_ids + each.clipped_ids}),
        recalled=len({memory_id for each in deliveries if each.kind == BY_TOOL for memory_id in each.clipped_ids}),
        used=sum(shown) if shown else None,
        chance_rate=round(sum(controls) / len(controls), 3) if controls else None,
        saved=len(saved),
        loops_opened=sum(memory.kind in LOOP_KINDS for memory in saved),
        loops_closed=sum(each.kind == CLOSED_LOOP for each in deliveries),
        turns_captured=store.conversations.count_turns(session),
        tokens_injected=sum(each.tokens for each in deliveries),
        tokens_of_tool_results=sum(each.tokens for each in deliveries if each.kind == TOOL_RESULT),
    )
