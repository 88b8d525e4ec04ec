"""Serves MCP over one relay's connection."""

import io
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

import anyio
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from zm.api.catalog import TOOLS, perform
from zm.api.context import Context
from zm.api.mcp_server import make_server
from zm.api.operations.briefing import mcp_instructions
from zm.api.results import Json
from zm.api.roots import roots_of
from zm.api.runtime import Runtime
from zm.api.services import Caller
from zm.base.formats import fastjson
from zm.base.redaction import redact
from zm.base.text import storable
from zm.clients.client import CLIENT_VARIABLE, FOLDER_VARIABLE
from zm.clients.table import CLIENTS, client_for_mcp
from zm.daemon.server import Request
from zm_shims.daemon_socket import MAX_BODY_BYTES


class _Lines:
    """The connection as the text file that the SDK's stdio transport expects."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._unread = ""

    def peek(self) -> str:
        self._unread = self.readline()
        return self._unread

    def readline(self) -> str:
        line, self._unread = self._unread, ""
        with suppress(OSError):
            return line or self._request.stream.readline(MAX_BODY_BYTES + 1).decode(errors="replace")
        return ""

    def write(self, text: str) -> None:
        with suppress(OSError):  # Reading ends too, which closes the session.
            self._request.connection.sendall(text.encode())

    def flush(self) -> None:
        pass


def serve(runtime: Runtime, request: Request) -> None:
    request.connection.settimeout(None)
    lines = _Lines(request)
    folder, variables = storable(request.fields[0]), request.variables(after_fields=1)
    announced = _announced_name(lines.peek())
    client = CLIENTS.get(variables.get(CLIENT_VARIABLE, "")) or client_for_mcp(announced)
    # A client that does not expand its own variables passes on their names.
    if os.path.isabs(named := storable(variables.get(FOLDER_VARIABLE, ""))) and os.path.isdir(named):
        folder = named

    def context_for(session_id: str | None = None, roots: tuple[str, ...] = ()) -> Context:
        name, settings = client.name if client else announced, runtime.settings(variables).settings
        return Context(Caller(name, folder, settings, session_id, roots, variables), runtime)

    def call(name: str, arguments: Json, metadata: Mapping[str, Any], roots: tuple[str, ...]) -> Json:
        stated = client.calling_session(metadata, variables) if client else None
        return perform(context_for(storable(stated)[:200] if isinstance(stated, str) else None, roots), name, arguments)

    async def call_in_thread(incoming: ServerRequestContext[Any], name: str, arguments: Json) -> Json:
        roots = await roots_of(incoming.session) if name in TOOLS and TOOLS[name].reads_workspace else ()
        return await anyio.to_thread.run_sync(call, name, arguments, incoming.meta or {}, roots)

    anyio.run(_run, make_server(mcp_instructions(context_for()), call_in_thread, "`zm logs` shows it."), lines)


async def _run(server: Server[Any], lines: _Lines) -> None:
    file = anyio.wrap_file(cast(io.TextIOWrapper, lines))
    async with stdio_server(file, file) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _announced_name(first_message: str) -> str:
    """Both handshakes, `initialize` and `server/discover`, name the client."""
    try:
        params = fastjson.load(first_message.encode())["params"]
        name = (params.get("clientInfo") or params["_meta"]["io.modelcontextprotocol/clientInfo"])["name"]
        return " ".join(redact(name).split())[:60] or "mcp"
    except (AttributeError, LookupError, TypeError, ValueError):
        return "mcp"
