"""Tells a session that a memory which it was given no longer holds, or that a teammate has reversed one."""

from collections.abc import Iterator
from dataclasses import replace

from zm.base import clock
from zm.base.text import clip, one_line
from zm.base.times import DAY
from zm.briefing.budget import Budget, Page
from zm.briefing.parts import DATA_NOTICE, Briefing, list_memories
from zm.memory import fence
from zm.memory.lifetime import ENDED, has_ended
from zm.memory.review import Reversal
from zm.memory.succession import present_version
from zm.sessions import windows
from zm.sessions.receipt import RETIRED
from zm.store.local.store import Store
from zm.store.records import Memory, Session, SessionKey

_HEADING = "CORRECTIONS: these were given to you earlier, and no longer hold"
_MOST = 6  # The rest come with the next prompt.
_SHARE = 0.25
_CHARACTERS = 200
_MOST_SESSIONS = 200
_REVERSAL_DAYS = 7
_TOLD = "corrections"  # Stored with sessions, and so never reworded.


class Corrections:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._checked: dict[SessionKey, int] = {}  # The store's version at which a session was last up to date.

    def due(self, session: Session, budget: Budget) -> Briefing:
        """Notes in the session that it has been told. While no memory changes, this reads nothing."""
        version = self._store.memories.version
        if self._checked.get(session.key) == version:
            return Briefing()
        page, briefing, told = Page(budget), Briefing(), list[str]()
        page.room, withdrawn = budget.share(_SHARE) + 300, list(self._withdrawn(session))
        for memory_id, old, heir in withdrawn[:_MOST]:
            if page.add(_line(memory_id, old, heir, budget)) or not told:
                told.append(memory_id)
                if heir and heir.id not in briefing.shown_ids:
                    list_memories(page, briefing, "It now reads:", [heir], each=2 * _CHARACTERS, within=page.room)
        windows.note_told(session, _TOLD, told)
        if not withdrawn:  # Only then, since a reply may be lost.
            self._checked = dict(list(self._checked.items())[-_MOST_SESSIONS:]) | {session.key: version}
        briefing.text = "\n".join([fence.OPEN, DATA_NOTICE, _HEADING, *page.lines, fence.CLOSE]) if page.lines else ""
        briefing.reasons = dict.fromkeys(briefing.shown_ids, "It replaces one that the session had been given.")
        return briefing

    def _withdrawn(self, session: Session) -> Iterator[tuple[str, Memory | None, Memory | None]]:
        """Yields each id with its memory, unless that is erased, and with what has replaced it."""
        stored, sessions = self._store.memories, self._store.sessions
        known = sessions.ever_shown(session)
        known |= {each.id for each in stored.touched(session=session.key) if each.source is None}
        # An agent needs no telling of what it did itself.
        known -= windows.told_to(session, _TOLD) | sessions.retired_by(session.key, RETIRED)
        for memory_id in sorted(known - stored.holding_among(known)):
            old = stored.get(memory_id)
            heir = old and present_version(old, stored.get)
            is_own_doing = heir and heir.session_id == session.session_id
            if not (old and heir and (is_own_doing or one_line(heir.content) == one_line(old.content))):
                yield memory_id, old, heir


def reversal_lines(reversals: list[Reversal]) -> list[str]:
    """For the session briefing, since many clients can show the user nothing themselves."""
    recent = [each for each in reversals if each.at > clock.now() - _REVERSAL_DAYS * DAY][:3]
    lines = [_line(each.memory.id, replace(each.memory, state=each.outcome), None, None) for each in recent]
    return ["REVERSED for the team: the user had saved these, and may not know. Tell them.", *lines] if lines else []


def _line(memory_id: str, old: Memory | None, heir: Memory | None, budget: Budget | None) -> str:
    if old is None:
        return f"- {memory_id} was erased."
    outcome = "ended" if has_ended(old) or old.state_reason == ENDED else "replaced" if heir else old.state
    text = fence.as_data(clip(one_line(old.content[: 2 * _CHARACTERS]), _CHARACTERS))
    return f"- [{fence.as_data(outcome)}] {budget.clip(text, _CHARACTERS) if budget else text} ({memory_id})"
