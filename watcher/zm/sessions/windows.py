"""Tracks a session's context windows, so that each is briefed exactly once.

Clients announce one compaction in several ways: an event before it, one after it, and up to two session starts.
"""

from collections.abc import Collection

from zm.sessions.events import Event, Moment, Start
from zm.store.records import Session

_MOST_NOTED = 200
_MOST_LISTENERS = 40
# Stored with sessions, and so never reworded.
_UNHEARD_PROMPT = "briefing owed since a prompt"
_UPDATE_OWED = "update owed since "
_TOLD = "told "
# A client that does not wait for its start hook can get to the first prompt ahead of it.
_LATE_START_SECONDS = 30


def advance(session: Session, event: Event, now: float) -> None:
    session.seen_at = now
    session.ended = event.moment == Moment.END
    is_start = event.moment == Moment.SESSION_START
    if event.ends_window or _was_compacted_unannounced(session, event):
        _open_window(session, after_compaction=True)
    elif event.moment == Moment.AFTER_COMPACTION or (is_start and event.start == Start.COMPACTED):
        if not session.window_is_new:
            _open_window(session, after_compaction=True)
    elif is_start and event.start == Start.NEW and _is_late_start(session, now):
        session.window, session.window_is_new = 1, True
    elif is_start and event.start in (Start.CLEARED, Start.NEW):
        _open_window(session, after_compaction=False)
    elif not is_start:
        session.window_is_new = False
    if event.moment == Moment.PROMPT:
        session.receipt_shown = False


def _was_compacted_unannounced(session: Session, event: Event) -> bool:
    return bool(event.compacted_at and session.briefed_at and event.compacted_at > session.briefed_at)


def _is_late_start(session: Session, now: float) -> bool:
    return session.window == 0 and session.briefed_at is not None and now - session.briefed_at < _LATE_START_SECONDS


def _open_window(session: Session, *, after_compaction: bool) -> None:
    session.window += 1
    session.briefed_at = None
    session.compacted = session.window_is_new = after_compaction


def note_unheard_prompt(session: Session) -> None:
    is_first(session, _UNHEARD_PROMPT)


def is_briefing_overdue(session: Session) -> bool:
    """Whether it should come with a tool's result rather than wait for the next prompt."""
    return session.briefed_at is None and (session.compacted or _UNHEARD_PROMPT in session.noted)


def owe_update(session: Session, since: float) -> None:
    """Notes that a resumed session needs an update, where its client can be told only at a prompt."""
    if session.briefed_at is not None and _owed_update_note(session) is None:
        is_first(session, f"{_UPDATE_OWED}{since}")


def take_owed_update(session: Session) -> float | None:
    """Returns the time from which an update was owed, if any was, and clears the debt."""
    owed = _owed_update_note(session)
    if owed is None:
        return None
    session.noted = [note for note in session.noted if note != owed]
    return float(owed.removeprefix(_UPDATE_OWED))


def _owed_update_note(session: Session) -> str | None:
    return next((note for note in session.noted if note.startswith(_UPDATE_OWED)), None)


def told_to(session: Session, listener: str) -> set[str]:
    """Returns the ids of the memories that `note_told` has noted for this listener."""
    start = f"{_TOLD}{listener}: "
    return {each for note in session.noted if note.startswith(start) for each in note.removeprefix(start).split()}


def note_told(session: Session, listener: str, memory_ids: Collection[str]) -> None:
    """Keeps count where the window's deliveries cannot, as for a subagent. Only the latest listeners are kept."""
    if not memory_ids:
        return
    start = f"{_TOLD}{listener}: "
    note = start + " ".join(sorted(told_to(session, listener).union(memory_ids)))
    others = [each for each in session.noted if each.startswith(_TOLD) and not each.startswith(start)]
    session.noted = [*(each for each in session.noted if not each.startswith(_TOLD)), *others[-_MOST_LISTENERS:], note]


def is_first(session: Session, occasion: str) -> bool:
    """Notes the occasion in the session, and returns whether it is new there."""
    if occasion in session.noted:
        return False
    session.noted = [*session.noted[-_MOST_NOTED:], occasion]
    return True
