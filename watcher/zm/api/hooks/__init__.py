"""Answers hook shims: from a client's payload to an event, and from the reply to that client's format."""

import contextvars
import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from zm.api.core import Core
from zm.api.guarding import refusal_of
from zm.api.hooks.callers import Callers
from zm.api.hooks.spool import replay_spool
from zm.api.hooks.warnings import Warnings
from zm.api.runtime import Runtime
from zm.base import clock
from zm.base.errors import ZmError
from zm.base.settings import Settings
from zm.base.times import use_zone
from zm.clients.client import Client
from zm.clients.table import CLIENTS
from zm.sessions.events import Event, Moment, Reply, Start
from zm.store.records import SessionKey
from zm_shims.offline import is_switched_off, note_session_off
from zm_shims.wire import REHEARSAL_VARIABLE

Variables = Mapping[str, str]
Write = Callable[[bytes], None]

# Each ends well before the shim's deadline, and is spent only when there is something to wait for.
_CAPTURE_WAIT_SECONDS = 0.25
_MODEL_WAIT_SECONDS = 0.6
_LOADED_AT = time.monotonic()


class Hooks:
    """A hook is no ordinary operation: it never waits for long, and is answered before its work is recorded."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._callers = Callers(runtime.paths)
        self._warnings = Warnings()

    def answer(self, client_name: str, moment_name: str, payload: bytes, variables: Variables, write: Write) -> None:
        """Calls `write` once, with what the hook is to print."""
        try:
            addressed, moment = CLIENTS[client_name], Moment(moment_name)
        except (LookupError, ValueError):
            write(b"")
            return
        client, event = self._callers.identify(addressed, moment, payload, variables)
        if event is None:
            write(client.format_reply(moment, Reply()))
        else:
            # The clock and the view of one checkout's memory files must not outlast this event.
            contextvars.copy_context().run(self._answer, client, event, variables, write)

    def _answer(self, client: Client, event: Event, variables: Variables, write: Write) -> None:
        clock.use(self._runtime.clock)
        use_zone(variables.get("TZ"))
        loaded = self._runtime.settings(variables)
        if refusal := refusal_of(client.profile, event, loaded.settings):
            write(client.format_reply(event.moment, Reply(refusal=refusal)))
            return
        has_replied = took_entries = False

        def send(reply: Reply) -> None:
            nonlocal has_replied
            reply = self._warnings.added_to(reply, event, core, loaded)
            write(client.format_reply(event.moment, replace(reply, took_entries=took_entries)))
            has_replied = True

        try:
            core = self._runtime.core()
            if REHEARSAL_VARIABLE in variables:
                send(core.hook_responder.rehearse(client.profile, event, loaded.settings))
                return
            if core.consent.is_paused(variables):
                _pass_over(core, client, event, variables, loaded.settings)
                write(client.format_reply(event.moment, Reply(took_entries=True)))
                return
            replay_spool(self._runtime.paths, core, loaded.settings)
            took_entries = core.take_entries(client, event.entries)
            _prepare(core, client, event)
            with self._runtime.foreground.working():
                core.hook_responder.handle(client.profile, event, loaded.settings, send)
            _follow_up(core, client, event)
        except ZmError as error:
            if is_switched_off(variables):
                note_session_off(str(self._runtime.paths.state), event.session_id)
                write(client.format_reply(event.moment, Reply(took_entries=True)))
            elif not has_replied:
                write(client.format_reply(event.moment, self._warnings.of_failure(event, str(error))))


def _pass_over(core: Core, client: Client, event: Event, variables: Variables, settings: Settings) -> None:
    """Does what must be done even in a pause, before the client writes its next record."""
    if is_switched_off(variables):
        core.consent.switch_session_off(event.session_id)
    elif core.store.sessions.get(SessionKey(client.name, event.session_id)):
        core.hook_responder.replay(client.profile, event, settings)  # A compaction makes a new briefing due.


def _prepare(core: Core, client: Client, event: Event) -> None:
    """Waits briefly for what the answer will draw on."""
    gives_receipt = event.moment == Moment.END and Moment.END in client.profile.can.shows_receipt_at
    needs_own_turns = event.moment == Moment.BEFORE_COMPACTION or event.start == Start.COMPACTED or gives_receipt
    if needs_own_turns:
        core.announce(SessionKey(client.name, event.session_id), event.transcript)
    if needs_own_turns or event.moment == Moment.SESSION_START:
        core.follower.catch_up(_CAPTURE_WAIT_SECONDS)
    elif event.moment == Moment.PROMPT:
        _start_loading(core)
        # A daemon that has only just started has used up much of that deadline.
        core.encoder.wait(_MODEL_WAIT_SECONDS if time.monotonic() - _LOADED_AT > 1 else _CAPTURE_WAIT_SECONDS)


def _start_loading(core: Core) -> None:
    """After a start or a rest, the model and the sessions' index load side by side."""
    core.encoder.wait(0)
    core.store.conversations.load_index(0)


def _follow_up(core: Core, client: Client, event: Event) -> None:
    """Does what can wait until the shim has its reply."""
    core.awaited_commands.refresh()
    if event.moment in (Moment.SESSION_START, Moment.PROMPT, Moment.STOP):
        core.consent.persist()  # So that the ledger knows the clock by which this turn's records are stamped.
        core.consent.search_ignored_folders()
    if event.moment in (Moment.STOP, Moment.END):  # The branch may be squashed and deleted before the next look.
        core.branches.follow()
    # At a prompt too, since a client that runs into a limit reports no stop, and file events can be minutes late.
    if event.moment in (Moment.PROMPT, Moment.STOP, Moment.END, Moment.BEFORE_COMPACTION):
        core.announce(SessionKey(client.name, event.session_id), event.transcript)
    if event.moment in (Moment.END, Moment.SESSION_START):  # A start often follows an end that was not reported.
        core.asker.wake()
    if event.moment == Moment.SESSION_START:
        _start_loading(core)
        core.syncer.wake()
        core.briefing_files.refresh()
