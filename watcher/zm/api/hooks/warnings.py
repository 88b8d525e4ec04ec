"""Tells the person of a fault, once in each session."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from zm.api.core import Core
from zm.base.settings import LoadedSettings
from zm.consent.markers import ignore_markers
from zm.projects.places import locate
from zm.sessions.events import Event, Moment, Reply

_SHOWN_AT = (Moment.SESSION_START, Moment.PROMPT)
_NO_STORE = "zero-memory cannot read its store, so no memories are available. `zm status` has the cause."


class Warnings:
    def __init__(self) -> None:
        self._given: deque[tuple[str, str]] = deque(maxlen=200)

    def added_to(self, reply: Reply, event: Event, core: Core, loaded: LoadedSettings) -> Reply:
        """Adds one warning that this session has not had yet, in place of any receipt."""
        for warning in _in_force(event, core, loaded) if event.moment in _SHOWN_AT and reply.for_model else ():
            if self._is_news(event, warning):
                return replace(reply, for_person=warning)
        return reply

    def of_failure(self, event: Event, failure: str) -> Reply:
        """Says that the store is broken, so that it is never taken for an empty one."""
        can_be_shown = event.moment in _SHOWN_AT and not event.from_subagent
        if can_be_shown and not ignore_markers(locate(event.folder)) and self._is_news(event, failure):
            return Reply(_NO_STORE, f"zero-memory: {failure}")
        return Reply()

    def _is_news(self, event: Event, warning: str) -> bool:
        is_news = (event.session_id, warning) not in self._given
        if is_news:
            self._given.append((event.session_id, warning))
        return is_news


def _in_force(event: Event, core: Core, loaded: LoadedSettings) -> Iterator[str]:
    """Yields the warnings that apply, the gravest first."""
    if failure := core.store.write_failure():
        yield f"zero-memory cannot save for now. {failure}"
    if event.moment == Moment.SESSION_START:
        core.consent.refresh()
        if fault := loaded.file_fault or core.consent.fault:
            yield f"zero-memory: capture is off until this is fixed: {fault}"
        if warning := core.syncer.warning(loaded.settings):
            yield warning
        if notice := core.syncer.take_notice(loaded.settings):  # Last, so that it is taken only when it is shown.
            yield notice
