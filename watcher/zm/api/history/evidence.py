"""The words that a memory was learned from."""

from collections.abc import Collection

from zm.api.results import Json, memory_json
from zm.base.text import clip, one_line
from zm.base.times import to_local_iso
from zm.store.local.store import Store
from zm.store.records import Memory, Turn, Work, origin_of, turn_that_taught

_MOST = 10
_QUOTE_CHARACTERS = 400


def with_evidence(store: Store, memory: Memory) -> Json:
    """Returns the memory as JSON, and for a learned one the turns in which it was said, the latest first."""
    said = said_in(store, memory) if origin_of(memory) != "imported" else []
    return memory_json(memory) | ({"said": said} if said else {})


def said_in(store: Store, memory: Memory, with_turn_before_in: Collection[str] | None = None) -> list[Json]:
    """Given some projects, it keeps to their turns, and adds what the agent had said just before each."""
    spans = {each.turn_key: slice(each.start, each.end) for each in store.lessons.sayings_of(memory.id)[::-1][:_MOST]}
    if not spans and (key := turn_that_taught(memory)):
        spans[key] = slice(None)
    turns = store.lessons.turns(spans) if spans else {}
    return [
        {
            "session_id": turn.session_id,
            "short_id": store.history.short_id(turn.session_id),
            "turn": store.history.place_of(turn),
            "timestamp": to_local_iso(turn.at),
            "quote": clip(one_line(turn.text[span][: 2 * _QUOTE_CHARACTERS]), _QUOTE_CHARACTERS),
            **({} if with_turn_before_in is None else {"turn_before": _end_of_answer_before(store, turn)}),
        }
        for key, span in spans.items()
        if (turn := turns.get(key)) and (with_turn_before_in is None or turn.project_id in with_turn_before_in)
    ]


def _end_of_answer_before(store: Store, turn: Turn) -> str:
    work = Work(turn.client, turn.session_id, turn.project_id, None, turn.at)
    answer = store.conversations.turn_before(work, "assistant", turn.position)
    text = one_line(answer.text) if answer else ""
    return text if len(text) <= _QUOTE_CHARACTERS else f"…{text[-_QUOTE_CHARACTERS:]}"
