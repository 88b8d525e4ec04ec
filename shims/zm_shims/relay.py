"""Run as `python -I -S relay.py STATE_DIR`: MCP on stdio, carried to the daemon's socket and back.

It outlives the daemon. Calls that were in flight get an error; the next message reconnects and replays the handshake.
"""

import _socket
import json
import os
import re
import select
import sys
import time
from typing import Any

if __name__ == "__main__":
    sys.path.append(os.path.dirname(os.path.dirname(__file__)))

from zm_shims.daemon_socket import MAX_BODY_BYTES, connect, request
from zm_shims.launch import start_and_connect, start_in_background
from zm_shims.wire import ACKNOWLEDGE_SECONDS, ACKNOWLEDGEMENT

_ATTEMPTS = 3
START_SECONDS = 10
ANSWER_SECONDS = 30
REPLAY_ID = "zm-relay-replay"
_INVALID_REQUEST, _INTERNAL_ERROR = -32600, -32603
# A message's own id stands before its parameters or after them.
_ID, _OTHERS = rb'"id"\s*:\s*(-?\d{1,20}|"[^"\\]{0,200}")', rb'\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*'
_ID_FIRST, _ID_LAST = rb"\A\s*\{(?:%s,)*\s*%s\s*[,}]" % (_OTHERS, _ID), rb"%s\s*(?:,%s)*\}\s*\Z" % (_ID, _OTHERS)
_END_BYTES = 1000


class Relay:
    def __init__(self, state: bytes) -> None:
        self._state = state
        self._folder = _working_folder()
        self._main_checkout = _main_checkout(self._folder)
        self._daemon: _socket.socket | None = None
        self._from_daemon = b""
        self._handshake: list[dict[str, Any]] = []
        self._in_flight: dict[str | int, float] = {}
        self._replaying = False

    def run(self) -> None:
        from_client = b""
        sources = [0]
        while sources or self._in_flight:
            daemon = [self._daemon.fileno()] if self._daemon else []
            ready = select.select(sources + daemon, [], [], 1 if self._in_flight else None)[0]
            if daemon and daemon[0] in ready:
                self._receive()
            elif 0 in ready:
                chunk = os.read(0, 1 << 20)
                if not chunk:
                    sources = []
                *lines, from_client = (from_client + (chunk or b"\n")).split(b"\n")
                if len(from_client) > MAX_BODY_BYTES + _END_BYTES:
                    from_client = from_client[:MAX_BODY_BYTES] + from_client[-_END_BYTES:]
                for line in filter(bytes.strip, lines):
                    self._forward(line)
            elif self._in_flight and time.monotonic() - min(self._in_flight.values()) > ANSWER_SECONDS:
                self._hang_up("it did not answer in time")
                start_in_background(self._state)

    def _forward(self, line: bytes) -> None:
        if len(line) > MAX_BODY_BYTES:
            _print(error_reply(id_in(line), _INVALID_REQUEST, f"A message is limited to {MAX_BODY_BYTES >> 20} MiB."))
            return
        if line.lstrip().startswith(b"["):
            _refuse_batch(line)
            return
        if self._main_checkout and not self._in_flight and not os.path.isdir(self._folder):
            # The worktree was removed after its merge, and the session goes on.
            self._folder, self._main_checkout = self._main_checkout, None
            self._hang_up("")
        message = _parse(line)
        method, call_id = message.get("method"), message.get("id")
        if method == "notifications/cancelled":
            self._settle(message.get("params"), "requestId")
        failure = self._deliver(line)
        if method and isinstance(call_id, str | int):
            self._in_flight[call_id] = time.monotonic()
        if failure:
            self._hang_up(failure)
        if method == "initialize":
            self._handshake = [{**message, "id": REPLAY_ID}]
        elif method == "notifications/initialized":
            self._handshake[1:] = [message]

    def _deliver(self, line: bytes) -> str | None:
        """Returns the cause of a failure. Trying again is safe, since the daemon has not taken the message."""
        failure = None
        for _ in range(_ATTEMPTS):
            try:
                (self._daemon or self._connect()).sendall(line + b"\n")
            except OSError as error:
                self._hang_up(failure := str(error))
            else:
                return None
        return failure

    def _connect(self) -> _socket.socket:
        try:
            daemon = connect(self._state)
        except (FileNotFoundError, ConnectionRefusedError):
            daemon = start_and_connect(self._state, START_SECONDS)
        self._daemon = daemon
        daemon.settimeout(ACKNOWLEDGE_SECONDS)
        session_ids = [name + b"=" + value for name, value in os.environb.items() if name.endswith(b"_SESSION_ID")]
        daemon.sendall(request(b"mcp", [self._folder, *session_ids]))
        try:
            if daemon.recv(100) != ACKNOWLEDGEMENT:
                raise ConnectionError("the daemon stopped")
        except TimeoutError:
            start_in_background(self._state)
            raise
        daemon.settimeout(ANSWER_SECONDS)
        for message in self._handshake:
            self._replaying = "id" in message
            daemon.sendall(json.dumps(message).encode() + b"\n")
            while self._replaying:
                self._receive()
        return daemon

    def _receive(self) -> None:
        try:
            chunk = self._daemon.recv(1 << 20) if self._daemon else b""
        except OSError:
            chunk = b""
        if not chunk:
            self._hang_up("the daemon stopped")
            return
        *lines, self._from_daemon = (self._from_daemon + chunk).split(b"\n")
        for line in lines:
            message = _parse(line)
            if message.get("id") == REPLAY_ID:
                self._replaying = False
                continue
            if "method" not in message:
                self._settle(message, "id")
            _print(line)

    def _settle(self, message: object, key: str) -> None:
        if isinstance(message, dict) and isinstance(message.get(key), str | int):
            self._in_flight.pop(message[key], None)

    def _hang_up(self, cause: str) -> None:
        if self._daemon:
            self._daemon.close()
        self._daemon, self._from_daemon, self._replaying = None, b"", False
        for call_id in self._in_flight:
            reason = f"zero-memory is unavailable: {cause}. Try again; `zm status` says more."
            _print(error_reply(call_id, _INTERNAL_ERROR, reason))
        self._in_flight.clear()


