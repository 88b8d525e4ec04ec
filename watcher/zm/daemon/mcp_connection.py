"""Serves MCP over one relay's connection."""

import io
import math
import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

import anyio
import orjson
from anyio.from_thread import BlockingPortalProvider
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from zm.api.catalog import TOOLS, perform
from zm.api.context import Context
from zm.api.listing import Listed
from zm.api.mcp_server import make_server
from zm.api.operations.briefing import mcp_instructions, tools_for
from zm.api.results import Json
from zm.api.roots import roots_of
from zm.api.runtime import Runtime
from zm.api.services import Caller
from zm.base.formats import fastjson
from zm.base.redaction import redact
from zm.base.text import storable
from zm.clients.client import CLIENT_VARIABLE, FOLDER_VARIABLE
from zm.clients.records import embedded_object
from zm.clients.table import CLIENTS, client_for_mcp
from zm.daemon.server import Request
from zm.projects.places import locate
from zm_shims.daemon_socket import MAX_BODY_BYTES
from zm_shims.relay import error_reply, id_in

# All connections share one, since each loop takes three descriptors and macOS allows only 256.
_EVENT_LOOP = BlockingPortalProvider()


class _Lines:
    """The connection as the text file that the SDK's stdio transport expects."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._unread = ""
        self._writing = threading.Lock()

    def peek(self) -> str:
        self._unread = self.readline()
        return self._unread

    def readline(self) -> str:
        line, self._unread = self._unread, ""
        with suppress(OSError):
            while not line and (raw := self._request.stream.readline(MAX_BODY_BYTES + 1)):
                self._request.note_activity()
                line = self._well_formed(raw)
        return line

    def write(self, text: str) -> None:
        with self._writing, suppress(OSError):  # Reading ends too, which closes the session.
            self._request.connection.sendall(text.encode())

    def flush(self) -> None:
        pass

    def _well_formed(self, raw: bytes) -> str:
        """The SDK does not answer a request that it cannot parse under its id, so the client would wait for ever."""
        try:
            line = orjson.dumps(fastjson.load(raw))
            message = types.jsonrpc_message_adapter.validate_json(line)
            if id_in(raw) is None or not isinstance(message, types.JSONRPCNotification):
                return line.decode()
        except (TypeError, ValueError):
            pass
        self.write(error_reply(id_in(raw), types.INVALID_REQUEST, "This is not a JSON-RPC request.").decode() + "\n")
        return ""


def serve(runtime: Runtime, request: Request) -> None:
    request.connection.settimeout(None)
    lines = _Lines(request)
    folder, variables = storable(request.fields[0]), request.variables(after_fields=1)
    announced, offers_roots = _introduction(lines.peek())
    client = CLIENTS.get(variables.get(CLIENT_VARIABLE, "")) or client_for_mcp(announced)
    # A client that does not expand its own variables passes on their names.
    is_named = os.path.isabs(named := storable(variables.get(FOLDER_VARIABLE, ""))) and os.path.isdir(named)
    folder = named if is_named else folder
    # An editor may start its servers in the home or in its own folder, and name its workspace only when asked.
    place, home = locate(folder), os.path.realpath(runtime.paths.home)
    goes_by_roots = offers_roots and not is_named and (place.common_git_dir is None or place.root == home)

    def context_for(session_id: str | None = None, roots: tuple[str, ...] = ()) -> Context:
        name, settings = client.name if client else announced, runtime.settings(variables).settings
        workspace = next(filter(os.path.isdir, roots), folder) if goes_by_roots else folder
        return Context(Caller(name, workspace, settings, session_id, roots, variables), runtime)

    def call(name: str, arguments: Json, metadata: Mapping[str, Any], roots: tuple[str, ...]) -> Json:
        stated = client.calling_session(metadata, variables) if client else None
        context = context_for(storable(stated)[:200] if isinstance(stated, str) else None, roots)
        for root in roots if goes_by_roots and name in TOOLS and not TOOLS[name].reads_workspace else ():
            context.core.consent.refuse_if_ignored(locate(root))
        return perform(context, name, arguments)

    async def call_in_thread(incoming: ServerRequestContext[Any], name: str, arguments: Json) -> Json:
        needs_roots = goes_by_roots or (name in TOOLS and TOOLS[name].reads_workspace)
        roots = await roots_of(incoming.session) if needs_roots else ()
        return await anyio.to_thread.run_sync(call, name, arguments, incoming.meta or {}, roots)

    async def tools(incoming: ServerRequestContext[Any]) -> list[Listed]:
        roots = await roots_of(incoming.session) if goes_by_roots else ()
        return await anyio.to_thread.run_sync(lambda: tools_for(context_for(roots=roots)))

    instructions = mcp_instructions(context_for(), knows_project=not (goes_by_roots and place.root in (home, "/")))
    with _EVENT_LOOP as loop:
        loop.call(_run, make_server(instructions, tools, call_in_thread, "`zm logs` shows it."), lines)


async def _run(server: Server[Any], lines: _Lines) -> None:
    anyio.to_thread.current_default_thread_limiter().total_tokens = (
        math.inf
    )  # Each connection keeps one thread reading.
    file = anyio.wrap_file(cast(io.TextIOWrapper, lines))
    async with stdio_server(file, file) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _introduction(first_message: str) -> tuple[str, bool]:
    """Returns the client's name, which both handshakes give, and whether it can be asked for its roots."""
    params = embedded_object(embedded_object(first_message).get("params"))
    about = params.get("clientInfo") or embedded_object(params.get("_meta")).get("io.modelcontextprotocol/clientInfo")
    name = embedded_object(about).get("name")
    announced = " ".join(redact(name).split())[:60] if isinstance(name, str) else ""
    return announced or "mcp", "roots" in embedded_object(params.get("capabilities"))
