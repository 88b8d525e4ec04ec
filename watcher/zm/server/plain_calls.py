"""Answers the commonest request, a small and well-formed tool call, without the MCP SDK.

For each request the SDK starts a session with tasks and streams of its own, which costs a third as much as a recall.
Whatever is not plainly such a call is left to the SDK, which also words every refusal.
"""

from typing import NamedTuple

import orjson
from starlette.requests import HTTPConnection
from starlette.responses import Response

from zm.api.results import Json

_MOST_BYTES = 16_384  # So much is read before the sender is known.
_VERSIONS = (None, "2025-03-26", "2025-06-18", "2025-11-25")


class PlainCall(NamedTuple):
    id: int | str
    name: str
    arguments: Json

    def answered_with(self, result: Json) -> Response:
        body = orjson.dumps({"jsonrpc": "2.0", "id": self.id, "result": result})
        return Response(body, media_type="application/json")


def may_be_plain_call(request: HTTPConnection) -> bool:
    headers, length = request.headers, request.headers.get("content-length", "")
    return (
        (request.scope["method"], request.scope["path"]) == ("POST", "/mcp")
        and length.isdecimal()
        and int(length) <= _MOST_BYTES
        and headers.get("content-type") == "application/json"
        and "application/json" in headers.get("accept", "").replace(" ", "").split(",")
        and headers.get("mcp-protocol-version") in _VERSIONS
    )


def plain_call_in(body: bytes) -> PlainCall | None:
    try:
        message = orjson.loads(body)
    except orjson.JSONDecodeError:
        return None
    match message:
        case {
            "jsonrpc": "2.0",
            "id": int() | str() as call_id,
            "method": "tools/call",
            "params": {"name": str(name), "arguments": dict(arguments)} as params,
        } if not isinstance(call_id, bool) and b"io.modelcontextprotocol/" not in body:
            return PlainCall(call_id, name, arguments) if params.keys() <= {"name", "arguments", "_meta"} else None
    return None
