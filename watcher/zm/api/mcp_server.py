"""The tools as a server of the official MCP SDK, which is slow to import."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import orjson
from mcp import types
from mcp.server import Server, ServerRequestContext

from zm import NAME, __version__
from zm.api.catalog import TOOLS
from zm.api.listing import Listed, described, unwrapped
from zm.api.operation import Effect
from zm.api.results import Json
from zm.base.errors import ZmError
from zm.memory.fence import json_without_marks, without_marks

log = logging.getLogger(__name__)

CallTool = Callable[[ServerRequestContext[Any], str, Json], Awaitable[Json]]
ListTools = Callable[[ServerRequestContext[Any]], Awaitable[Sequence[Listed]]]


def make_server(instructions: str, tools: ListTools, call: CallTool, log_hint: str) -> Server[Any]:
    async def list_tools(context: ServerRequestContext[Any], _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_as_tool(each) for each in await tools(context)])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            name, arguments = unwrapped(params.name, params.arguments or {})
            result = described(name) if arguments is None else await call(context, name, arguments)
        except ZmError as error:
            return _failure(error.code, without_marks(str(error)))
        except Exception:
            log.exception("A tool failed")
            return _failure("internal", f"zero-memory hit a fault of its own. {log_hint}")
        if not TOOLS[name].reads_workspace:  # An edit must quote the workspace's file exactly.
            result = json_without_marks(result)
        return types.CallToolResult(content=[_as_text(result)], structured_content=result)

    return Server(
        NAME, version=__version__, instructions=instructions, on_list_tools=list_tools, on_call_tool=call_tool
    )


def _as_tool(tool: Listed) -> types.Tool:
    annotations = types.ToolAnnotations(
        read_only_hint=tool.effect == Effect.READS,
        destructive_hint=tool.effect in (Effect.OVERWRITES, Effect.PUBLISHES),
        open_world_hint=tool.effect == Effect.PUBLISHES,
    )
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.input_schema, annotations=annotations
    )


def _failure(code: str, message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[_as_text({"error": {"code": code, "message": message}})], is_error=True)


def _as_text(value: Json) -> types.TextContent:
    return types.TextContent(type="text", text=orjson.dumps(value).decode())
