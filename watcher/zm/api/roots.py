"""Asks an MCP client for the folders of its workspace."""

from contextlib import suppress
from urllib.parse import unquote, urlsplit

import anyio
from mcp import types
from mcp.server.session import ServerSession

_SECONDS = 2


async def roots_of(session: ServerSession) -> tuple[str, ...]:
    """Returns none if the client offers none or answers wrongly. The protocol's 2026 revision cannot be asked."""
    if session.client_capabilities and session.client_capabilities.roots is not None and session.can_send_request:
        with anyio.move_on_after(_SECONDS), suppress(Exception):
            listed = await session.send_request(types.ListRootsRequest(), types.ListRootsResult)
            return tuple(unquote(urlsplit(str(root.uri)).path) for root in listed.roots)
    return ()
