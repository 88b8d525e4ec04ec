"""One daemon per state folder. A held lock proves that it lives; a pid or a socket file does not."""

import fcntl
import os
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from zm.base.errors import ZmError
from zm.base.files import make_private_folder
from zm.base.paths import Paths
from zm_shims.exchange import ask, connect, request, socket_path
from zm_shims.launch import START_LOCK

_PATIENCE_SECONDS = 3.0


def take_lock(paths: Paths) -> bool:
    """Hold the lock until this process ends. False if a daemon that answers has it; one that does not is ended."""
    lock = os.open(paths.lock_file, os.O_CREAT | os.O_RDWR, 0o600)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not _try_lock(lock, fcntl.LOCK_EX):
        if _answers(paths):
            return False
        if time.monotonic() > deadline:
            stop(paths, patience=0.5)
            deadline = time.monotonic() + _PATIENCE_SECONDS
        time.sleep(0.02)
    os.ftruncate(lock, 0)
    os.write(lock, b"%d\n" % os.getpid())
    return True


def listen(paths: Paths) -> socket.socket:
    """Only with the lock held."""
    state = os.fsencode(paths.state)
    Path(os.fsdecode(socket_path(state))).parent.mkdir(0o700, exist_ok=True)
    address = socket_path(state)  # Again, which checks the folder now that it exists.
    with suppress(FileNotFoundError):
        os.unlink(address)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
    os.chmod(address, 0o600)
    listener.listen(128)
    return listener


def running_pid(paths: Paths) -> int | None:
    try:
        with paths.lock_file.open("rb") as lock:
            for _ in range(50):
                if _try_lock(lock.fileno(), fcntl.LOCK_SH):
                    return None
                if (pid := os.pread(lock.fileno(), 20, 0).strip()).isdigit():
                    return int(pid)
                time.sleep(0.01)  # It has the lock, and is about to write its pid.
    except (FileNotFoundError, NotADirectoryError):
        pass
    return None


def stop(paths: Paths, patience: float = 5) -> bool:
    """Returns whether one was running."""
    pid = running_pid(paths)
    if pid is None:
        return False
    for how, seconds in ((signal.SIGTERM, patience), (signal.SIGKILL, 5)):
        with suppress(ProcessLookupError):
            os.kill(pid, how)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if running_pid(paths) != pid:
                return True
            time.sleep(0.01)
    raise ZmError(f"The daemon (pid {pid}) does not stop. It may be stuck on its disk, or outside this sandbox.")


@contextmanager
def kept_stopped(paths: Paths) -> Iterator[None]:
    """No hook or command can start a daemon meanwhile."""
    make_private_folder(paths.state)
    with open(os.open(paths.state / os.fsdecode(START_LOCK), os.O_CREAT | os.O_RDWR, 0o600), "rb") as lock:
        while not _try_lock(lock.fileno(), fcntl.LOCK_EX):
            stop(paths)  # One that froze as it started still holds it.
            time.sleep(0.05)
        stop(paths, patience=0)  # Given time, it would make a backup, which ousts an earlier one.
        yield


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _answers(paths: Paths) -> bool:
    try:
        connection = connect(os.fsencode(paths.state))
        connection.settimeout(_PATIENCE_SECONDS)
        ask(connection, request(b"ping", []))
    except (FileNotFoundError, ConnectionError, TimeoutError, ValueError):
        return False
    return True
