"""Switches capture, reads earlier history, and waits until all background work is done."""

from typing import Literal

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.hooks.spool import replay_spool
from zm.api.operation import operation
from zm.api.results import Json, search_mode
from zm.api.sync_state import describe_project, rejections, reversals, sync_notes
from zm.base.errors import InvalidInput, ZmError
from zm.capture.backfill import transcripts_at
from zm.capture.transcripts import oldest_first
from zm.clients.table import title_of
from zm.consent import switch
from zm.consent.policy import EVERY_PROJECT

_SCAN_WAIT_SECONDS = 5


class FromShell(BaseModel):
    environment: dict[str, str] = {}  # The variables that may have moved a client's home.


class Capture(FromShell):
    action: Literal["on", "off", "status"]
    all: bool = False


@operation(in_project=False)
def capture(context: Context, request: Capture) -> Json:
    core, action, everywhere = context.core, request.action, request.all
    consent, place = core.consent, context.place
    core.sources.note_environment(request.environment)
    if action == "on" and context.loaded.file_fault:
        raise InvalidInput(f"Capture stays off until this is fixed: {context.loaded.file_fault}")
    was_syncing = _is_syncing(context)
    try:
        if action == "on" and everywhere:
            switch.turn_on_everywhere(consent)
        elif action == "on":
            switch.turn_on(consent, place)
        elif action == "off" and everywhere:
            switch.turn_off_everywhere(consent)
        elif action == "off":
            switch.turn_off(consent, place)
    except InvalidInput as error:
        raise InvalidInput(f"{error}. Capture is off until you fix or delete that file.") from None
    policy, verdict = consent.refresh(), consent.verdict(place)
    result: Json = {
        "capture": verdict.capture,
        "reason": verdict.reason,
        "marker": verdict.marker,
        "project": core.projects.find(place).name,
        "everywhere": policy.denylist is not None,
        "allowed": policy.allowlist or [],
        "refused": [*policy.denials, *(each for each in policy.switched_off or () if each != EVERY_PROJECT)],
        "refused_by": policy.refusals(consent.reach(place)) if verdict.reason == "denylisted" else [],
        "fault": context.loaded.file_fault or consent.fault,
        "stopped_sync": was_syncing and not _is_syncing(context),
    }
    if action != "status":
        # Once every transcript has been read to its end, what follows is known to be younger than this change.
        core.follower.request_scan()
        core.follower.catch_up(_SCAN_WAIT_SECONDS)
    if action == "on":
        result["earlier_sessions"] = core.backfill.count_waiting(oldest_first(core.sources.all()))
    return result


def _is_syncing(context: Context) -> bool:
    """A folder that ingest.json denies is kept off the team server too."""
    project_id = context.core.projects.find(context.place).id
    return bool(context.settings.server_url and describe_project(context, project_id)["sync"])


class Backfill(FromShell):
    paths: list[str] = []


@operation(in_project=False)
def backfill(context: Context, request: Backfill) -> Json:
    core, paths = context.core, request.paths
    core.sources.note_environment(request.environment)
    transcripts = transcripts_at(paths, core.forms) if paths else oldest_first(core.sources.all())
    try:
        report = core.backfill.run(transcripts, lambda done, total: context.report("Reading transcripts", done, total))
    finally:
        core.learning.note_turns([])
        core.asker.wake()
    return {
        "sessions": len(report.sessions),
        "turns": report.turns,
        "skipped_lines": report.skipped_lines,
        "transcripts": len(transcripts),
        "without_consent": report.without_consent,
        "unplaced": {title_of(client): count for client, count in report.unplaced.items()},
        "unreadable": report.unreadable,
        "was_refused_here": core.consent.was_ever_refused(context.place),
        "fault": context.loaded.file_fault or core.consent.fault,
    }


class Sync(FromShell):
    prints_notice: bool = False


@operation(in_project=False)
def sync(context: Context, request: Sync) -> Json:
    core = context.core
    core.sources.note_environment(request.environment)
    core.store.verify()
    replay_spool(context.paths, core, context.settings)
    core.follower.request_scan()
    while not core.follower.catch_up(1):
        context.report("Reading transcripts", 0, 0)
    core.learning.catch_up()
    faults, rejected = _exchange_with_server(context) if context.settings.server_url else ([], [])
    core.encoder.wait()
    core.embedder.retry()
    total = 0
    while (waiting := core.embedder.backlog()) and not core.embedder.failure:
        total = max(total, waiting)
        context.report("Embedding", total - waiting, total)
        core.embedder.await_progress()
    core.housekeeping.step()
    if failures := [*faults, *core.follower.failures.values(), *filter(None, [core.embedder.failure])]:
        raise ZmError("Not everything is up to date. " + " ".join(dict.fromkeys(failures[:3])))
    if rejected:
        core.store.replica.mark_reported()
    return {
        "synced": not rejected,
        "rejected": rejected,
        "reversals": reversals(context),
        **sync_notes(context, prints_notice=request.prints_notice),
        **search_mode(core.encoder),
    }


def _exchange_with_server(context: Context) -> tuple[list[str], list[Json]]:
    """Returns what went wrong, and the refusals that have not been reported yet."""
    try:
        context.core.syncer.exchange(lambda: context.loaded, lambda step, done: context.report(step, done, 0))
    except ZmError as error:
        return [str(error)], []
    return [], [each for each in rejections(context) if not each["reported"]]
