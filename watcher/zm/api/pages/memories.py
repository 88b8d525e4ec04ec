"""The pages about memories."""

from zm.api.pages.scope import ViewerScope, page_of, paging
from zm.api.results import Json, rule_json
from zm.base.times import to_iso
from zm.clients.table import title_of
from zm.memory.memories import visible_from
from zm.search.terms import search_terms
from zm.store.browsing import MemoryFilter
from zm.store.records import Memory, SessionKey, View, turn_that_taught

_PAGE = 50
_MOST_FOUND = 200
_MOST_SHOWINGS = 30
_MOST_TO_REVIEW = 100
_MOST_EXAMINED = 1000  # Each may cost the reading of its files.
_MOST_VERSIONS = 50
_MOST_HEIRS = 5
_RETIRED = ("forgotten", "superseded", "closed", "rejected")
_STATES = {"retired": _RETIRED, "all": ("current", *_RETIRED)}


def listing(survey: ViewerScope, query: Json) -> Json:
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
    elif text and not wanted.terms:
        memories, total = [], 0
    else:
        memories, total = core.store.browsing.memories(wanted, offset, _PAGE)
    return {
        "memories": survey.described(memories),
        "projects": survey.choices_of_project(),
        "clients": [(name, title_of(name)) for name in core.store.browsing.memory_clients()],
        **paging(number, _PAGE, total),
    }


def detail(survey: ViewerScope, query: Json) -> Json:
    core, memory = survey.core, survey.memory(query.get("id", ""))
    showings, rule = core.store.browsing.showings(memory.id), survey.rules.get(memory.id)
    origin = SessionKey(memory.client, memory.session_id or "")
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
        "rival": _other(survey, memory.dispute_with),
        "heir": _other(survey, memory.superseded_by),
        "similar": survey.described(_possible_heirs(survey, memory, query.get("q", "").strip())),
        "showings": [
            {**session._asdict(), "client_title": title_of(session.client), "at": to_iso(at), "used": used}
            for session, at, used in showings[:_MOST_SHOWINGS]
        ],
        "sessions_shown": len(showings),
        "sessions_used": sum(each.used is True for each in showings),
    }


def review(survey: ViewerScope, _query: Json) -> Json:
    core = survey.core
    survey.call.catch_up()

    def rows(memories: list[Memory]) -> list[Json]:
        shown = memories[:_MOST_TO_REVIEW]
        described = survey.described(shown, whole=True)
        return [row | {"rival": _other(survey, each.dispute_with)} for each, row in zip(shown, described, strict=True)]

    about_files = core.store.memories.marked("with-paths", survey.project_ids, _MOST_EXAMINED)
    proposed = {
        memory.id: (memory, sessions)
        for project_id in survey.homes
        for memory, sessions in core.rules.proposed(project_id, core.store.journal)
    }
    waiting = {
        "candidates": core.store.memories.marked("candidate", survey.homes, _MOST_EXAMINED),
        "disputed": core.store.memories.marked("disputed", survey.homes, _MOST_EXAMINED),
        "stale": [each for each in map(survey.judged, about_files) if each.stale and not each.dispute_id],
        "proposed": [each for each, _ in proposed.values()],
    }
    listed = {name: rows(memories) for name, memories in waiting.items()}
    for row in listed["proposed"]:
        row["sessions"] = proposed[row["id"]][1]
    return {
        **listed,
        "totals": {name: len(memories) for name, memories in waiting.items()},
        "examined_only": _MOST_EXAMINED if len(about_files) == _MOST_EXAMINED else None,
    }


def _other(survey: ViewerScope, memory_id: str | None) -> Json | None:
    other = survey.core.store.memories.get(memory_id) if memory_id else None
    return survey.described([other])[0] if other and other.project_id in survey.homes else None


def _possible_heirs(survey: ViewerScope, memory: Memory, sought: str) -> list[Memory]:
    """Those that words or an id find. With neither, those that resemble it."""
    memories, view = survey.core.memories, visible_from(memory.project_id)
    if memory.state != "current":
        return []
    if named := survey.core.store.memories.get(sought):
        found = [named] if named.state == "current" and named.project_id in survey.homes else []
    else:
        hits = memories.recall(sought, view, _MOST_HEIRS + 1) if sought else memories.resembling(memory, view)
        found = [hit.memory for hit in hits]
    return [each for each in found if each.id != memory.id][:_MOST_HEIRS]


def _versions(survey: ViewerScope, memory: Memory) -> list[Memory]:
    """Those that it replaced, itself, and those that replaced it. Newest first."""
    stored, line = survey.core.store.memories, {memory.id: memory}
    latest = memory
    while (heir := stored.get(latest.superseded_by or "")) and heir.id not in line:
        line[heir.id] = latest = heir
    earlier = filter(None, map(stored.get, survey.core.store.erasing.superseded_by(memory.id)[:_MOST_VERSIONS]))
    versions = (line | {each.id: each for each in earlier}).values()
    return sorted((each for each in versions if each.project_id in survey.homes), key=lambda each: -each.created_at)
