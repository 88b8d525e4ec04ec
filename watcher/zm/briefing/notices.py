"""The lines that are shown to the person, and not to the model."""

import time
from collections.abc import Callable
from typing import NamedTuple

from zm.base.text import counted
from zm.base.times import DAY
from zm.briefing.briefer import Audience
from zm.briefing.receipt import receipt_for, saved_by
from zm.memory.review import Review
from zm.store.protocol import Store
from zm.store.records import Session

_REVIEW_NOTICE_DAYS = 7
_LAST_REVIEW_NOTICE = "last review notice"


class Notice(NamedTuple):
    text: str
    on_shown: Callable[[], None] = lambda: None


class Notices:
    def __init__(self, store: Store, review: Review, title_of: Callable[[str], str]) -> None:
        self._store = store
        self._review = review
        self._title_of = title_of

    def at_start(self, audience: Audience, session: Session) -> list[Notice]:
        return [*self._last_receipt(session), *self._awaiting_review(audience)]

    def at_stop(self, session: Session) -> list[Notice]:
        saved = len(saved_by(self._store, session.key))
        new, session.saves_reported = saved - session.saves_reported, saved
        if new <= 0:
            return []
        so_far = receipt_for(self._store, session.key).summary()
        return [Notice(f"zero-memory saved {counted(new, 'memory', 'memories')}. This session: {so_far}.")]

    def _last_receipt(self, session: Session) -> list[Notice]:
        latest = self._store.sessions.latest(session.project_id, 2)
        last = next((other for other in latest if other.key != session.key), None)
        if last is None or last.receipt_shown or not (summary := receipt_for(self._store, last.key).summary()):
            return []
        text = f"zero-memory, last session ({self._title_of(last.client)}): {summary}."
        return [Notice(text, lambda: self._store.sessions.mark_receipt_shown(last.key))]

    def _awaiting_review(self, audience: Audience) -> list[Notice]:
        now, journal = time.time(), self._store.journal
        if (
            not audience.settings.review_notices
            or now - (journal.note(_LAST_REVIEW_NOTICE) or 0) < _REVIEW_NOTICE_DAYS * DAY
        ):
            return []
        waiting = self._review.waiting(audience.place, audience.project.id, hurried=True)
        parts = [
            counted(len(items), *names)
            for items, names in (
                (waiting.candidates, ["candidate"]),
                (waiting.disputed, ["disputed memory", "disputed memories"]),
                (waiting.stale, ["stale memory", "stale memories"]),
            )
            if items
        ]
        text = f"zero-memory has {', '.join(parts)} for `zm review`."
        return [Notice(text, lambda: journal.set_note(_LAST_REVIEW_NOTICE, now))] if parts else []
