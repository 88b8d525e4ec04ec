"""Runs a tool for whoever has sent a request. There are no sessions: each request says who and what it is for."""

import logging

from starlette.requests import HTTPConnection

from zm.api.catalog import TOOLS, perform
from zm.api.context import Context
from zm.api.listing import described, unwrapped
from zm.api.operation import Effect
from zm.api.results import Json
from zm.api.services import Caller
from zm.api.tool_calls import failed, succeeded
from zm.base.errors import StoreError
from zm.base.settings import Settings
from zm.base.text import one_line, storable
from zm.clients.table import client_for_mcp
from zm.memory.drafts import safe
from zm.server.backend import Backend
from zm.server.directory import Defaults
from zm.server.visitors import visitor_of
from zm.store.team.databases.sql import Sql
from zm.store.team.identity.grants import ISSUED_BY_ADMIN
from zm.store.team.store import MemberStore

log = logging.getLogger(__name__)

_SETTINGS = Settings.model_construct()


def defaults_of(request: HTTPConnection) -> Defaults:
    """Headers are Latin-1 to Starlette, and UTF-8 to those who send a path in one."""
    values = (
        request.headers.get(name, "").encode("latin-1").decode(errors="replace") for name in ("zm-project", "zm-scope")
    )
    return Defaults(*(storable(value).strip() or None for value in values))


def context_for(backend: Backend, sql: Sql, request: HTTPConnection, client_info: object = None) -> Context:
    store = MemberStore(sql, visitor_of(request).member, backend.snapshots)
    caller = Caller(_client_name(request, client_info), "", _SETTINGS)
    return Context(caller, member_services=backend.services(store, defaults_of(request)))


def only_reads(name: str) -> bool:
    return name in TOOLS and TOOLS[name].effect == Effect.READS


def result_of(context: Context, name: str, given: Json) -> Json:
    name, arguments = unwrapped(name, given)
    return succeeded(name, described(name) if arguments is None else perform(context, name, arguments))


def failure_of(error: Exception) -> Json:
    return failed(without_cause(error), log_hint="Its operator finds it in the server's log.")


def without_cause(error: Exception) -> Exception:
    """What is wrong with the database is for the operator."""
    if not isinstance(error, StoreError):
        return error
    log.error("%s", error)
    return StoreError("The server cannot use its database. Try again shortly.")


def _client_name(request: HTTPConnection, stated: object) -> str:
    """Before the 2026 revision a client names itself only in its handshake, which another server may have had."""
    grant, program = visitor_of(request).grant, request.headers.get("user-agent", "").partition("/")[0]
    name = stated.get("name") if isinstance(stated, dict) else None
    if not isinstance(name, str):
        is_registered = grant.client_id != ISSUED_BY_ADMIN and not client_for_mcp(program)
        name = grant.label if is_registered else program
    known = client_for_mcp(name)
    return known.name if known else one_line(safe(name, 60)) or "mcp"
