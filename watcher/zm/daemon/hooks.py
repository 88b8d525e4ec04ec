"""Answers hook shims."""

from collections import deque

from zm.base import fastjson
from zm.base.errors import ZmError
from zm.base.settings import LoadedSettings
from zm.briefing.events import Event, Moment, Reply, Start
from zm.capture.markers import is_ignored
from zm.clients.client import Client
from zm.clients.table import CLIENTS
from zm.daemon.context import Context
from zm.daemon.server import Request
from zm.daemon.spool import announce_transcript, replay_spool
from zm.install.round_trip import REHEARSAL_VARIABLE
from zm.memory.places import locate

# Both leave the shim most of its deadline, and are spent only when there is something to wait for.
_CAPTURE_WAIT_SECONDS = 0.25
_MODEL_WAIT_SECONDS = 0.25


class HookHandler:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._warned: deque[tuple[str, str]] = deque(maxlen=200)

    def handle(self, request: Request) -> None:
        parsed = _parse(request)
        if parsed is None:
            request.send("ok")
            return
        client, event = parsed
        variables = request.variables(after_fields=2)
        loaded = self._context.settings(variables)
        has_replied = False

        def send(reply: Reply) -> None:
            nonlocal has_replied
            if event.moment == Moment.SESSION_START and reply.for_model:
                reply = self._with_config_warning(reply, event, loaded)
            request.send("ok", client.format_reply(event.moment, reply))
            has_replied = True

        try:
            core = self._context.core()
            if REHEARSAL_VARIABLE in variables:
                send(core.conductor.rehearse(client.profile, event, loaded.settings))
                return
            replay_spool(self._context, core, loaded.settings)
            needs_own_turns = event.moment == Moment.BEFORE_COMPACTION or event.start == Start.COMPACTED
            if needs_own_turns:
                announce_transcript(core, client, event)
            if needs_own_turns or event.moment == Moment.SESSION_START:
                core.follower.catch_up(_CAPTURE_WAIT_SECONDS)
            elif event.moment == Moment.PROMPT:
                core.encoder.wait(_MODEL_WAIT_SECONDS)
            with self._context.foreground.working():
                core.conductor.handle(client.profile, event, loaded.settings, send)
            if event.moment in (Moment.STOP, Moment.END):
                announce_transcript(core, client, event)
        except ZmError as error:
            if not has_replied:
                request.send("ok", client.format_reply(event.moment, self._failure_notice(event, str(error))))

    def _with_config_warning(self, reply: Reply, event: Event, loaded: LoadedSettings) -> Reply:
        consent = self._context.core().consent
        consent.refresh()
        fault = loaded.file_fault or consent.fault
        if fault and self._is_news(event, fault):
            return Reply(reply.for_model, f"zero-memory: capture is off until this is fixed: {fault}")
        return reply

    def _failure_notice(self, event: Event, failure: str) -> Reply:
        """So that a broken store is never taken for an empty one."""
        can_be_shown = event.moment in (Moment.SESSION_START, Moment.PROMPT) and not event.from_subagent
        if not can_be_shown or is_ignored(locate(event.folder)) or not self._is_news(event, failure):
            return Reply()
        for_model = "zero-memory cannot read its store, so no memories are available. `zm status` has the cause."
        return Reply(for_model, f"zero-memory: {failure}")

    def _is_news(self, event: Event, warning: str) -> bool:
        is_news = (event.session_id, warning) not in self._warned
        if is_news:
            self._warned.append((event.session_id, warning))
        return is_news


def _parse(request: Request) -> tuple[Client, Event] | None:
    try:
        client, moment, payload = CLIENTS[request.fields[0]], Moment(request.fields[1]), fastjson.load(request.body)
    except (LookupError, ValueError):
        return None
    event = client.parse_hook(moment, payload) if isinstance(payload, dict) else None
    return (client, event) if event else None
