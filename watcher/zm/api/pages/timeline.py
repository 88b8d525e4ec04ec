"""The page of one session: its turns, with what the agent did and what it was told in their places."""

import math
import shlex
from dataclasses import asdict

from zm.api.context import Context
from zm.api.operation import Needs, operation
from zm.api.operations.receipts import whole_receipt
from zm.api.pages.scope import PagedQuery, ViewerScope, paging
from zm.api.pages.sessions import described_session
from zm.api.results import Json
from zm.base import clock
from zm.base.errors import NotFound
from zm.base.text import clip
from zm.base.times import to_iso
from zm.capture.entries import ActionKind
from zm.clients.table import CLIENTS
from zm.sessions.finding import work_named
from zm.sessions.outcome import commits_made_by
from zm.sessions.receipt import CLOSED_LOOP, TOOL_RESULT
from zm.store.local.browsing import SessionRow
from zm.store.records import Delivery, Erasure, SessionKey, ToolCall, Turn

_TURNS_PER_PAGE = 100
_TURN_CHARACTERS = 20_000
_MOST_COMMANDS_IN_A_ROW = 60
# A client stamps a prompt a moment before or after its hook runs, and the briefing belongs after it.
_PROMPT_HOOK_SECONDS = 1
_SHOWN_CALLS = (ActionKind.EDIT, ActionKind.COMMAND, ActionKind.PLAN, ActionKind.STOP)


class SessionQuery(PagedQuery):
    id: str = ""  # Or the start of it.
    client: str = ""
    turn: str = ""  # The number of the turn to show.


@operation(needs=Needs.TURNS, in_project=False)
def session_page(context: Context, request: SessionQuery) -> Json:
    scope = ViewerScope(context)
    store, row = scope.core.store, _session_named(scope, request)
    if request.turn.isdecimal() and len(request.turn) < 9 and not request.page:
        request.page = str((int(request.turn) - 1) // _TURNS_PER_PAGE + 1)
    key, (number, offset) = row.key, request.position(_TURNS_PER_PAGE)
    # One more turn than is shown, which says where this page ends.
    turns = store.browsing.turns(key, offset, _TURNS_PER_PAGE + 1)
    start = (-math.inf,) * 2 if number == 1 else (turns[0].at, turns[0].position) if turns else (math.inf,) * 2
    end = (turns[-1].at, turns.pop().position) if len(turns) > _TURNS_PER_PAGE else (math.inf,) * 2
    calls = [each for each in store.activity.facts_of(key, _SHOWN_CALLS) if start[1] <= each.position < end[1]]
    others = [(at, event) for at, event in _events(scope, key, turns) if start[0] <= at < end[0]]
    resume = f"zm resume {shlex.quote(store.history.short_id(key.session_id))}"
    return {
        "session": described_session(scope, row),
        "receipt": asdict(whole_receipt(context, key)),
        "events": _interleaved(_conversation(scope, turns, offset, calls), others),
        "has_hooks": key.client in CLIENTS and store.sessions.get(key) is not None,
        "resume": resume,
        "resume_in": [f"{resume} --in {name}" for name, each in CLIENTS.items() if each.opening and name != key.client],
        "memories_made": len(store.erasing.memories_in(Erasure("session_id", key.session_id, clock.now()))),
        **paging(number, _TURNS_PER_PAGE, row.turns),
    }


def _session_named(scope: ViewerScope, request: SessionQuery) -> SessionRow:
    store = scope.core.store
    reported = store.sessions.find(request.id)
    key = SessionKey(request.client, request.id) if request.client else reported and reported.key
    if not key:
        work = work_named(store, request.id, scope.project_ids.__contains__, None)[0]
        key = SessionKey(work.client, work.session_id)
    rows = (store.browsing.session(key, each) for each in store.browsing.projects_of(key) if each in scope.project_ids)
    if row := next(rows, None):
        return row
    raise NotFound("There is no such session. It may have been erased.")


def _conversation(
    scope: ViewerScope, turns: list[Turn], offset: int, calls: list[ToolCall]
) -> list[tuple[float, Json]]:
    """Lists the turns and the calls in the transcript's order. Edits and commands in a row make one item."""
    numbers, events = {turn.key: number for number, turn in enumerate(turns, offset + 1)}, list[tuple[float, Json]]()
    rows: list[Turn | ToolCall] = [*turns, *calls]
    for row in sorted((each for each in rows if each.project_id in scope.project_ids), key=lambda each: each.position):
        event: Json
        if isinstance(row, Turn):
            text = clip(row.text, _TURN_CHARACTERS)
            event = {"type": "turn", "number": numbers[row.key], "role": row.role, "text": text}
        elif row.kind == ActionKind.STOP:
            event = {"type": "stop", "why": row.subject}
        elif row.kind == ActionKind.PLAN:
            event = {"type": "verdict", "is_approved": None if row.failed is None else not row.failed}
        elif row.kind == ActionKind.COMMAND and (commits := commits_made_by(row)):
            event = {"type": "commits", "commits": [each._asdict() for each in commits]}
        else:
            if not (events and events[-1][1]["type"] == "work"):
                events.append((row.at, {"type": "work", "at": to_iso(row.at), "files": [], "commands": [], "ran": 0}))
            _add_call(events[-1][1], row)
            continue
        events.append((row.at, event | {"at": to_iso(row.at)}))
    return [(at, event) for at, event in events if event["type"] != "work" or event["files"] or event["ran"]]


def _add_call(work: Json, call: ToolCall) -> None:
    if call.kind == ActionKind.EDIT:
        work["files"] += [each for each in call.subject.splitlines() if each not in work["files"] and not call.failed]
        return
    work["ran"] += 1
    if work["ran"] <= _MOST_COMMANDS_IN_A_ROW:
        work["commands"].append({"line": call.subject, "failed": call.failed, "exit_code": call.exit_code})


def _events(scope: ViewerScope, key: SessionKey, turns: list[Turn]) -> list[tuple[float, Json]]:
    """Lists what was injected and saved, and where the context was compacted or cleared."""
    events: list[tuple[float, Json]] = [
        (each.created_at, {"type": "saved", "at": to_iso(each.created_at), "memory": described})
        for each in scope.core.store.memories.touched(session=key)
        if (described := scope.other(each.id))
    ]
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
    memories = [
        (scope.other(memory_id) or {}) | {"reason": delivery.reasons.get(memory_id)}
        for memory_id in (*delivery.whole_ids, *delivery.clipped_ids)
    ]
    described = {"moment": delivery.kind, "tokens": delivery.tokens, "text": delivery.text, "memories": memories}
    return {"type": "injection", "at": to_iso(delivery.at), **described}


def _interleaved(conversation: list[tuple[float, Json]], others: list[tuple[float, Json]]) -> list[Json]:
    """The conversation keeps its order, even where its clock steps back."""
    events, waiting = [], sorted(others, key=lambda pair: pair[0])[::-1]
    for at, event in conversation:
        while waiting and waiting[-1][0] < at:
            events.append(waiting.pop()[1])
        events.append(event)
    return events + [event for _, event in reversed(waiting)]
