"""Serves MCP over one relay's connection."""

import io
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

import anyio
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from zm.api.catalog import TOOLS, call_tool
from zm.api.context import Context
from zm.api.mcp_server import make_server
from zm.api.results import Json
from zm.api.roots import roots_of
from zm.api.services import Caller
from zm.base.errors import ZmError
from zm.base.formats import fastjson
from zm.base.redaction import redact
from zm.base.text import storable
from zm.briefing.instructions import instructions_for
from zm.clients.client import CLIENT_VARIABLE, FOLDER_VARIABLE, Client
from zm.clients.table import CLIENTS, client_for_mcp
from zm.consent.markers import is_rules_only
from zm.daemon.server import Request
from zm.memory.memories import visible_from
from zm.memory.staleness import Staleness
from zm.projects.places import locate
from zm_shims.exchange import MAX_BODY_BYTES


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


def serve_mcp(context: Context, request: Request) -> None:
    request.connection.settimeout(None)
    lines = _Lines(request)
    folder, variables = storable(request.fields[0]), request.variables(after_fields=1)
    announced = _announced_name(lines.peek())
    client = CLIENTS.get(variables.get(CLIENT_VARIABLE, "")) or client_for_mcp(announced)
    # A client that does not expand its own variables passes on their names.
    if os.path.isabs(named := storable(variables.get(FOLDER_VARIABLE, ""))) and os.path.isdir(named):
        folder = named

    def call(name: str, arguments: Json, metadata: Mapping[str, Any], roots: tuple[str, ...]) -> Json:
        stated = client.calling_session(metadata, variables) if client else None
        session_id = storable(stated)[:200] if isinstance(stated, str) else None
        settings = context.settings(variables).settings
        caller = Caller(client.name if client else announced, folder, settings, session_id, roots=roots)
        core = context.core()
        core.encoder.wait()
        context.await_hooks()
        with core.repository.writing():
            result = call_tool(core.services, caller, name, arguments)
        core.briefing_files.refresh()
        return result

    async def call_in_thread(incoming: ServerRequestContext[Any], name: str, arguments: Json) -> Json:
        roots = await roots_of(incoming.session) if name in TOOLS and TOOLS[name].reads_workspace else ()
        return await anyio.to_thread.run_sync(call, name, arguments, incoming.meta or {}, roots)

    anyio.run(_run, make_server(_instructions(context, folder, client), call_in_thread, "`zm logs` shows it."), lines)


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


def _instructions(context: Context, folder: str, client: Client | None) -> str:
    try:
        core, place = context.core(), locate(folder)
        if marker := core.consent.ignore_marker(place):
            if is_rules_only(marker):
                return "zero-memory stores nothing in this project. Call only memory_save and memory_forget."
            return "zero-memory is switched off in this project. Do not call its tools."
        project = core.projects.find(place) if folder != "/" else None
        if project and core.projects.get(project.id):
            core.repository.read(place, project.id)
        rules = core.store.memories.rules(visible_from(project.id if project else None))
        rules = Staleness(core.memories, place, project.id, hurried=True).judged_rules(rules) if project else rules
    except ZmError as error:
        return f"zero-memory is unavailable. {error}"
    return instructions_for(project, rules, capped=bool(client and client.profile.can.instructions_are_capped))