def _parse(line: bytes) -> dict[str, Any]:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def _working_folder() -> bytes:
    try:
        return os.getcwdb()
    except FileNotFoundError:
        return os.environb.get(b"PWD", b"/")


def _main_checkout(folder: bytes) -> bytes | None:
    """Returns it if the folder lies in a linked worktree."""
    while not os.path.lexists(dot_git := os.path.join(folder, b".git")) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    try:
        with open(dot_git, "rb") as file:
            main, is_linked, _ = file.read(4096).removeprefix(b"gitdir: ").partition(b"/.git/worktrees/")
    except OSError:
        return None
    return os.path.normpath(os.path.join(folder, main)) if is_linked else None


def id_in(line: bytes) -> str | int | None:
    """Finds the id of a message that cannot be parsed."""
    found = re.search(_ID_FIRST, line[:_END_BYTES]) or re.search(_ID_LAST, line[-_END_BYTES:])
    if found is None:
        return None
    return found[1][1:-1].decode(errors="replace") if found[1].startswith(b'"') else int(found[1])


def error_reply(call_id: object, code: int, reason: str) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": call_id, "error": {"code": code, "message": reason}}).encode()


def _refuse_batch(line: bytes) -> None:
    batch = _parse(b'{"batch": %s}' % line).get("batch", [])
    ids = [each["id"] for each in batch if isinstance(each, dict) and "id" in each]
    refusals = [
        error_reply(each, _INVALID_REQUEST, "Send each request on a line of its own.") for each in ids or [None]
    ]
    _print(b"[%s]" % b",".join(refusals) if ids else refusals[0])


def _print(line: bytes) -> None:
    try:
        sys.stdout.buffer.write(line + b"\n")
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os._exit(0)


if __name__ == "__main__":
    try:
        Relay(os.fsencode(sys.argv[1])).run()
    except KeyboardInterrupt:
        sys.exit(0)
