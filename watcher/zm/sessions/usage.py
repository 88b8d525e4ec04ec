"""Judges which memories an agent used, with no model; and runs the same test on memories that it never saw."""

import random
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from zm.base import clock
from zm.base.shell.steps import steps_of
from zm.capture.entries import ActionKind
from zm.memory.memories import MemoryService, visible_from
from zm.search.terms import words
from zm.sessions.telling_terms import HIDDEN_FILE, telling_terms
from zm.store.local.store import Store
from zm.store.records import Memory, SessionKey, Usage

_CONTROLS = 30
_CONTROL_POOL = 300
_COMMON_ABOVE_SHARE = 0.02
# A name or an identifier is evidence enough alone; ordinary words only together, in one message or command.
_ORDINARY_WORDS_NEEDED = 3


class _Said(NamedTuple):
    at: float
    text: str  # In lower case.
    words: frozenset[str]
    programs: frozenset[str] = frozenset()


def _said(at: float, text: str) -> _Said:
    return _Said(at, text[:20_000].lower(), frozenset(words(HIDDEN_FILE.sub(" ", text[:20_000]))))


def _ran(at: float, command: str) -> _Said:
    runs = [run for step in steps_of(command) if not step.only_looks for run in (*step.launchers, step.words) if run]
    programs = frozenset(run[0].rpartition("/")[2] for run in runs)
    return _said(at, command)._replace(programs=programs)


class UsageDetector:
    def __init__(self, store: Store, memories: MemoryService) -> None:
        self._store = store
        self._memories = memories

    def credit(self, session: SessionKey, memory_ids: Iterable[str]) -> None:
        """The agent has linked to these, or closed them."""
        shown = self._first_shown(session)
        self._save(
            [Usage(*session, memory_id, True, True, clock.now()) for memory_id in memory_ids if memory_id in shown]
        )

    def judge(self, session: SessionKey) -> None:
        """Without captured words there is no evidence, and so no verdict."""
        if not (shown := self._first_shown(session)):
            return
        turns = self._store.activity.turns_of(session)
        commands = self._store.activity.facts_of(session, [ActionKind.COMMAND])
        by_agent = [_said(turn.at, turn.text) for turn in turns if turn.role == "assistant"]
        by_agent += [_ran(call.at, call.subject) for call in commands]
        if not by_agent:
            return
        by_person = [_said(turn.at, turn.text) for turn in turns if turn.role in ("user", "document")]
        began, ended = min(shown.values()), max(each.at for each in by_agent)
        project_id = (turns or commands)[-1].project_id
        verdicts = []
        for memory in [
            *filter(None, map(self._store.memories.get, shown)),
            *self._controls(project_id, session, shown),
        ]:
            # It would echo what it has saved itself.
            if memory.session_id != session.session_id:
                used = self._was_used(memory, shown.get(memory.id, began), by_agent, by_person)
                verdicts.append(Usage(*session, memory.id, memory.id in shown, used, ended))
        self._save(verdicts)

    def _first_shown(self, session: SessionKey) -> dict[str, float]:
        showings = [(each.at, each.whole_ids + each.clipped_ids) for each in self._store.sessions.deliveries(session)]
        recalls = self._store.activity.facts_of(session, [ActionKind.RECALL])
        showings += [(call.at, tuple(call.detail.split())) for call in recalls]
        return {memory_id: at for at, ids in sorted(showings, reverse=True) for memory_id in ids}

    def _controls(self, project_id: str, session: SessionKey, shown: dict[str, float]) -> list[Memory]:
        began = min(shown.values())
        pool = self._store.memories.newest(visible_from(project_id), _CONTROL_POOL)
        pool = [memory for memory in pool if memory.id not in shown and memory.created_at < began]
        return random.Random(session.session_id).sample(pool, min(len(pool), _CONTROLS))

    def _was_used(self, memory: Memory, shown_at: float, by_agent: list[_Said], by_person: list[_Said]) -> bool:
        names, programs, ordinary = telling_terms(memory.content[:4000])
        words_needed = min(_ORDINARY_WORDS_NEEDED, max(len(ordinary), 2))
        for said in by_agent:
            if said.at < shown_at:
                continue
            if memory.id in said.text:
                return True
            echoed_names, echoed = [name for name in names if _holds(said, name)], ordinary & said.words
            echoed_names += programs & said.programs
            if not echoed_names and len(echoed) < words_needed:
                continue
            # What the person had said, or the agent before it was shown, did not come from the memory.
            earlier = [each for each in by_person if each.at <= said.at] + [
                each for each in by_agent if each.at < shown_at
            ]
            is_telling = partial(self._is_telling, earlier=earlier, by_agent=by_agent)
            if any(map(is_telling, echoed_names)):
                return True
            if sum(map(is_telling, echoed)) >= words_needed:
                return True
        return False

    def _is_telling(self, term: str, earlier: list[_Said], by_agent: list[_Said]) -> bool:
        if any(_holds(said, term) for said in earlier):
            return False
        # A few uses are what a useful memory causes, and must not make its words common.
        own = sum(_holds(said, term) for said in by_agent)
        return self._store.activity.share_of_turns_with(term, ignoring=own + 10) <= _COMMON_ABOVE_SHARE

    def _save(self, verdicts: list[Usage]) -> None:
        if not verdicts:
            return
        self._store.journal.save_usage(verdicts)
        if used := [each.memory_id for each in verdicts if each.shown and each.used]:
            counts = self._store.journal.sessions_using()
            for memory_id in filter(self._store.memories.get, used):
                self._memories.change(memory_id, partial(replace, uses=counts[memory_id]))


def _holds(said: _Said, term: str) -> bool:
    if term.isalnum():
        return term in said.words
    return term in said.text and bool(re.search(rf"(?<!\w){re.escape(term)}(?!\w)", said.text))
