"""Answers hook shims: from a client's payload to an event, and from the conductor's reply to that client's format."""

from dataclasses import replace

from zm.api.context import Context
from zm.api.core import Core
from zm.api.guarding import refusal_of
from zm.api.hooks.callers import Callers
from zm.api.hooks.spool import replay_spool
from zm.api.hooks.warnings import Warnings
from zm.base.errors import ZmError
from zm.clients.client import Client
from zm.clients.table import CLIENTS
from zm.daemon.server import Request
from zm.sessions.events import Event, Moment, Reply, Start
from zm.store.records import SessionKey
from zm_shims.wire import REHEARSAL_VARIABLE

# Both leave the shim most of its deadline, and are spent only when there is something to wait for.
_CAPTURE_WAIT_SECONDS = 0.25
_MODEL_WAIT_SECONDS = 0.25


class HookHandler:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._callers = Callers(context.paths)
        self._warnings = Warnings()

    def handle(self, request: Request) -> None:
        try:
            addressed, moment = CLIENTS[request.fields[0]], Moment(request.fields[1])
        except (LookupError, ValueError):
            request.send("ok")
            return
        variables = request.variables(after_fields=2)
        client, event = self._callers.identify(addressed, moment, request.body, variables)
        if event is None:
            request.send("ok", client.format_reply(moment, Reply()))
        else:
            self._answer(request, client, event, variables)

    def _answer(self, request: Request, client: Client, event: Event, variables: dict[str, str]) -> None:
        loaded = self._context.settings(variables)
        if refusal := refusal_of(client.profile, event, loaded.settings):
            request.send("ok", client.format_reply(event.moment, Reply(refusal=refusal)))
            return
        has_replied = took_entries = False

        def send(reply: Reply) -> None:
            nonlocal has_replied
            reply = self._warnings.added_to(reply, event, core, loaded)
            request.send("ok", client.format_reply(event.moment, replace(reply, took_entries=took_entries)))
            has_replied = True

        try:
            core = self._context.core()
            if REHEARSAL_VARIABLE in variables:
                send(core.conductor.rehearse(client.profile, event, loaded.settings))
                return
            replay_spool(self._context.paths, core, loaded.settings)
            took_entries = core.take_entries(client, event.entries)
            _prepare(core, client, event)
            with self._context.foreground.working():
                core.conductor.handle(client.profile, event, loaded.settings, send)
            _follow_up(core, client, event)
        except ZmError as error:
            if not has_replied:
                request.send("ok", client.format_reply(event.moment, self._warnings.of_failure(event, str(error))))


def _prepare(core: Core, client: Client, event: Event) -> None:
    """Wait, briefly, for what the answer will draw on."""
    gives_receipt = event.moment == Moment.END and Moment.END in client.profile.can.shows_receipt_at
    needs_own_turns = event.moment == Moment.BEFORE_COMPACTION or event.start == Start.COMPACTED or gives_receipt
    if needs_own_turns:
        core.announce(SessionKey(client.name, event.session_id), event.transcript)
    if needs_own_turns or event.moment == Moment.SESSION_START:
        core.follower.catch_up(_CAPTURE_WAIT_SECONDS)
    elif event.moment == Moment.PROMPT:
        core.encoder.wait(_MODEL_WAIT_SECONDS)


def _follow_up(core: Core, client: Client, event: Event) -> None:
    """The shim has its reply by now."""
    if event.moment in (Moment.SESSION_START, Moment.PROMPT, Moment.STOP):
        core.consent.persist()  # So that the ledger knows the clock by which this turn's records are stamped.
    if event.moment in (Moment.STOP, Moment.END, Moment.BEFORE_COMPACTION):
        core.announce(SessionKey(client.name, event.session_id), event.transcript)
    elif event.moment == Moment.SESSION_START:
        core.syncer.wake()
        core.briefing_files.refresh()
