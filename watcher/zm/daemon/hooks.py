"""Answers hook shims."""

import os
from collections import deque
from dataclasses import replace

from zm.base import fastjson
from zm.base.errors import ZmError
from zm.base.settings import LoadedSettings
from zm.briefing.events import Event, Moment, Reply, Start
from zm.capture.markers import is_ignored
from zm.clients.client import FOLDER_VARIABLE, Client
from zm.clients.table import CLIENTS
from zm.daemon.context import Context
from zm.daemon.core import Core
from zm.daemon.mirroring import mirror_entries
from zm.daemon.server import Request
from zm.daemon.spool import replay_spool
from zm.install.record import read_installations
from zm.memory.places import locate
from zm.store.records import SessionKey
from zm_shims.wire import REHEARSAL_VARIABLE

# Both leave the shim most of its deadline, and are spent only when there is something to wait for.
_CAPTURE_WAIT_SECONDS = 0.25
_MODEL_WAIT_SECONDS = 0.25
_MOST_LENDERS = 500


class HookHandler:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._warned: deque[tuple[str, str]] = deque(maxlen=200)
        self._lenders: dict[tuple[str, Moment], str] = {}

    def handle(self, request: Request) -> None:
        try:
            addressed, moment = CLIENTS[request.fields[0]], Moment(request.fields[1])
        except (LookupError, ValueError):
            request.send("ok")
            return
        client, event = self._parse(addressed, moment, request)
        if event is None:
            request.send("ok", client.format_reply(moment, Reply()))
        else:
            self._answer(request, client, event)

    def _parse(self, addressed: Client, moment: Moment, request: Request) -> tuple[Client, Event | None]:
        """Some clients also run another's hooks, with payloads of their own."""
        try:
            payload = fastjson.load(request.body)
        except ValueError:
            payload = None
        if not isinstance(payload, dict):
            return addressed, None
        caller = next((each for each in CLIENTS.values() if each.has_sent(payload, addressed)), addressed)
        if caller.payload.folder not in payload:
            payload[caller.payload.folder] = request.variables(after_fields=2).get(FOLDER_VARIABLE)
        event = caller.parse_hook(moment, payload)
        if caller is addressed or event is None:
            return caller, event
        is_repeat = self._has_own_hooks(caller, event.folder) or not self._is_first_lender(addressed, event)
        return caller, None if is_repeat else event

    def _is_first_lender(self, addressed: Client, event: Event) -> bool:
        """Where a client runs the hooks of two others, one of them answers for the session."""
        lender = self._lenders.setdefault((event.session_id, event.moment), addressed.name)
        for old in list(self._lenders)[:-_MOST_LENDERS]:
            self._lenders.pop(old, None)
        return lender == addressed.name

    def _has_own_hooks(self, client: Client, folder: str) -> bool:
        installations = read_installations(self._context.paths.installs_file)
        return any(each.client == client.name and each.covers(os.path.realpath(folder)) for each in installations)

    def _answer(self, request: Request, client: Client, event: Event) -> None:
        variables = request.variables(after_fields=2)
        loaded = self._context.settings(variables)
        has_replied = took_entries = False

        def send(reply: Reply) -> None:
            nonlocal has_replied
            if event.moment == Moment.SESSION_START and reply.for_model:
                reply = self._with_config_warning(self._with_server_warning(reply, event, loaded), event, loaded)
            if event.moment in (Moment.SESSION_START, Moment.PROMPT) and reply.for_model:
                reply = self._with_write_warning(reply, event)
            request.send("ok", client.format_reply(event.moment, replace(reply, took_entries=took_entries)))
            has_replied = True

        try:
            core = self._context.core()
            if REHEARSAL_VARIABLE in variables:
                send(core.conductor.rehearse(client.profile, event, loaded.settings))
                return
            replay_spool(self._context, core, loaded.settings)
            took_entries = not event.entries or mirror_entries(core, client, event)
            _prepare(core, client, event)
            with self._context.foreground.working():
                core.conductor.handle(client.profile, event, loaded.settings, send)
            if event.moment in (Moment.STOP, Moment.END, Moment.BEFORE_COMPACTION):
                core.announce(SessionKey(client.name, event.session_id), event.transcript)
            elif event.moment == Moment.SESSION_START:
                core.syncer.wake()
                core.briefing_files.refresh()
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

    def _with_server_warning(self, reply: Reply, event: Event, loaded: LoadedSettings) -> Reply:
        warning = self._context.core().syncer.warning(loaded.settings)
        return replace(reply, for_person=warning) if warning and self._is_news(event, warning) else reply

    def _with_write_warning(self, reply: Reply, event: Event) -> Reply:
        failure = self._context.core().store.write_failure()
        if failure and self._is_news(event, failure):
            return Reply(reply.for_model, f"zero-memory cannot save for now. {failure}")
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
