"""The tools over streamable HTTP."""

from collections.abc import Callable
from typing import Any, TypeVar

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from starlette.requests import Request

from zm import NAME, __version__
from zm.api.context import Context
from zm.api.listing import listed_tools
from zm.api.operations.briefing import mcp_instructions
from zm.api.tool_calls import tool_json
from zm.base.errors import StoreError
from zm.server.backend import Backend
from zm.server.tools import context_for, failure_of, result_of, without_cause

Result = TypeVar("Result")

_HANDSHAKES = ("initialize", "server/discover")
_CLIENT_INFO = "io.modelcontextprotocol/clientInfo"


def make_http_server(backend: Backend) -> Server[Any]:
    async def serve(context: ServerRequestContext[Any], work: Callable[[Context], Result]) -> Result:
        request = context.request
        assert isinstance(request, Request)
        client_info = (context.params or {}).get("clientInfo") or (context.meta or {}).get(_CLIENT_INFO)
        return await backend.run(lambda sql: work(context_for(backend, sql, request, client_info)))

    async def call_tool(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await serve(context, lambda member: result_of(member, call.name, call.arguments or {}))
        except Exception as error:
            result = failure_of(error)
        return types.CallToolResult.model_validate(result)

    async def list_tools(context: ServerRequestContext[Any], _params: object) -> types.ListToolsResult:
        assert isinstance(context.request, Request)
        listed = listed_tools(is_local=False, lists_all=context.request.headers.get("zm-tools") == "all")
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool_json(each)) for each in listed])

    async def add_instructions(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        result = await call_next(ctx)
        if ctx.method not in _HANDSHAKES or not isinstance(result, dict):
            return result
        try:
            return result | {"instructions": await serve(ctx, mcp_instructions)}
        except StoreError as error:
            raise without_cause(error) from None

    server: Server[Any] = Server(NAME, version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
    server.middleware.append(add_instructions)
    return server
