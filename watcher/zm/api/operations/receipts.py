"""The tools that count what memory did for a session, and close it."""

import time
from dataclasses import asdict, replace

from zm.api import arguments
from zm.api.results import Json
from zm.api.services import Caller, Services, attach
from zm.base.errors import NotFound
from zm.base.times import to_iso
from zm.memory.kinds import LOOP_KINDS
from zm.sessions.receipt import Receipt, receipt_for, receipt_from
from zm.store.records import EVERYWHERE, SessionKey


def session_receipt(services: Services, caller: Caller, given: arguments.SessionReceipt) -> Json:
    attachment = attach(services, caller, given.project_hint, given.thread)
    session, now = attachment.session, time.time()
    since = min(max(given.since.timestamp(), 0), now) if given.since else session.started_at if session else now
    touched = [
        memory
        for memory in services.store.memories.touched(since=since)
        if memory.project_id in (attachment.project_id, EVERYWHERE) and memory.state not in ("candidate", "rejected")
    ]
    made = [memory for memory in touched if memory.created_at >= since and not memory.author]
    receipt = _receipt(services, session.key) if session else Receipt()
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


def close_session(services: Services, caller: Caller, given: arguments.SessionReceipt) -> Json:
    session = attach(services, caller, given.project_hint, given.thread).session
    if session is None:
        raise NotFound("No open session is known here. Pass the THREAD token from the briefing as thread.")
    if services.machine:
        services.machine.capture(session.key)
    receipt = session_receipt(services, caller, given)
    services.store.sessions.save(replace(session, ended=True, receipt_shown=True))
    return receipt | {"closed": True}


def _receipt(services: Services, session: SessionKey) -> Receipt:
    if services.machine is None:
        return receipt_from(services.store, session, usage=[])
    services.machine.judge.judge(session)
    return receipt_for(services.machine.store, session)
