"""Recognises the records that Codex has copied into a rollout and stamped with the time of the copy.

It does so when it imports another client's session, and older versions do so for a fork. Only the original says when
and where those turns were said, and whether they have been erased since, so the copies are never captured.
"""

import re
from typing import Any

from zm.base.times import from_iso
from zm.capture.entries import Record

_IMPORTED_TURN = "external-import-turn"
_UUID_7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")
# A fork's history is written in one go. This tells where it ends if its turns have no time of their own.
_COPYING_SECONDS = 1


def is_copied(record: Record, state: dict[str, Any]) -> bool:
    """Every record must pass through here, in order. What it learns is kept in the reader's state."""
    payload = record.get("payload")
    if not isinstance(payload, dict):
        return False
    if record["type"] == "session_meta" and (payload.get("forked_from_id") or state.get("thread")):
        # A fork names its parent, or at least repeats the parent's header.
        is_fork = payload.get("forked_from_id") or payload.get("id") != state["thread"]
        if is_fork and "history_base" not in payload and "forked_at" not in state:
            state["forked_at"] = _time_in(state.get("thread") or payload.get("id")) or from_iso(record.get("timestamp"))
            state["copied_by"] = (from_iso(record.get("timestamp")) or 0) + _COPYING_SECONDS
    elif isinstance(turn := payload.get("turn_id"), str):
        state["is_imported"] = turn.startswith(_IMPORTED_TURN) and payload.get("type") != "task_complete"
        if state.get("forked_at") and (began_at := _time_in(turn) or _end_of_first_second(payload)):
            state["is_older_than_fork"] = began_at < state["forked_at"]
    if state.get("is_imported") or not state.get("forked_at"):
        return bool(state.get("is_imported"))
    return bool(state.get("is_older_than_fork", (from_iso(record.get("timestamp")) or 0) <= state["copied_by"]))


def _time_in(identifier: object) -> float | None:
    """A UUID of version 7 begins with the millisecond in which it was made."""
    found = _UUID_7.match(identifier) if isinstance(identifier, str) else None
    return int(found[1] + found[2], 16) / 1000 if found else None


def _end_of_first_second(payload: dict[str, Any]) -> float | None:
    started_at = payload.get("started_at")
    return started_at + 1 if isinstance(started_at, int) else None
