"""Talks JSON-RPC, a line at a time, to a program that is started for the purpose."""

import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

_SECONDS = 20


class JsonLinesProgram:
    """Every failure of the program is an OSError."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], folder: str | None = None) -> None:
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            cwd=folder,
            bufsize=0,
            start_new_session=True,
        )
        self._deadline = time.monotonic() + _SECONDS
        self._unread = b""
        self._calls = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._process.communicate(timeout=2)
        except subprocess.TimeoutExpired:
            # The child has not been waited for, so its pid, and the group named after it, cannot be another's yet.
            with suppress(ProcessLookupError, PermissionError):  # macOS refuses if only a zombie is left.
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def notify(self, method: str, **fields: Any) -> None:
        assert self._process.stdin
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n")

    def call(self, method: str, params: dict[str, Any]) -> Any:
        self._calls += 1
        self.notify(method, id=self._calls, params=params)
        while (message := self._receive()).get("id") != self._calls:
            pass
        if "result" not in message:
            raise ConnectionError(f"{method} failed: {message.get('error')}")
        return message["result"]

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout
        while b"\n" not in self._unread:
            if not select.select([self._process.stdout], [], [], max(self._deadline - time.monotonic(), 0))[0]:
                raise TimeoutError("it did not answer")
            if not (chunk := self._process.stdout.read(1 << 16)):
                raise ConnectionError("it exited")
            self._unread += chunk
        line, self._unread = self._unread.split(b"\n", 1)
        with suppress(ValueError):
            if isinstance(message := json.loads(line), dict):
                return message
        return {}
