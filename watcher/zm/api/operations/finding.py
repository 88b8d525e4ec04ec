"""The daemon's side of the commands that read and change memory."""

from dataclasses import asdict

from zm.api.calls import Call
from zm.api.catalog import call_tool
from zm.api.operations.reading import find_memories
from zm.api.results import Json, hit_json, memory_json, search_mode, turn_json
from zm.api.services import Attachment
from zm.base.errors import NotFound
from zm.briefing.audience import Audience
from zm.briefing.task_briefing import Decision
from zm.clients.table import title_of
from zm.memory.memories import visible_from
from zm.search.history import search_turns
from zm.sessions.receipt import Receipt, receipt_for
from zm.store.records import SessionKey


def tool(call: Call) -> Json:
    if call.given["name"] in ("remember", "amend_memory"):
        call.core.encoder.wait()
    with call.core.repository.writing():
        return call_tool(call.core.services, call.caller, call.given["name"], call.given["arguments"])


def recall(call: Call) -> Json:
    project = call.project()
    call.core.encoder.wait()
    attachment, view = Attachment(call.place, project, None, None), visible_from(project.id)
    hits = find_memories(call.core.services, attachment, call.given["query"], view, call.given["limit"])
    return {"memories": [hit_json(hit) for hit in hits], **search_mode(call.core.encoder)}


def search(call: Call) -> Json:
    core, own = call.core, call.project().id
    project_ids = core.services.directory.readable_projects() if call.given["all_projects"] else [own]
    call.catch_up()
    core.encoder.wait()
    found = search_turns(core.store.conversations, core.encoder, call.given["query"], project_ids, call.given["limit"])
    return {
        "turns": [turn_json(turn, score) for turn, score in found],
        "capture": core.consent.verdict(call.place).capture,
        **search_mode(core.encoder),
    }


def brief(call: Call) -> Json:
    core = call.core
    if marker := core.consent.ignore_marker(call.place):
        return {"text": "", "memories": [], "ignored_by": marker}
    audience = Audience(call.place, call.project(), call.loaded.settings)
    result: Json = {}
    if call.given["prompt"] is None:
        call.catch_up()
        briefing = core.briefer.session_briefing(audience)
    else:
        core.encoder.wait()
        briefing, decisions = core.briefer.task_briefing(audience, call.given["prompt"])
        if call.given.get("explain"):
            result = {
                "candidates": [_explained(each, briefing.shown_ids) for each in decisions],
                **search_mode(core.encoder),
            }
    return {
        "text": briefing.text,
        "memories": [memory_json(each) for each in briefing.whole + briefing.clipped],
        **result,
    }


def _explained(decision: Decision, shown_ids: list[str]) -> Json:
    assessment = decision.assessment
    shown = assessment.memory.id in shown_ids
    return memory_json(assessment.memory) | {
        "score": round(assessment.score, 3),
        "threshold": round(assessment.threshold, 3),
        "basis": assessment.basis,
        "shown": shown,
        "reason": decision.held_back_because or ("passes the threshold" if shown else "no room in the briefing"),
    }


def receipt(call: Call) -> Json:
    call.catch_up()
    session = named_session(call, call.given["session"]) if call.given["session"] else _last_session(call)
    if session:
        call.project()
        known = call.core.store.sessions.get(session)
        if project := known and call.core.projects.get(known.project_id):
            call.core.consent.refuse_if_project_ignored(project)
        call.core.judge.judge(session)
    found = receipt_for(call.core.store, session) if session else Receipt()
    return asdict(found) | {
        "session_id": session.session_id if session else None,
        "client": session.client if session else None,
        "client_title": title_of(session.client) if session else None,
    }


def named_session(call: Call, session_id: str) -> SessionKey:
    if session := call.core.store.sessions.find(session_id):
        return session.key
    for client in call.core.store.conversations.clients_of(session_id):
        return SessionKey(client, session_id)
    raise NotFound(f"No session {session_id!r} is known. `zm search --json` shows the ids of captured ones.")


def _last_session(call: Call) -> SessionKey | None:
    """Whether hooks reported it or only its transcript did."""
    store, project_id = call.core.store, call.project().id
    candidates = [(session.seen_at, session.key) for session in store.sessions.latest(project_id, 1)] + [
        (work.last_at, SessionKey(work.client, work.session_id))
        for work in store.conversations.recent_work(project_id, 0, 1)
    ]
    return max(candidates)[1] if candidates else None
