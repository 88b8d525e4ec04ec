"""Calls the daemon, starting or replacing it if need be."""

import _socket
import errno
import io
import json
import os
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from zm import __version__
from zm.base.disk import obstacle_to_writing
from zm.base.errors import InvalidInput, ZmError
from zm.base.paths import Paths, find_paths, working_folder
from zm.install import locations
from zm.search.model_files import find_in_cache
from zm_shims import launch, wire
from zm_shims.daemon_socket import MAX_BODY_BYTES, connect, request

Json = dict[str, Any]
OnProgress = Callable[[str, int, int], None]

_START_SECONDS = 20
_SILENCE_SECONDS = 120
_IN_A_SANDBOX = (
    "This command runs in a sandbox that does not let it reach the daemon's socket. Use the zero-memory MCP tools, or "
    "run it outside the sandbox."
)


class DaemonUnavailable(ZmError):
    pass


class InSandbox(DaemonUnavailable):
    pass


class _MustBeReplaced(Exception):
    """It is frozen or outdated, and has not acted on the request."""


class _WasStopping(Exception):
    """It has not acted on the request."""


class _Incoming(io.RawIOBase):
    """What `socket.makefile` gives, without the time that it takes to import that module."""

    def __init__(self, connection: _socket.socket) -> None:
        self._connection = connection

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._connection.recv_into(buffer)


def call(command: str, on_progress: OnProgress | None = None, /, **given: object) -> Json:
    paths, model = locations.daemon_paths(), find_in_cache()
    if locations.has_lapsed_variable():
        adopt_locations()
    message = {
        "version": __version__,
        "command": command,
        "folder": working_folder(),
        "cached_model": model and str(model),
        "given": given,
    }
    body = json.dumps(message).encode()
    if len(body) > MAX_BODY_BYTES:
        raise InvalidInput(f"A request is limited to {MAX_BODY_BYTES >> 20} MiB.")
    for _ in range(3):
        try:
            return _exchange(_connect(paths), body, on_progress)
        except _WasStopping:
            time.sleep(0.05)
        except _MustBeReplaced:
            from zm.daemon import singleton

            singleton.stop(paths, patience=1)
    raise DaemonUnavailable(f"The daemon does not answer.{_last_logged(paths)}")


def adopt_locations() -> None:
    """Makes this command's locations the daemon's. A daemon that runs with others is stopped."""
    if locations.record_locations(locations.command_variables()):
        from zm.daemon import singleton

        singleton.stop(find_paths())


def _connect(paths: Paths) -> _socket.socket:
    state = os.fsencode(paths.state)
    try:
        try:
            connection = connect(state)
        except (FileNotFoundError, ConnectionRefusedError):
            if locations.agrees_with_record(paths):  # Then only the PATH can have changed.
                adopt_locations()
            connection = launch.start_and_connect(state, _START_SECONDS)
    except OSError as error:
        from zm.daemon import singleton

        if error.errno in (errno.EPERM, errno.EACCES) and not error.filename and _is_ours(paths):
            raise InSandbox(_IN_A_SANDBOX) from None
        singleton.refuse_if_held_elsewhere(paths)
        cause = f"{error.filename or paths.state}: {error.strerror}" if error.strerror else error
        cause = obstacle_to_writing(paths.state) or cause
        raise DaemonUnavailable(f"The daemon cannot be reached or started: {cause}.{_last_logged(paths)}") from None
    return connection


def _is_ours(paths: Paths) -> bool:
    """Whether the state folder's own mode is not what keeps this process out."""
    return not paths.state.exists() or os.access(paths.state, os.X_OK)


def _exchange(connection: _socket.socket, body: bytes, on_progress: OnProgress | None) -> Json:
    with closing(connection), io.BufferedReader(_Incoming(connection)) as stream:
        connection.settimeout(wire.ACKNOWLEDGE_SECONDS)
        try:
            connection.sendall(request(b"command", [], body))
            status, reply = wire.read_reply(stream)
        except TimeoutError:
            raise _MustBeReplaced from None
        except (OSError, ValueError):
            raise _WasStopping from None
        connection.settimeout(_SILENCE_SECONDS)
        try:
            while status == "progress":
                if reply and on_progress:
                    on_progress(*json.loads(reply))
                status, reply = wire.read_reply(stream)
        except (OSError, ValueError):
            time.sleep(0.05)  # For its last words to reach the log.
            raise DaemonUnavailable(f"The daemon stopped answering. Try again.{_last_logged(find_paths())}") from None
    if status == "outdated":
        raise _MustBeReplaced
    if status != "ok":
        raise ZmError(reply.decode())
    result: Json = json.loads(reply)
    return result


def _last_logged(paths: Paths) -> str:
    try:
        return f"\nIts log, {paths.log_file}, ends: {paths.log_file.read_text(errors='replace').splitlines()[-1]}"
    except (OSError, IndexError):
        return "\nRun `zm daemon run` to see why."
