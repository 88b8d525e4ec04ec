"""The pages about sessions."""

import math
from dataclasses import asdict

from zm.api.context import Context
from zm.api.operation import Needs, operation
from zm.api.operations.receipts import whole_receipt
from zm.api.pages.scope import PagedQuery, ViewerScope, paging
from zm.api.results import Json
from zm.base.errors import NotFound
from zm.base.text import clip
from zm.base.times import to_iso
from zm.clients.table import CLIENTS, title_of
from zm.sessions.receipt import CLOSED_LOOP, TOOL_RESULT
from zm.store.local.browsing import SessionRow
from zm.store.records import Delivery, SessionKey, Turn

_SESSIONS_PER_PAGE = 50
_TURNS_PER_PAGE = 100
_TURN_CHARACTERS = 20_000
# A client stamps a prompt a moment before or after its hook runs, and the briefing belongs after it.
_PROMPT_HOOK_SECONDS = 1


class SessionsQuery(PagedQuery):
    project: str = ""
    client: str = ""


@operation(in_project=False)
def sessions_page(context: Context, request: SessionsQuery) -> Json:
    scope = ViewerScope(context)
    store, (number, offset) = scope.core.store, request.position(_SESSIONS_PER_PAGE)
    project_ids = [each for each in scope.project_ids if request.project in ("", each)]
    rows, total = store.browsing.sessions(project_ids, request.client or None, offset, _SESSIONS_PER_PAGE)
    seen = store.sessions.last_seen().keys() | store.conversations.last_captured().keys()
    return {
        "sessions": [_described(scope, row) for row in rows],
        "projects": scope.choices_of_project(),
        "clients": [(name, title_of(name)) for name in sorted(seen)],
        **paging(number, _SESSIONS_PER_PAGE, total),
    }


class SessionQuery(PagedQuery):
    client: str = ""
    id: str = ""


@operation(needs=Needs.TURNS, in_project=False)
def session_page(context: Context, request: SessionQuery) -> Json:
    scope = ViewerScope(context)
    core, key = scope.core, SessionKey(request.client, request.id)
    row, (number, offset) = core.store.browsing.session(key), request.position(_TURNS_PER_PAGE)
    if row is None or row.project_id not in scope.project_ids:
        raise NotFound("There is no such session. It may have been erased.")
    # One more turn than is shown, which says where this page's time ends.
    turns = core.store.browsing.turns(key, offset, _TURNS_PER_PAGE + 1)
    since = -math.inf if number == 1 else turns[0].at if turns else math.inf
    until = turns.pop().at if len(turns) > _TURNS_PER_PAGE else math.inf
    others = [(at, event) for at, event in _events(scope, key, turns) if since <= at < until]
    return {
        "session": _described(scope, row),
        "receipt": asdict(whole_receipt(context, key)),
        "events": _interleaved(turns, others),
        "has_hooks": key.client in CLIENTS and core.store.sessions.get(key) is not None,
        **paging(number, _TURNS_PER_PAGE, row.turns),
    }


def _described(scope: ViewerScope, row: SessionRow) -> Json:
    return row._asdict() | {
        "key": row.key._asdict(),
        "client_title": title_of(row.key.client),
        "project": scope.project_name(row.project_id),
        "last_at": to_iso(row.last_at),
    }


def _events(scope: ViewerScope, key: SessionKey, turns: list[Turn]) -> list[tuple[float, Json]]:
    """Lists what was injected, and where the context was compacted or cleared."""
    events: list[tuple[float, Json]] = []
    prompted_at, window = [turn.at for turn in turns if turn.role == "user"], None
    for its_window, delivery in scope.core.store.browsing.deliveries(key):
        at = delivery.at
        if delivery.kind == TOOL_RESULT:
            continue
        if delivery.kind == "prompt":
            at = max([at, *(each for each in prompted_at if abs(each - at) <= _PROMPT_HOOK_SECONDS)][:2])
        # Only a hook says what a window follows.
        if delivery.tokens and window is not None and its_window != window:
            events.append((at, {"type": "window", "compacted": delivery.follows_compaction, "at": to_iso(delivery.at)}))
        window = its_window if delivery.tokens else window
        if delivery.kind != CLOSED_LOOP and (delivery.tokens or delivery.clipped_ids):
            events.append((at, _injection(scope, delivery)))
    session = scope.core.store.sessions.get(key)
    if session and session.compacted and window not in (None, session.window):
        events.append((session.seen_at, {"type": "window", "compacted": True, "at": to_iso(session.seen_at)}))
    return events


def _injection(scope: ViewerScope, delivery: Delivery) -> Json:
    memories = []
    for memory_id in (*delivery.whole_ids, *delivery.clipped_ids):
        memory = scope.core.store.memories.get(memory_id)
        content = clip(memory.content, 300) if memory and memory.project_id in scope.homes else None
        memories.append({"id": memory_id, "content": content, "reason": delivery.reasons.get(memory_id)})
    described = {"moment": delivery.kind, "tokens": delivery.tokens, "text": delivery.text, "memories": memories}
    return {"type": "injection", "at": to_iso(delivery.at), **described}


def _interleaved(turns: list[Turn], others: list[tuple[float, Json]]) -> list[Json]:
    """The turns keep their order, even where their clock steps back."""
    events, waiting = [], sorted(others, key=lambda pair: pair[0])[::-1]
    for turn in turns:
        while waiting and waiting[-1][0] < turn.at:
            events.append(waiting.pop()[1])
        text = clip(turn.text, _TURN_CHARACTERS)
        events.append({"type": "turn", "role": turn.role, "at": to_iso(turn.at), "text": text})
    return events + [event for _, event in reversed(waiting)]
