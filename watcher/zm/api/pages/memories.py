"""The pages about memories."""

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.operation import operation
from zm.api.pages.scope import PagedQuery, ViewerScope, paging
from zm.api.results import Json, rule_json
from zm.base.times import to_iso
from zm.clients.table import title_of
from zm.memory.memories import visible_from
from zm.memory.succession import later_versions
from zm.search.terms import search_terms
from zm.store.local.browsing import MemoryFilter
from zm.store.records import Memory, SessionKey, View, turn_that_taught

_PAGE = 50
_MOST_FOUND = 200
_MOST_SHOWINGS = 30
_MOST_VERSIONS = 50
_MOST_HEIRS = 5
_RETIRED = ("forgotten", "superseded", "closed", "rejected")
_STATES = {"retired": _RETIRED, "all": ("current", *_RETIRED)}


class MemoriesQuery(PagedQuery):
    q: str = ""
    client: str = ""
    kind: str = ""
    scope: str = ""
    state: str = ""


@operation(in_project=False)
def memories_page(context: Context, request: MemoriesQuery) -> Json:
    scope = ViewerScope(context, request.project)
    core, (number, offset) = scope.core, request.position(_PAGE)
    text, client = request.q.strip(), request.client or None
    view = View(
        scope.chosen_homes,
        (request.kind,) if request.kind else None,
        (request.scope,) if request.scope else None,
    )
    wanted = MemoryFilter(view, _STATES.get(request.state, ("current",)), client, search_terms(text))
    if text and request.state not in _STATES:  # Only current memories are searched by meaning.
        core.encoder.wait()
        hits = core.memories.recall(text, view, _MOST_FOUND * (5 if client else 1))
        found = [hit.memory for hit in hits if client in (None, hit.memory.client)][:_MOST_FOUND]
        memories, total = found[offset : offset + _PAGE], len(found)
    elif text and not wanted.terms:
        memories, total = [], 0
    else:
        memories, total = core.store.browsing.memories(wanted, offset, _PAGE)
    return {
        "memories": scope.described(memories),
        "clients": [(name, title_of(name)) for name in core.store.browsing.memory_clients()],
        **paging(number, _PAGE, total),
    }


class MemoryQuery(BaseModel):
    id: str = ""
    q: str = ""


@operation(in_project=False)
def memory_page(context: Context, request: MemoryQuery) -> Json:
    scope = ViewerScope(context)
    core, memory = scope.core, scope.memory(request.id)
    showings, rule = core.store.browsing.showings(memory.id), scope.rules.get(memory.id)
    origin = SessionKey(memory.client, memory.session_id or "")
    return {
        "memory": scope.described([memory], whole=True)[0],
        "rule": rule_json(rule) if rule else None,
        "was_learned": turn_that_taught(memory) is not None,
        "has_session": core.store.browsing.session(origin) is not None,
        "history": [
            row | {"changed_at": each.state_changed_at and to_iso(each.state_changed_at), "reason": each.state_reason}
            for each in _versions(scope, memory)
            for row in scope.described([each])
        ],
        "said": scope.evidence_for(memory),
        "rival": scope.other(rival.id) if (rival := scope.rival_of(memory)) else None,
        "heir": scope.other(scope.latest_version(memory).id) if memory.superseded_by else None,
        "similar": scope.described(_possible_heirs(scope, memory, request.q.strip())),
        "showings": [
            {**session._asdict(), "client_title": title_of(session.client), "at": to_iso(at), "used": used}
            for session, at, used in showings[:_MOST_SHOWINGS]
        ],
        "sessions_shown": len(showings),
        "sessions_used": sum(each.used is True for each in showings),
    }


@operation(in_project=False)
def present_version(context: Context, request: MemoryQuery) -> Json:
    """Returns what an edit of this memory must now apply to."""
    scope = ViewerScope(context)
    return scope.described([scope.latest_version(scope.memory(request.id))], whole=True)[0]


def _possible_heirs(scope: ViewerScope, memory: Memory, sought: str) -> list[Memory]:
    """Returns the memories that the words or the id find, or else those that resemble this one."""
    memories, view = scope.core.memories, visible_from(memory.project_id)
    if memory.state != "current":
        return []
    if named := scope.core.store.memories.get(sought):
        found = [named] if named.state == "current" and named.project_id in scope.homes else []
    else:
        hits = memories.recall(sought, view, _MOST_HEIRS + 1) if sought else memories.resembling(memory, view)
        found = [hit.memory for hit in hits]
    return [each for each in found if each.id != memory.id][:_MOST_HEIRS]


def _versions(scope: ViewerScope, memory: Memory) -> list[Memory]:
    """Returns the memory with those that it replaced and those that replaced it, the newest first."""
    stored = scope.core.store.memories
    line = {each.id: each for each in (memory, *later_versions(memory, stored.get))}
    earlier = filter(None, map(stored.get, scope.core.store.erasing.superseded_by(memory.id)[:_MOST_VERSIONS]))
    versions = (line | {each.id: each for each in earlier}).values()
    return sorted((each for each in versions if each.project_id in scope.homes), key=lambda each: -each.created_at)
