"""Answers the clients' events: decides what is said at each moment, and records it once it has been delivered."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from zm.base import clock
from zm.base.ids import new_id
from zm.base.redaction import redact
from zm.base.settings import Settings
from zm.base.text import clip
from zm.base.times import DAY
from zm.briefing.audience import Audience
from zm.briefing.briefer import Briefer
from zm.briefing.cache import BriefingCache
from zm.briefing.corrections import Corrections
from zm.briefing.notices import Notice, Notices
from zm.briefing.parts import Briefing, project_line
from zm.briefing.reminders import Reminders
from zm.briefing.tool_notes import ToolNotes
from zm.consent.decisions import Consent
from zm.projects.places import Place, locate
from zm.projects.registry import ProjectRegistry
from zm.sessions import windows
from zm.sessions.events import Event, Moment, Profile, Reply, Start
from zm.sessions.receipt import estimate_tokens
from zm.store.local.store import Store
from zm.store.records import Delivery, Session, SessionKey

_SESSION_LOCKS = 64
_SUBAGENT_MOMENTS = (Moment.SUBAGENT_START, Moment.BEFORE_TOOL, Moment.AFTER_TOOL, Moment.TOOL_FAILED)


@dataclass
class _Answer:
    briefing: Briefing = field(default_factory=Briefing)
    notices: list[Notice] = field(default_factory=list)
    opens_window: bool = False
    refuses: bool = False


@dataclass
class HookResponder:
    _store: Store
    _projects: ProjectRegistry
    _consent: Consent
    _briefer: Briefer
    _tool_notes: ToolNotes
    _reminders: Reminders
    _notices: Notices
    _cache: BriefingCache

    def __post_init__(self) -> None:
        self._corrections = Corrections(self._store)
        self._locks = [threading.Lock() for _ in range(_SESSION_LOCKS)]

    def handle(self, client: Profile, event: Event, settings: Settings, send: Callable[[Reply], None]) -> None:
        """If `send` raises, nothing is recorded: the briefing stays owed, and the shim spools the event."""
        with self._lock_for(event):
            audience = self._audience(client, event, settings)
            if audience is None or audience.session is None:
                send(Reply())
                return
            session, last_active = audience.session, audience.session.seen_at
            windows.advance(session, event, clock.now())
            answer = self._answer(audience, session, event, last_active)
            if event.moment in client.can.shows_receipt_at:
                answer.notices = self._notices.at(event, audience, session)
            sent_at = clock.now()  # Before the agent can have answered.
            text, for_person = answer.briefing.text, " ".join(notice.text for notice in answer.notices)
            send(Reply(refusal=text) if answer.refuses else Reply(text, for_person))
            self._record(audience, session, event, answer, sent_at)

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
        if event.from_subagent and event.moment not in _SUBAGENT_MOMENTS:
            return None
        session = self._store.sessions.get(SessionKey(client.name, event.session_id))
        place = locate(event.folder, session.folder if session else None)
        if self._consent.ignore_marker(place, is_urgent=True):
            self._cache.drop(place)
            return None
        project = self._projects.attach(place)
        if session is None:
            now = clock.now()
            session = Session(client.name, event.session_id, project.id, place.root, new_id("thr"), now, now)
        session.project_id, session.folder = project.id, place.root
        if not set(event.other_folders) <= set(session.other_folders):
            # Saved at once, since a refusal in any of them keeps the transcript out.
            session.other_folders = list(dict.fromkeys([*session.other_folders, *event.other_folders]))
            self._store.sessions.save(session)
        if any(self._consent.ignore_marker(locate(folder), is_urgent=True) for folder in event.other_folders):
            self._cache.drop(place)
            return None
        return Audience(place, project, settings, client.can, session)

    def _answer(self, audience: Audience, session: Session, event: Event, last_active: float) -> _Answer:
        briefed_at = audience.can.briefed_at
        subagent = f"subagent {event.subagent_id[:80]}"
        caller = subagent if event.from_subagent else None
        match event.moment:
            case _ if briefed_at is None:
                pass
            case Moment.SESSION_START if briefed_at == Moment.PROMPT:
                windows.owe_update(session, since=last_active)
            case Moment.SESSION_START:
                return self._at_start(audience, session, event, last_active)
            case Moment.PROMPT:
                return self._at_prompt(audience, session, event)
            case Moment.BEFORE_TOOL if event.tool:
                return _Answer(self._tool_notes.before(audience, session, event.tool, caller), refuses=True)
            case Moment.AFTER_TOOL if windows.is_briefing_overdue(session) and not event.from_subagent:
                return self._open_window(audience, session)
            case Moment.AFTER_TOOL | Moment.TOOL_FAILED if event.tool:
                return _Answer(self._tool_notes.after(audience, session, event.tool, caller))
            case Moment.SUBAGENT_START:
                return _Answer(self._tool_notes.at_subagent_start(audience, session, subagent))
            case Moment.BEFORE_COMPACTION if audience.can.summariser_hears_hooks:
                return _Answer(self._briefer.anchor(audience))
        return _Answer()

    def _at_start(self, audience: Audience, session: Session, event: Event, last_active: float) -> _Answer:
        if session.briefed_at is None:
            # A client that compacts as it resumes announces a second start, for this same window.
            session.window_is_new |= event.start == Start.RESUMED
            return self._open_window(audience, session)
        return _Answer() if session.window_is_new else _Answer(self._briefer.update(audience, session, last_active))

    def _at_prompt(self, audience: Audience, session: Session, event: Event) -> _Answer:
        if session.briefed_at is None and event.may_go_unheard:
            windows.note_unheard_prompt(session)
        elif session.briefed_at is None:  # The session start never reached us.
            task, _ = self._briefer.task_briefing(audience, event.prompt)
            return self._open_window(audience, session, beside=task if task.shown_ids or task.sessions else None)
        shown = self._store.sessions.shown_whole(session)
        shown = shown if event.held_ids is None else shown & event.held_ids
        self._briefer.freshen(audience)
        corrections = Briefing() if event.may_go_unheard else self._corrections.due(session, audience.budget)
        audience = audience.with_less_room(corrections.text)
        briefing, _ = self._briefer.task_briefing(audience, event.prompt, shown.union(corrections.shown_ids))
        if reminder := self._reminders.at_prompt(audience.settings, session, event.prompt):
            briefing.text += f"\n{reminder}"
        if (since := windows.take_owed_update(session)) is not None:
            briefing = self._briefer.update(audience, session, since, beside=briefing)
        return _Answer(briefing.followed_by(corrections))

    def _open_window(self, audience: Audience, session: Session, beside: Briefing | None = None) -> _Answer:
        session.briefed_at = clock.now()
        windows.take_owed_update(session)
        briefing = self._briefer.session_briefing(audience, after_compaction=session.compacted, beside=beside)
        return _Answer(briefing, opens_window=beside is None)

    def _record(self, audience: Audience, session: Session, event: Event, answer: _Answer, now: float) -> None:
        briefing = answer.briefing
        if event.moment in (Moment.STOP, Moment.END) and not audience.can.transcript_tracks_branch:
            session.branch = self._branch_if_captured(audience.place) or session.branch
        was_heard = briefing.text and not event.may_go_unheard
        self._store.sessions.save(
            session, self._delivery(audience, session, event, briefing, now) if was_heard else None
        )
        for notice in answer.notices:
            notice.on_shown()
        if answer.opens_window and not session.compacted:
            text = briefing.text.replace(audience.project_line, project_line(audience.project, None), 1)
            lifetime, checkouts = audience.settings.brief_cache_ttl_days * DAY, self._projects.roots(audience.project)
            self._cache.save(audience.place, text, now, lifetime, checkouts=checkouts)

    def _delivery(self, audience: Audience, session: Session, event: Event, briefing: Briefing, at: float) -> Delivery:
        return Delivery(
            event.moment,
            at,
            estimate_tokens(briefing.text),
            whole_ids=(*briefing.rule_ids, *(memory.id for memory in briefing.whole)),
            clipped_ids=tuple(memory.id for memory in briefing.clipped),
            follows_compaction=session.compacted,
            reasons=briefing.reasons,
            text=redact(briefing.text) if self._consent.verdict(audience.place).capture else None,
        )

    def _branch_if_captured(self, place: Place) -> str | None:
        return clip(redact(place.branch), 200) if place.branch and self._consent.verdict(place).capture else None
