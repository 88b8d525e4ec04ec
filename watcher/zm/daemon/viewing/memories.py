"""The pages about memories."""

from zm.base.times import to_iso
from zm.capture.learning import turn_that_taught
from zm.clients.table import title_of
from zm.daemon.viewing.survey import Survey, page_of, paging
from zm.memory.memories import visible_from
from zm.memory.terms import search_terms
from zm.store.browsing import MemoryFilter
from zm.store.records import Memory, SessionKey, View
from zm.tools.results import Json, rule_json

_PAGE = 50
_MOST_FOUND = 200
_MOST_SHOWINGS = 30
_MOST_TO_REVIEW = 100
_MOST_VERSIONS = 50
_STATES = {"retired": ("forgotten", "superseded", "closed"), "all": ("current", "forgotten", "superseded", "closed")}


def listing(survey: Survey, query: Json) -> Json:
    core, (number, offset) = survey.core, page_of(query, _PAGE)
    text, client, project_id = query.get("q", "").strip(), query.get("client") or None, query.get("project")
    view = View(
        tuple(each for each in survey.homes if not project_id or each == project_id),
        (query["kind"],) if query.get("kind") else None,
        (query["scope"],) if query.get("scope") else None,
    )
    wanted = MemoryFilter(view, _STATES.get(query.get("state", ""), ("current",)), client, search_terms(text))
    if text and query.get("state") not in _STATES:  # Only current memories are searched by meaning.
        core.encoder.wait()
        hits = core.memories.recall(text, view, _MOST_FOUND * (5 if client else 1))
        found = [hit.memory for hit in hits if client in (None, hit.memory.client)][:_MOST_FOUND]
        memories, total = found[offset : offset + _PAGE], len(found)
    else:
        memories, total = core.store.browsing.memories(wanted, offset, _PAGE)
    return {
        "memories": survey.described(memories),
        "projects": survey.choices_of_project(),
        "clients": [(name, title_of(name)) for name in core.store.browsing.memory_clients()],
        **paging(number, _PAGE, total),
    }


def detail(survey: Survey, query: Json) -> Json:
    core, memory = survey.core, survey.memory(query.get("id", ""))
    showings, rule = core.store.browsing.showings(memory.id), survey.rules.get(memory.id)
    origin = SessionKey(memory.client, memory.session_id or "")
    similar = core.memories.resembling(memory, visible_from(memory.project_id)) if memory.state == "current" else []
    return {
        "memory": survey.described([memory], whole=True)[0],
        "rule": rule_json(rule) if rule else None,
        "was_learned": turn_that_taught(memory) is not None,
        "has_session": core.store.browsing.session(origin) is not None,
        "history": [
            row | {"changed_at": each.state_changed_at and to_iso(each.state_changed_at), "reason": each.state_reason}
            for each in _versions(survey, memory)
            for row in survey.described([each])
        ],
        "rival": _rival(survey, memory),
        "similar": survey.described(hit.memory for hit in similar),
        "showings": [
            {**session._asdict(), "client_title": title_of(session.client), "at": to_iso(at), "used": used}
            for session, at, used in showings[:_MOST_SHOWINGS]
        ],
        "sessions_shown": len(showings),
        "sessions_used": sum(each.used is True for each in showings),
    }


def review(survey: Survey, _query: Json) -> Json:
    core = survey.core
    survey.call.catch_up()

    def rows(memories: list[Memory]) -> list[Json]:
        shown = memories[:_MOST_TO_REVIEW]
        described = survey.described(shown, whole=True)
        return [row | {"rival": _rival(survey, each)} for each, row in zip(shown, described, strict=True)]

    stale = [
        memory
        for project_id in survey.project_ids
        if (place := survey.place_of(project_id))
        for memory in core.review.waiting(place, project_id, hurried=True).stale
        if not memory.dispute_id
    ]
    proposed = {
        memory.id: (memory, sessions)
        for project_id in survey.homes
        for memory, sessions in core.rules.proposed(project_id, core.store.journal)
    }
    return {
        "candidates": rows(core.store.memories.marked("candidate", survey.homes, _MOST_TO_REVIEW)),
        "disputed": rows(core.store.memories.marked("disputed", survey.homes, _MOST_TO_REVIEW)),
        "stale": rows(stale),
        "proposed": [
            row | {"sessions": proposed[row["id"]][1]} for row in rows([each for each, _ in proposed.values()])
        ],
    }


def _rival(survey: Survey, memory: Memory) -> Json | None:
    rival = survey.core.store.memories.get(memory.dispute_with) if memory.dispute_with else None
    return survey.described([rival])[0] if rival and rival.project_id in survey.homes else None


def _versions(survey: Survey, memory: Memory) -> list[Memory]:
    """Those that it replaced, itself, and those that replaced it. Newest first."""
    stored, line = survey.core.store.memories, {memory.id: memory}
    latest = memory
    while (heir := stored.get(latest.superseded_by or "")) and heir.id not in line:
        line[heir.id] = latest = heir
    earlier = filter(None, map(stored.get, survey.core.store.erasing.superseded_by(memory.id)[:_MOST_VERSIONS]))
    versions = (line | {each.id: each for each in earlier}).values()
    return sorted((each for each in versions if each.project_id in survey.homes), key=lambda each: -each.created_at)
