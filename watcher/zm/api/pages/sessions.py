"""The page that lists and searches sessions."""

from zm.api.context import Context
from zm.api.history.filters import HistoryFilters, filters_of
from zm.api.operation import Needs, operation
from zm.api.pages.scope import PagedQuery, ViewerScope, paging
from zm.api.results import Json
from zm.base.errors import InvalidInput
from zm.base.times import to_iso
from zm.clients.table import title_of
from zm.sessions.finding import Found, find_sessions
from zm.store.local.browsing import SessionRow
from zm.store.records import EVERYWHERE, SessionKey

_PAGE = 50
_MOST_FOUND = 200
_SHORTEST_ID = 8


class SessionsQuery(PagedQuery):
    q: str = ""
    since: str = ""
    until: str = ""
    branch: str = ""
    client: str = ""
    file: str = ""


@operation(needs=Needs.TURNS, in_project=False)
def sessions_page(context: Context, request: SessionsQuery) -> Json:
    scope = ViewerScope(context, request.project)
    store, (number, offset), note = scope.core.store, request.position(_PAGE), ""
    if request.q.strip() or request.since or request.until or request.branch or request.file.strip():
        try:
            found, note = _search(scope, request)
        except InvalidInput as error:
            found, note = [], str(error)
        sessions, total = [row for each in found[offset : offset + _PAGE] for row in _hit(scope, each)], len(found)
    else:  # This also has the sessions that only hooks have reported.
        rows, total = store.browsing.sessions(scope.chosen, request.client or None, offset, _PAGE)
        sessions = [described_session(scope, row) for row in rows]
    seen = store.sessions.last_seen().keys() | store.conversations.last_captured().keys()
    return {
        "sessions": sessions,
        "note": note,
        "clients": [(name, title_of(name)) for name in sorted(seen)],
        "branches": store.browsing.branches(scope.chosen),
        **paging(number, _PAGE, total),
    }


def described_session(scope: ViewerScope, row: SessionRow) -> Json:
    return row._asdict() | {
        "key": row.key._asdict(),
        "client_title": title_of(row.key.client),
        "project": scope.project_name(row.project_id),
        "last_at": to_iso(row.last_at),
    }


def _search(scope: ViewerScope, request: SessionsQuery) -> tuple[list[Found], str]:
    core, text = scope.core, request.q.strip()
    by_id = core.store.history.work_by_id(text) if len(text) >= _SHORTEST_ID else []
    if named := {each.session_id: Found(each) for each in by_id if each.project_id in scope.chosen}:
        return list(named.values()), ""
    given = {name: value.strip() for name, value in request.model_dump().items() if value.strip()}
    context = scope.context_in(request.project or EVERYWHERE)
    filters = filters_of(context, HistoryFilters.model_validate(given), scope.chosen)
    if text:
        core.encoder.wait()
    return find_sessions(core.store, core.encoder, text, scope.chosen, filters, _MOST_FOUND if text else 1 << 30)


def _hit(scope: ViewerScope, found: Found) -> list[Json]:
    store = scope.core.store
    row = store.browsing.session(SessionKey(found.work.client, found.work.session_id), found.work.project_id)
    turn = found.turn and store.history.place_of(found.turn)
    return [described_session(scope, row) | {"snippet": found.snippet, "turn": turn}] if row else []
