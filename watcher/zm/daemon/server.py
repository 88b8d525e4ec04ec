"""The socket server: a thread for each connection."""

import logging
import os
import select
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from io import BufferedIOBase

from zm_shims import wire
from zm_shims.daemon_socket import PROTOCOL

log = logging.getLogger(__name__)

_REQUEST_SECONDS = 5
# Longer than a hook can wait behind honest work, such as the rewriting of a large store.
_WEDGED_SECONDS = 20


class CallerLeft(Exception):
    """Nobody is waiting for the reply any more."""


@dataclass(frozen=True)
class Request:
    connection: socket.socket
    stream: BufferedIOBase
    fields: list[str]
    body: bytes
    note_activity: Callable[[], None]  # A connection that stays open says so whenever it is used.

    def variables(self, after_fields: int) -> dict[str, str]:
        return dict(field.partition("=")[::2] for field in self.fields[after_fields:])

    def send(self, status: str, body: bytes = b"") -> None:
        try:
            self.connection.sendall(wire.reply(status, body))
        except OSError:
            raise CallerLeft from None


Handler = Callable[[Request], None]


class Server:
    def __init__(self, listener: socket.socket, stop: Callable[[], None]) -> None:
        self._listener = listener
        self._stop = stop
        self._handlers: Mapping[str, Handler] = {}
        self._opened = threading.Event()
        self._hooks_began: dict[socket.socket, float] = {}
        self._accepting = threading.Lock()
        self._connections: dict[socket.socket, bool] = {}  # Whether each may be closed when nothing is going on.
        self._active_at = time.monotonic()

    def open(self, handlers: Mapping[str, Handler]) -> None:
        """Starts answering. Until now, requests other than pings have waited."""
        self._handlers = handlers
        self._opened.set()

    def is_wedged(self) -> bool:
        """Tells whether a hook is stuck. Such a daemon may still answer pings, so nobody else would replace it."""
        return any(time.monotonic() - began > _WEDGED_SECONDS for began in list(self._hooks_began.values()))

    def close_if_idle(self, seconds: float) -> bool:
        """Takes no more connections if nothing has been asked for so long. An MCP relay reconnects by itself."""
        self._accepting.acquire()
        if time.monotonic() - self._active_at < seconds or not all(list(self._connections.values())):
            self._accepting.release()
            return False
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        return True

    def accept_forever(self) -> None:
        while True:
            try:
                select.select([self._listener], [], [])
                with self._accepting:
                    connection, _ = self._listener.accept()
                    self._connections[connection] = False
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()
            except (OSError, RuntimeError):
                log.exception("Cannot take a connection")
                time.sleep(0.5)

    def _note_activity(self) -> None:
        self._active_at = time.monotonic()

    def _serve(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as stream, suppress(CallerLeft), ExitStack() as afterwards:
            afterwards.callback(self._connections.pop, connection)
            connection.settimeout(_REQUEST_SECONDS)
            try:
                version, kind, fields, body = wire.read_request(stream)
            except (OSError, ValueError):
                return
            request = Request(connection, stream, [os.fsdecode(field) for field in fields], body, self._note_activity)
            self._connections[connection] = kind == "mcp"
            if kind in ("hook", "command"):
                afterwards.callback(self._note_activity)
            try:
                self._dispatch(version, kind, request)
            except CallerLeft:
                raise
            except Exception:
                log.exception("A %s request failed", kind)
                request.send("error", b"The daemon hit a fault of its own. `zm logs` shows it.")
            finally:
                self._hooks_began.pop(connection, None)

    def _dispatch(self, version: int, kind: str, request: Request) -> None:
        if version > PROTOCOL:  # The program was upgraded under us; the caller starts the new daemon.
            self._stop()
            request.send("outdated")
        elif kind == "ping":
            request.send("ok")
        elif kind == "stop":  # From a caller that cannot send a signal, such as one in a container.
            request.send("ok")
            self._stop()
        else:
            if kind in ("command", "mcp"):
                request.send("progress")  # The acknowledgement.
            self._opened.wait()
            if kind == "hook":
                self._hooks_began[request.connection] = time.monotonic()
            if version == PROTOCOL and kind in self._handlers:
                self._handlers[kind](request)
            else:
                request.send("error", b"The daemon does not know this request. Run `zm daemon restart`.")
