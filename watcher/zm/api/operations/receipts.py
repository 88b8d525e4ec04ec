"""Counts what memory did for a session, and closes the session."""

from dataclasses import asdict, replace

from pydantic import AwareDatetime, BaseModel, Field

from zm.api.context import Context
from zm.api.listing import as_sent, listed_tools
from zm.api.operation import Effect, Needs, operation, tool
from zm.api.requests import Attached
from zm.api.results import Json
from zm.base import clock
from zm.base.errors import NotFound
from zm.base.times import to_iso
from zm.briefing.instructions import instructions_for, memory_first_rule
from zm.clients.table import CLIENTS, title_of
from zm.install.record import is_installed
from zm.memory.kinds import LOOP_KINDS
from zm.memory.memories import visible_from
from zm.sessions.receipt import Receipt, estimate_tokens, receipt_for, receipt_from
from zm.store.records import EVERYWHERE, SessionKey


class SessionReceipt(Attached):
    since: AwareDatetime | None = Field(None, description="ISO time with Z or an offset. Default: the session's start.")


@tool(Effect.READS, needs=Needs.TURNS)
def session_receipt(context: Context, request: SessionReceipt) -> Json:
    """Count what memory has done in this session: briefed, saved, loops opened and closed."""
    attachment = context.attachment
    session, now = attachment.session, clock.now()
    since = min(max(request.since.timestamp(), 0), now) if request.since else session.started_at if session else now
    touched = [
        memory
        for memory in context.services.store.memories.touched(since=since)
        if memory.project_id in (attachment.project_id, EVERYWHERE) and memory.state not in ("candidate", "rejected")
    ]
    made = [memory for memory in touched if memory.created_at >= since and not memory.author]
    receipt = _receipt(context, session.key) if session else Receipt()
    return asdict(receipt) | {
        "since": to_iso(since),
        "saved": len(made),
        "loops_created": sum(memory.kind in LOOP_KINDS for memory in made),
        "loops_closed": sum(memory.state == "closed" and (memory.state_changed_at or 0) >= since for memory in touched),
        "fired": receipt.used,
        # The original's estimates. Nothing here measures them, so nothing is claimed.
        "saved_tokens": None,
        "already_knew": None,
        "budget": None,
    }


@tool(Effect.ADDS)
def close_session(context: Context, request: SessionReceipt) -> Json:
    """Mark this session as over, and get its receipt. Only when the user asks for that."""
    session = context.attachment.session
    if session is None:
        raise NotFound("No open session is known here. Pass the THREAD token from the briefing as thread.")
    if context.local_core:
        context.local_core.capture_session(session.key)
    receipt = session_receipt(context, request)
    context.services.store.sessions.save(replace(session, ended=True, receipt_shown=True))
    return receipt | {"closed": True}


def _receipt(context: Context, session: SessionKey) -> Receipt:
    if context.local_core is None:
        return receipt_from(context.services.store, session, usage=[])
    context.local_core.usage.judge(session)
    return whole_receipt(context, session)


def whole_receipt(context: Context, key: SessionKey) -> Receipt:
    """Also counts what an installation adds to every request, whether or not the agent calls a tool."""
    receipt, session = receipt_for(context.core.store, key), context.core.store.sessions.get(key)
    client = CLIENTS.get(key.client)
    if not (session and client and is_installed(context.paths.installs_file, key.client, session.folder)):
        return receipt
    if client.only_in_projects:  # Such a client has no tools.
        return receipt
    project, rules = (
        context.core.projects.get(session.project_id),
        context.core.store.memories.rules(visible_from(session.project_id)),
    )
    instructions = instructions_for(project, rules, capped=client.profile.can.instructions_are_capped)
    standing = estimate_tokens(
        as_sent(listed_tools(lists_all=context.settings.list_all_tools)) + instructions + memory_first_rule()
    )
    return replace(receipt, tokens_injected=receipt.tokens_injected + standing, tokens_of_tool_list=standing)


class LastReceipt(BaseModel):
    session: str | None = None  # By default the last session of this project.


@operation(needs=Needs.TURNS)
def receipt(context: Context, request: LastReceipt) -> Json:
    """Answers a person, who asks about a whole session, usually once it is over."""
    session = named_session(context, request.session) if request.session else _last_session(context)
    if known := session and context.core.store.sessions.get(session):
        context.refuse_if_ignored(known.project_id)
    found = _receipt(context, session) if session else Receipt()
    return asdict(found) | {
        "session_id": session.session_id if session else None,
        "client": session.client if session else None,
        "client_title": title_of(session.client) if session else None,
    }


def named_session(context: Context, session_id: str) -> SessionKey:
    if session := context.core.store.sessions.find(session_id):
        return session.key
    for client in context.core.store.conversations.clients_of(session_id):
        return SessionKey(client, session_id)
    raise NotFound(f"No session {session_id!r} is known. `zm search --json` shows the ids of captured ones.")


def _last_session(context: Context) -> SessionKey | None:
    """Finds the project's latest session, whether hooks reported it or only its transcript did."""
    store, project_id = context.core.store, context.project.id
    candidates = [(session.seen_at, session.key) for session in store.sessions.latest(project_id, 1)] + [
        (work.last_at, SessionKey(work.client, work.session_id))
        for work in store.conversations.recent_work(project_id, 0, 1)
    ]
    return max(candidates)[1] if candidates else None
