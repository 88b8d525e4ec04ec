"""Answers the clients' events: decides what is said at each moment, and records it once it has been delivered."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from zm.base.settings import Settings
from zm.base.text import clip, counted
from zm.base.times import DAY
from zm.briefing import windows
from zm.briefing.briefer import Audience, Briefer
from zm.briefing.cache import BriefingCache
from zm.briefing.events import Event, Moment, Profile, Reply, Start
from zm.briefing.parts import Briefing, project_line
from zm.briefing.receipt import estimate_tokens, receipt_for
from zm.capture.consent import Consent
from zm.memory.ids import new_id
from zm.memory.places import Place, locate
from zm.memory.projects import ProjectRegistry
from zm.memory.redaction import redact
from zm.store.protocol import Store
from zm.store.records import Delivery, Session, SessionKey

_SESSION_LOCKS = 64


@dataclass
class _Answer:
    briefing: Briefing
    for_person: str = ""
    receipt_of: Session | None = None
    opens_window: bool = False


class Conductor:
    def __init__(
        self, store: Store, projects: ProjectRegistry, consent: Consent, briefer: Briefer, cache: BriefingCache
    ) -> None:
        self._store = store
        self._projects = projects
        self._consent = consent
        self._briefer = briefer
        self._cache = cache
        self._locks = [threading.Lock() for _ in range(_SESSION_LOCKS)]

    def handle(self, client: Profile, event: Event, settings: Settings, send: Callable[[Reply], None]) -> None:
        """If `send` raises, nothing is recorded: the briefing stays owed, and the shim spools the event."""
        with self._lock_for(event):
            audience = self._audience(client, event, settings)
            if audience is None or audience.session is None:
                send(Reply())
                return
            session, last_active = audience.session, audience.session.seen_at
            windows.advance(session, event, time.time())
            answer = self._answer(audience, session, event, last_active)
            send(Reply(answer.briefing.text, answer.for_person))
            self._record(audience, session, event, answer)

    def replay(self, client: Profile, event: Event, settings: Settings) -> None:
        """Take note of an event that happened while the daemon was away."""
        with self._lock_for(event):
            audience = self._audience(client, event, settings)
            if audience and audience.session:
                windows.advance(audience.session, event, audience.session.seen_at)
                self._store.sessions.save(audience.session)

    def rehearse(self, client: Profile, event: Event, settings: Settings) -> Reply:
        """A session briefing that leaves no trace, to prove that a hook works."""
        place = locate(event.folder)
        if self._consent.ignore_marker(place):
            return Reply()
        audience = Audience(place, self._projects.find(place), settings, client.can)
        return Reply(self._briefer.session_briefing(audience).text)

    def _lock_for(self, event: Event) -> threading.Lock:
        return self._locks[hash(event.session_id) % _SESSION_LOCKS]

    def _audience(self, client: Profile, event: Event, settings: Settings) -> Audience | None:
        if event.from_subagent:
            return None
        session = self._store.sessions.get(SessionKey(client.name, event.session_id))
        place = locate(event.folder, session.folder if session else None)
        if self._consent.ignore_marker(place):
            self._cache.drop(place)
            return None
        project = self._projects.attach(place)
        if session is None:
            now = time.time()
            session = Session(client.name, event.session_id, project.id, place.root, new_id("thr"), now, now)
        session.project_id, session.folder = project.id, place.root
        return Audience(place, project, settings, client.can, session)

    def _answer(self, audience: Audience, session: Session, event: Event, last_active: float) -> _Answer:
        match event.moment:
            case Moment.SESSION_START:
                return self._at_start(audience, session, event, last_active)
            case Moment.PROMPT if session.briefed_at is None:  # The session start never reached us.
                return self._open_window(audience, session)
            case Moment.PROMPT:
                shown = self._store.sessions.shown_whole(session)
                return _Answer(self._briefer.task_briefing(audience, event.prompt, shown))
            case Moment.BEFORE_COMPACTION if audience.can and audience.can.summariser_hears_hooks:
                return _Answer(self._briefer.anchor(audience))
            case Moment.STOP:
                return _Answer(Briefing(), self._report_saves(session))
        return _Answer(Briefing())

    def _at_start(self, audience: Audience, session: Session, event: Event, last_active: float) -> _Answer:
        if session.briefed_at is None:
            answer = self._open_window(audience, session)
            # A client that compacts as it resumes announces a second start, for this same window.
            session.window_is_new |= event.start == Start.RESUMED
        elif session.window_is_new:
            answer = _Answer(Briefing())
        else:
            answer = _Answer(self._briefer.update(audience, session, last_active))
        if event.start != Start.COMPACTED:
            self._add_last_receipt(answer, session)
        return answer

    def _open_window(self, audience: Audience, session: Session) -> _Answer:
        session.briefed_at = time.time()
        return _Answer(self._briefer.session_briefing(audience, after_compaction=session.compacted), opens_window=True)

    def _add_last_receipt(self, answer: _Answer, session: Session) -> None:
        latest = self._store.sessions.latest(session.project_id, 2)
        last = next((other for other in latest if other.key != session.key), None)
        if last and not last.receipt_shown and (summary := receipt_for(self._store, last.key).summary()):
            answer.for_person = f"zero-memory, last session ({self._briefer.title_of(last.client)}): {summary}."
            answer.receipt_of = last

    def _report_saves(self, session: Session) -> str:
        saved = len(self._store.memories.touched(session=session.key))
        new, session.saves_reported = saved - session.saves_reported, saved
        if new <= 0:
            return ""
        so_far = receipt_for(self._store, session.key).summary()
        return f"zero-memory saved {counted(new, 'memory', 'memories')}. This session: {so_far}."

    def _record(self, audience: Audience, session: Session, event: Event, answer: _Answer) -> None:
        briefing, now = answer.briefing, time.time()
        if event.moment == Moment.STOP and audience.can and not audience.can.transcript_tracks_branch:
            session.branch = self._branch_if_captured(audience.place) or session.branch
        whole, clipped = (tuple(memory.id for memory in shown) for shown in (briefing.whole, briefing.clipped))
        delivery = Delivery(event.moment, now, estimate_tokens(briefing.text), whole, clipped)
        self._store.sessions.save(session, delivery if briefing.text else None)
        if answer.receipt_of:
            self._store.sessions.mark_receipt_shown(answer.receipt_of.key)
        if answer.opens_window and not session.compacted:
            text = briefing.text.replace(audience.project_line, project_line(audience.project, None), 1)
            self._cache.save(audience.place, text, now, audience.settings.brief_cache_ttl_days * DAY)

    def _branch_if_captured(self, place: Place) -> str | None:
        return clip(redact(place.branch), 200) if place.branch and self._consent.verdict(place).capture else None
