"""The lines that are shown to the person, and not to the model."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from zm.base import clock
from zm.base.text import counted
from zm.base.times import DAY
from zm.briefing.audience import Audience
from zm.memory.review import Review, describe_reversal
from zm.sessions.events import Event, Moment, Start
from zm.sessions.receipt import receipt_for, saved_by
from zm.store.local.store import Store
from zm.store.records import Session

_REVIEW_NOTICE_DAYS = 7
_LOOK_AGAIN_SECONDS = 3600
_LAST_REVIEW_NOTICE = "last review notice"
_LAST_REVERSAL_NOTICE = "last notice of a reversal in"


class Notice(NamedTuple):
    text: str
    on_shown: Callable[[], None] = lambda: None


class Notices:
    def __init__(self, store: Store, review: Review, title_of: Callable[[str], str]) -> None:
        self._store = store
        self._review = review
        self._title_of = title_of
        self._found_nothing: deque[tuple[str, int, float]] = deque(maxlen=20)

    def at(self, event: Event, audience: Audience, session: Session) -> list[Notice]:
        match event.moment:
            case Moment.SESSION_START if event.start != Start.COMPACTED:
                latest = self._store.sessions.latest(session.project_id, 2)
                last = next((other for other in latest if other.key != session.key), None)
                receipt = self._receipt(last, f"last session ({self._title_of(last.client)})") if last else []
                return receipt + self._reversals(audience) + self._awaiting_review(audience)
            case Moment.STOP:
                return self._new_saves(session) + self._reversals(audience)
            case Moment.END:
                return (
                    self._receipt(session, "this session") + self._reversals(audience) + self._awaiting_review(audience)
                )
        return []

    def _new_saves(self, session: Session) -> list[Notice]:
        saved = len(saved_by(self._store, session.key))
        new, session.saves_reported = saved - session.saves_reported, saved
        if new <= 0:
            return []
        so_far = receipt_for(self._store, session.key).summary()
        return [Notice(f"zero-memory saved {counted(new, 'memory', 'memories')}. This session: {so_far}.")]

    def _receipt(self, session: Session, which: str) -> list[Notice]:
        if session.receipt_shown or not (summary := receipt_for(self._store, session.key).summary()):
            return []
        return [
            Notice(f"zero-memory, {which}: {summary}.", lambda: self._store.sessions.mark_receipt_shown(session.key))
        ]

    def _reversals(self, audience: Audience) -> list[Notice]:
        journal, last = self._store.journal, f"{_LAST_REVERSAL_NOTICE} {audience.project.id}"
        new = [each for each in self._review.reversals(audience.project.id) if each.at > (journal.note(last) or 0)]
        if not new:
            return []
        more = f", and so {'was 1 other' if len(new) == 2 else f'were {len(new) - 1} others'}" if len(new) > 1 else ""
        text = f"zero-memory: your {describe_reversal(new[0])}{more}. See `zm review`."
        return [Notice(text, lambda: journal.set_note(last, max(each.at for each in new)))]

    def _awaiting_review(self, audience: Audience) -> list[Notice]:
        now, journal = clock.now(), self._store.journal
        if (
            not audience.settings.review_notices
            or now - (journal.note(_LAST_REVIEW_NOTICE) or 0) < _REVIEW_NOTICE_DAYS * DAY
        ):
            return []
        # Looking takes longer than the briefing, so finding nothing holds for a while, unless a memory changes.
        occasion = audience.place.root, self._store.memories.version, now // _LOOK_AGAIN_SECONDS
        if occasion in self._found_nothing:
            return []
        waiting = self._review.waiting(audience.place, audience.project.id, hurried=True)
        parts = [
            counted(len(items), *names)
            for items, names in (
                (waiting.candidates, ["candidate"]),
                (waiting.disputed, ["disputed memory", "disputed memories"]),
                (waiting.stale, ["stale memory", "stale memories"]),
                (waiting.abandoned, ["memory of a deleted branch", "memories of deleted branches"]),
                (waiting.dormant, ["old task"]),
            )
            if items
        ]
        if not parts:
            self._found_nothing.append(occasion)
            return []
        text = f"zero-memory has {', '.join(parts)} for `zm review`."
        return [Notice(text, lambda: journal.set_note(_LAST_REVIEW_NOTICE, now))]
