"""Serves the tools over one relay's connection, to the client and the project that it is for."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from zm.api.catalog import TOOLS, perform
from zm.api.context import Context
from zm.api.listing import described, unwrapped
from zm.api.operations.briefing import mcp_instructions, tools_for
from zm.api.results import Json
from zm.api.runtime import Runtime
from zm.api.services import Caller
from zm.api.tool_calls import failed, succeeded, tool_json
from zm.base.redaction import redact
from zm.base.text import one_line, storable
from zm.clients.client import CLIENT_VARIABLE, FOLDER_VARIABLE
from zm.clients.table import CLIENTS, client_for_mcp
from zm.daemon.mcp_protocol import McpSession
from zm.daemon.server import Request
from zm.projects.places import locate
from zm_shims.daemon_socket import MAX_BODY_BYTES


def serve(runtime: Runtime, request: Request) -> None:
    def lines() -> Iterator[bytes]:
        with suppress(OSError):
            while line := request.stream.readline(MAX_BODY_BYTES + 1):
                request.note_activity()
                yield line

    def send(line: bytes) -> None:
        with suppress(OSError):  # Reading ends too, which closes the session.
            request.connection.sendall(line)

    request.connection.settimeout(None)
    McpSession(send, partial(_Tools, runtime, request)).serve(lines())


class _Tools:
    def __init__(self, runtime: Runtime, request: Request, session: McpSession) -> None:
        self._runtime = runtime
        self._session = session
        self._variables = request.variables(after_fields=1)
        announced = one_line(redact(session.client_name))[:60] or "mcp"
        self._client = CLIENTS.get(self._variables.get(CLIENT_VARIABLE, "")) or client_for_mcp(announced)
        self._name = self._client.name if self._client else announced
        # A client that does not expand its own variables passes on their names.
        named = storable(self._variables.get(FOLDER_VARIABLE, ""))
        is_named = os.path.isabs(named) and os.path.isdir(named)
        self._folder = named if is_named else storable(request.fields[0])
        # An editor may start its servers in the home or in its own folder, and name its workspace only when asked.
        place = locate(self._folder)
        self._is_at_home = place.root in (os.path.realpath(runtime.paths.home), "/")
        self._may_be_elsewhere = not is_named and (place.common_git_dir is None or self._is_at_home)

    @property
    def _goes_by_roots(self) -> bool:
        return self._may_be_elsewhere and self._session.offers_roots

    def instructions(self) -> str:
        return mcp_instructions(self._context(()), knows_project=not (self._goes_by_roots and self._is_at_home))

    def listed(self) -> list[Json]:
        return list(map(tool_json, tools_for(self._context(self._session.roots() if self._goes_by_roots else ()))))

    def call(self, name: str, arguments: Json, metadata: Json) -> Json:
        try:
            tool, given = unwrapped(name, arguments)
            return succeeded(tool, described(tool) if given is None else self._perform(metadata, tool, given))
        except Exception as error:
            return failed(error, log_hint="`zm logs` shows it.")

    def _perform(self, metadata: Json, name: str, arguments: Json) -> Json:
        reads_workspace = name in TOOLS and TOOLS[name].reads_workspace
        roots = self._session.roots() if self._goes_by_roots or reads_workspace else ()
        stated = self._client.calling_session(metadata, self._variables) if self._client else None
        context = self._context(roots, storable(stated)[:200] if isinstance(stated, str) else None)
        for root in () if reads_workspace else roots:
            context.core.consent.refuse_if_ignored(locate(root))
        return perform(context, name, arguments)

    def _context(self, roots: tuple[str, ...], session_id: str | None = None) -> Context:
        folder = next(filter(os.path.isdir, roots), self._folder) if self._goes_by_roots else self._folder
        settings = self._runtime.settings(self._variables).settings
        return Context(Caller(self._name, folder, settings, session_id, roots, self._variables), self._runtime)
