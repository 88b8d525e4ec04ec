"""The daemon's side of the commands that concern capture."""

import time

from zm.api.calls import Call
from zm.api.hooks.spool import replay_spool
from zm.api.operations.connecting import rejections, sync_notes
from zm.api.results import Json, search_mode
from zm.base.errors import InvalidInput, ZmError
from zm.capture.backfill import transcripts_at
from zm.capture.transcripts import oldest_first
from zm.consent import switch
from zm.consent.policy import EVERY_PROJECT

_POLL_SECONDS = 0.05
_SCAN_WAIT_SECONDS = 5


def capture(call: Call) -> Json:
    core, action, everywhere = call.core, call.given["action"], call.given["all"]
    consent, place = core.consent, call.place
    core.sources.note_environment(call.given["environment"])
    if action == "on" and call.loaded.file_fault:
        raise InvalidInput(f"Capture stays off until this is fixed: {call.loaded.file_fault}")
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
        "fault": call.loaded.file_fault or consent.fault,
    }
    if action != "status":
        # Once every transcript has been read to its end, what follows is known to be younger than this change.
        core.follower.request_scan()
        core.follower.catch_up(_SCAN_WAIT_SECONDS)
    if action == "on":
        result["earlier_sessions"] = core.backfill.count_waiting(oldest_first(core.sources.all()))
    return result


def backfill(call: Call) -> Json:
    core, paths = call.core, call.given["paths"]
    core.sources.note_environment(call.given["environment"])
    transcripts = transcripts_at(paths, core.forms) if paths else oldest_first(core.sources.all())
    try:
        report = core.backfill.run(transcripts, lambda done, total: call.report("Reading transcripts", done, total))
    finally:
        core.reflection.note_turns([])
    return {
        "sessions": len(report.sessions),
        "turns": report.turns,
        "skipped_lines": report.skipped_lines,
        "transcripts": len(transcripts),
        "without_consent": report.without_consent,
        "unreadable": report.unreadable,
        "fault": call.loaded.file_fault or core.consent.fault,
    }


def sync(call: Call) -> Json:
    core = call.core
    core.sources.note_environment(call.given["environment"])
    core.store.verify()
    replay_spool(call.context.paths, core, call.loaded.settings)
    core.follower.request_scan()
    while not core.follower.catch_up(1):
        call.report("Reading transcripts", 0, 0)
    core.reflection.catch_up()
    faults, rejected = _exchange_with_server(call) if call.loaded.settings.server_url else ([], [])
    core.encoder.wait()
    core.embedder.retry()
    total = 0
    while (waiting := core.embedder.backlog()) and not core.embedder.failure:
        total = max(total, waiting)
        call.report("Embedding", total - waiting, total)
        time.sleep(_POLL_SECONDS)
    core.housekeeping.do_round()
    if failures := [*faults, *core.follower.failures.values(), *filter(None, [core.embedder.failure])]:
        raise ZmError("Not everything is up to date. " + " ".join(dict.fromkeys(failures[:3])))
    if rejected:
        core.store.replica.mark_reported()
    return {"synced": not rejected, "rejected": rejected, **sync_notes(call), **search_mode(core.encoder)}


def _exchange_with_server(call: Call) -> tuple[list[str], list[Json]]:
    """Returns what went wrong, and the refusals that have not been reported yet."""
    try:
        call.core.syncer.exchange(
            lambda: call.context.settings(call.variables), lambda step, done: call.report(step, done, 0)
        )
    except ZmError as error:
        return [str(error)], []
    return [], [each for each in rejections(call) if not each["reported"]]
