"""Answers the clients' events: decides what is said at each moment, and records it once it has been delivered."""

import shlex
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from zm.base.settings import Settings
from zm.base.text import clip
from zm.base.times import DAY
from zm.briefing import guard, windows
from zm.briefing.briefer import Audience, Briefer
from zm.briefing.cache import BriefingCache
from zm.briefing.events import Event, Moment, Profile, Reply, Start, ToolKind
from zm.briefing.notices import Notice, Notices
from zm.briefing.parts import Briefing, project_line
from zm.briefing.receipt import estimate_tokens
from zm.briefing.reminders import Reminders
from zm.briefing.tool_notes import ToolNotes
from zm.capture.consent import Consent
from zm.memory.ids import new_id
from zm.memory.places import Place, locate
from zm.memory.projects import ProjectRegistry
from zm.memory.redaction import redact
from zm.store.protocol import Store
from zm.store.records import Delivery, Session, SessionKey

_SESSION_LOCKS = 64
_OWED = "briefing owed since a prompt"
_UPDATE_OWED = "update owed since "


@dataclass
class _Answer:
    briefing: Briefing = field(default_factory=Briefing)
    notices: list[Notice] = field(default_factory=list)
    opens_window: bool = False
    refuses: bool = False


@dataclass
class Conductor:
    _store: Store
    _projects: ProjectRegistry
    _consent: Consent
    _briefer: Briefer
    _tool_notes: ToolNotes
    _reminders: Reminders
    _notices: Notices
    _cache: BriefingCache

    def __post_init__(self) -> None:
        self._locks = [threading.Lock() for _ in range(_SESSION_LOCKS)]

    def handle(self, client: Profile, event: Event, settings: Settings, send: Callable[[Reply], None]) -> None:
        """If `send` raises, nothing is recorded: the briefing stays owed, and the shim spools the event."""
        if refusal := self._refusal(client, event, settings):
            send(Reply(refusal=refusal))
            return
        with self._lock_for(event):
            audience = self._audience(client, event, settings)
            if audience is None or audience.session is None:
                send(Reply())
                return
            session, last_active = audience.session, audience.session.seen_at
            windows.advance(session, event, time.time())
            answer = self._answer(audience, session, event, last_active)
            if event.moment in client.can.shows_receipt_at:
                answer.notices = self._notices.at(event, audience, session)
            sent_at = time.time()  # Before the agent can have answered.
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

    def _refusal(self, client: Profile, event: Event, settings: Settings) -> str:
        """The guard's. It holds for subagents too, and needs no session."""
        tool = event.tool
        if not (tool and event.moment == Moment.BEFORE_TOOL and client.can.blocks_tools):
            return ""
        command = f"cd {shlex.quote(tool.runs_in)}\n{tool.command}" if tool.runs_in else tool.command
        edited = tool.paths if tool.kind == ToolKind.EDIT else ()
        reason = guard.refusal(settings, event.folder, command=command, edited_paths=edited)
        return reason if reason and not self._consent.ignore_marker(locate(event.folder)) else ""

    def _lock_for(self, event: Event) -> threading.Lock:
        return self._locks[hash(event.session_id) % _SESSION_LOCKS]

    def _audience(self, client: Profile, event: Event, settings: Settings) -> Audience | None:
        if event.from_subagent and event.moment != Moment.SUBAGENT_START:
            return None
        session = self._store.sessions.get(SessionKey(client.name, event.session_id))
        place = locate(event.folder, session.folder if session else None)
        if any(map(self._consent.ignore_marker, [place, *map(locate, event.other_folders)])):
            self._cache.drop(place)
            return None
        project = self._projects.attach(place)
        if session is None:
            now = time.time()
            session = Session(client.name, event.session_id, project.id, place.root, new_id("thr"), now, now)
        session.project_id, session.folder = project.id, place.root
        return Audience(place, project, settings, client.can, session)

    def _answer(self, audience: Audience, session: Session, event: Event, last_active: float) -> _Answer:
        briefed_at = audience.can.briefed_at if audience.can else None
        match event.moment:
            case _ if briefed_at is None:
                pass
            case Moment.SESSION_START if briefed_at == Moment.PROMPT:
                if session.briefed_at is not None and _update_owed_since(session) is None:
                    windows.is_first(session, f"{_UPDATE_OWED}{last_active}")
            case Moment.SESSION_START:
                return self._at_start(audience, session, event, last_active)
            case Moment.PROMPT:
                return self._at_prompt(audience, session, event)
            case Moment.BEFORE_TOOL if event.tool:
                return _Answer(self._tool_notes.before(audience, session, event.tool), refuses=True)
            case Moment.AFTER_TOOL if session.briefed_at is None and (session.compacted or _OWED in session.noted):
                return self._open_window(audience, session)
            case Moment.AFTER_TOOL | Moment.TOOL_FAILED if event.tool:
                return _Answer(self._tool_notes.after(audience, session, event.tool))
            case Moment.SUBAGENT_START:
                return _Answer(self._briefer.subagent_briefing(audience))
            case Moment.BEFORE_COMPACTION if audience.can and audience.can.summariser_hears_hooks:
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
            windows.is_first(session, _OWED)
        elif session.briefed_at is None:  # The session start never reached us.
            task, _ = self._briefer.task_briefing(audience, event.prompt)
            return self._open_window(audience, session, beside=task if task.shown_ids else None)
        shown = self._store.sessions.shown_whole(session)
        shown = shown if event.held_ids is None else shown & event.held_ids
        update = self._owed_update(audience, session)
        briefing, _ = self._briefer.task_briefing(audience, event.prompt, {*shown, *update.shown_ids})
        if update.text:
            briefing = replace(update, text=f"{update.text}\n{briefing.text}", whole=update.whole + briefing.whole)
        if reminder := self._reminders.at_prompt(audience.settings, session, event.prompt):
            briefing.text += f"\n{reminder}"
        return _Answer(briefing)

    def _owed_update(self, audience: Audience, session: Session) -> Briefing:
        since = _update_owed_since(session)
        if since is None:
            return Briefing()
        _forget_owed_update(session)
        return self._briefer.update(audience, session, since)

    def _open_window(self, audience: Audience, session: Session, beside: Briefing | None = None) -> _Answer:
        session.briefed_at = time.time()
        _forget_owed_update(session)
        briefing = self._briefer.session_briefing(audience, after_compaction=session.compacted, beside=beside)
        return _Answer(briefing, opens_window=beside is None)

    def _record(self, audience: Audience, session: Session, event: Event, answer: _Answer, now: float) -> None:
        briefing = answer.briefing
        if event.moment in (Moment.STOP, Moment.END) and audience.can and not audience.can.transcript_tracks_branch:
            session.branch = self._branch_if_captured(audience.place) or session.branch
        whole = (*briefing.rule_ids, *(memory.id for memory in briefing.whole))
        clipped = tuple(memory.id for memory in briefing.clipped)
        said = redact(briefing.text) if briefing.text and self._consent.verdict(audience.place).capture else None
        tokens = estimate_tokens(briefing.text)
        delivery = Delivery(event.moment, now, tokens, whole, clipped, session.compacted, briefing.reasons, said)
        self._store.sessions.save(session, delivery if briefing.text and not event.may_go_unheard else None)
        for notice in answer.notices:
            notice.on_shown()
        if answer.opens_window and not session.compacted:
            text = briefing.text.replace(audience.project_line, project_line(audience.project, None), 1)
            self._cache.save(audience.place, text, now, audience.settings.brief_cache_ttl_days * DAY)

    def _branch_if_captured(self, place: Place) -> str | None:
        return clip(redact(place.branch), 200) if place.branch and self._consent.verdict(place).capture else None


def _update_owed_since(session: Session) -> float | None:
    return next((float(note.removeprefix(_UPDATE_OWED)) for note in session.noted if _UPDATE_OWED in note), None)


def _forget_owed_update(session: Session) -> None:
    session.noted = [note for note in session.noted if _UPDATE_OWED not in note]
