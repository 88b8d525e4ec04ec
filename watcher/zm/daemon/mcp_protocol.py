"""The part of MCP that a server of tools needs, over lines of JSON-RPC.

The official SDK would add a second to the first answer after each start or rest, by when Codex has stopped waiting for
the tools, and a fifth to the daemon's memory. The tests talk to this with that SDK's client, in both of its eras.
"""

import itertools
import logging
import queue
import threading
from collections.abc import Callable, Iterable
from typing import Protocol
from urllib.parse import unquote, urlsplit

import orjson

from zm import NAME, __version__
from zm.api.results import Json
from zm.base.formats import fastjson
from zm.clients.records import embedded_object
from zm_shims.relay import id_in

log = logging.getLogger(__name__)

# These begin with a handshake. In the later ones, each request names its version and its client.
_WITH_HANDSHAKE = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_WITHOUT_HANDSHAKE = ("2026-07-28",)
_META = "io.modelcontextprotocol/"
_SERVER = {"name": NAME, "version": __version__}
_CAPABILITIES = {"tools": {"listChanged": False}}
_NOT_CACHED = {"cacheScope": "private", "ttlMs": 0}
_INVALID_REQUEST, _NO_SUCH_METHOD, _INVALID_PARAMS, _INTERNAL, _WRONG_VERSION = -32600, -32601, -32602, -32603, -32022
_ROOTS_SECONDS = 2


class Tools(Protocol):
    def instructions(self) -> str: ...

    def listed(self) -> list[Json]: ...

    def call(self, name: str, arguments: Json, metadata: Json) -> Json: ...


class _Refused(Exception):
    def __init__(self, code: int, message: str, **more: object) -> None:
        self.error = {"code": code, "message": message, **more}


class McpSession:
    def __init__(self, send: Callable[[bytes], None], tools_for: Callable[["McpSession"], Tools]) -> None:
        """`tools_for` is called at the first request, when the client has introduced itself."""
        self._send = send
        self._sending = threading.Lock()
        self._tools_for = tools_for
        self._tools: Tools | None = None
        self._numbers = itertools.count()
        self._awaited: dict[str, queue.SimpleQueue[Json]] = {}
        self.client_name = ""
        self.offers_roots = False

    def serve(self, lines: Iterable[bytes]) -> None:
        """Each request gets a thread, since one may wait for the client's answer to a request of ours."""
        for line in lines:
            try:
                message = embedded_object(fastjson.load(line))
            except ValueError:
                message = {}
            method, params, call_id = message.get("method"), message.get("params") or {}, message.get("id")
            if method is None and ("result" in message or "error" in message):
                self._awaited.get(str(call_id), queue.SimpleQueue()).put(message)
            elif not (message.get("jsonrpc") == "2.0" and isinstance(method, str) and isinstance(params, dict)):
                refusal = _Refused(_INVALID_REQUEST, "This is not a JSON-RPC request.")
                self._write(id=call_id if message else id_in(line), error=refusal.error)
            elif call_id is not None:
                self._note_client(method, params)
                threading.Thread(target=self._answer, args=[call_id, method, params], daemon=True).start()

    def roots(self) -> tuple[str, ...]:
        """Returns the folders of the client's workspace, or none if it offers none or answers wrongly."""
        if not self.offers_roots:
            return ()
        self._awaited[call_id := f"zm-{next(self._numbers)}"] = answers = queue.SimpleQueue[Json]()
        self._write(id=call_id, method="roots/list")
        try:
            listed = answers.get(timeout=_ROOTS_SECONDS)["result"]["roots"]
            return tuple(unquote(urlsplit(root["uri"]).path) for root in listed)
        except (queue.Empty, AttributeError, LookupError, TypeError, ValueError):
            return ()
        finally:
            del self._awaited[call_id]

    def _note_client(self, method: str, params: Json) -> None:
        about = params.get("clientInfo") or embedded_object(params.get("_meta")).get(f"{_META}clientInfo")
        if self._tools is None and (about or method.startswith("tools/")):
            self.client_name = name if isinstance(name := embedded_object(about).get("name"), str) else ""
            self.offers_roots = "roots" in embedded_object(params.get("capabilities"))
            self._tools = self._tools_for(self)
        elif method == "initialize":  # It has tried a later version first.
            self.offers_roots = "roots" in embedded_object(params.get("capabilities"))

    def _answer(self, call_id: object, method: str, params: Json) -> None:
        version = embedded_object(params.get("_meta")).get(f"{_META}protocolVersion")
        try:
            if version not in (None, *_WITHOUT_HANDSHAKE):
                versions = {"supported": _WITHOUT_HANDSHAKE, "requested": version}
                raise _Refused(_WRONG_VERSION, "Unsupported protocol version", data=versions)
            result = self._result(method, params, has_handshake=version is None)
            envelope = {"resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}} if version else {}
            self._write(id=call_id, result=result | envelope)
        except _Refused as refusal:
            self._write(id=call_id, error=refusal.error)
        except Exception:
            log.exception("An MCP request failed")
            self._write(id=call_id, error=_Refused(_INTERNAL, "zero-memory hit a fault. `zm logs` shows it.").error)

    def _result(self, method: str, params: Json, *, has_handshake: bool) -> Json:
        if method == "ping":
            return {}
        tools = self._tools or self._tools_for(self)
        match method:
            case "initialize":
                asked = params.get("protocolVersion")
                agreed = {"protocolVersion": asked if asked in _WITH_HANDSHAKE else _WITH_HANDSHAKE[-1]}
                return agreed | {"serverInfo": _SERVER, **_introduction(tools)}
            case "server/discover" if not has_handshake:
                return {"supportedVersions": _WITHOUT_HANDSHAKE, **_introduction(tools), **_NOT_CACHED}
            case "tools/list":
                return {"tools": tools.listed(), **({} if has_handshake else _NOT_CACHED)}
            case "tools/call" if isinstance(name := params.get("name"), str):
                return tools.call(name, embedded_object(params.get("arguments")), embedded_object(params.get("_meta")))
            case "tools/call":
                raise _Refused(_INVALID_PARAMS, "A call must name its tool.")
        raise _Refused(_NO_SUCH_METHOD, "Method not found", data=method)

    def _write(self, **message: object) -> None:
        line = orjson.dumps({"jsonrpc": "2.0", **message}) + b"\n"
        with self._sending:
            self._send(line)


def _introduction(tools: Tools) -> Json:
    return {"capabilities": _CAPABILITIES, "instructions": tools.instructions()}
