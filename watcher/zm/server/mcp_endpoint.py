"""The tools over streamable HTTP. There are no sessions: each request says who and what it is for."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from starlette.requests import Request

from zm import NAME, __version__
from zm.api.catalog import perform
from zm.api.context import Context
from zm.api.listing import described, listed_tools, unwrapped
from zm.api.operations.briefing import mcp_instructions
from zm.api.services import Caller
from zm.api.tool_calls import failed, succeeded, tool_json
from zm.base.errors import StoreError
from zm.base.settings import Settings
from zm.base.text import one_line, storable
from zm.clients.table import client_for_mcp
from zm.memory.drafts import safe
from zm.server.backend import Backend
from zm.server.directory import Defaults
from zm.server.gate import DATABASE_FAULT, visitor_of
from zm.store.team.identity.grants import ISSUED_BY_ADMIN
from zm.store.team.store import MemberStore

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_HANDSHAKES = ("initialize", "server/discover")
_SETTINGS = Settings.model_construct()


def defaults_of(request: Request) -> Defaults:
    """Headers are Latin-1 to Starlette, and UTF-8 to those who send a path in one."""
    values = (
        request.headers.get(name, "").encode("latin-1").decode(errors="replace") for name in ("zm-project", "zm-scope")
    )
    return Defaults(*(storable(value).strip() or None for value in values))


def make_http_server(backend: Backend) -> Server[Any]:
    async def serve(context: ServerRequestContext[Any], work: Callable[[Context], Result]) -> Result:
        request = context.request
        assert isinstance(request, Request)
        member, defaults = visitor_of(request).member, defaults_of(request)
        caller = Caller(_client_name(context, request), "", _SETTINGS)
        try:
            return await backend.run(
                lambda sql: work(Context(caller, member_services=backend.services(MemberStore(sql, member), defaults)))
            )
        except StoreError as error:
            log.error("%s", error)
            raise StoreError(DATABASE_FAULT) from None

    async def call_tool(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            name, arguments = unwrapped(call.name, call.arguments or {})
            if arguments is None:
                result = succeeded(name, described(name))
            else:
                result = succeeded(name, await serve(context, lambda member: perform(member, name, arguments)))
        except Exception as error:
            result = failed(error, log_hint="Its operator finds it in the server's log.")
        return types.CallToolResult.model_validate(result)

    async def list_tools(context: ServerRequestContext[Any], _params: object) -> types.ListToolsResult:
        assert isinstance(context.request, Request)
        listed = listed_tools(is_local=False, lists_all=context.request.headers.get("zm-tools") == "all")
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool_json(each)) for each in listed])

    async def add_instructions(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        result = await call_next(ctx)
        if ctx.method in _HANDSHAKES and isinstance(result, dict):
            return result | {"instructions": await serve(ctx, mcp_instructions)}
        return result

    server: Server[Any] = Server(NAME, version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
    server.middleware.append(add_instructions)
    return server


def _client_name(context: ServerRequestContext[Any], request: Request) -> str:
    """Before the 2026 revision a client names itself only in its handshake, which another server may have had."""
    stated = (context.params or {}).get("clientInfo") or (context.meta or {}).get("io.modelcontextprotocol/clientInfo")
    grant, program = visitor_of(request).grant, request.headers.get("user-agent", "").partition("/")[0]
    name = stated.get("name") if isinstance(stated, dict) else None
    if not isinstance(name, str):
        is_registered = grant.client_id != ISSUED_BY_ADMIN and not client_for_mcp(program)
        name = grant.label if is_registered else program
    known = client_for_mcp(name)
    return known.name if known else one_line(safe(name, 60)) or "mcp"
