"""One daemon per state folder. A held lock proves that it lives; a pid or a socket file does not."""

import fcntl
import os
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from zm.base.errors import ZmError
from zm.base.files import make_private_folder
from zm.base.paths import Paths
from zm.base.text import clip, one_line, printable
from zm_shims.daemon_socket import ask, connect, request, socket_path
from zm_shims.launch import START_LOCK

if TYPE_CHECKING:
    import psutil

_PATIENCE_SECONDS = 3.0
_SETTLING_SECONDS = 1.0
_STOP_SECONDS = 5.0
_HOST_FILE = "daemon.host"  # The holder's pid and host name, only for telling the user where it runs.


class HeldElsewhere(ZmError):
    """The lock's holder cannot be proven to be our daemon on this machine, so it gets no signal."""


def take_lock(paths: Paths) -> int | None:
    """Holds the lock until this process ends, and returns its descriptor.

    Returns None if a daemon that answers has it; any other is ended.
    """
    lock = os.open(paths.lock_file, os.O_CREAT | os.O_RDWR, 0o600)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not _try_lock(lock, fcntl.LOCK_EX):
        if _answers(paths):
            return None
        if time.monotonic() > deadline:
            stop(paths, patience=0.5)
            deadline = time.monotonic() + _PATIENCE_SECONDS
        time.sleep(0.02)
    os.ftruncate(lock, 0)
    os.write(lock, b"%d\n" % os.getpid())
    with suppress(OSError):  # A daemon must start on a full disk too.
        (paths.state / _HOST_FILE).write_text(f"{os.getpid()} {socket.gethostname()}\n")
    return lock


def listen(paths: Paths) -> socket.socket:
    """Binds the socket. The caller must hold the lock."""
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
    """Returns the pid that the lock's holder claims to have. That is no ground for a signal."""
    for _ in range(50):
        if not _is_held(paths):
            return None
        if pid := _claimed_pid(paths):
            return pid
        time.sleep(0.01)  # It has the lock, and is about to write its pid.
    return None


def stop(paths: Paths, patience: float = 5) -> bool:
    """Returns whether one was running. Raises HeldElsewhere if the lock's holder is out of reach."""
    if not _is_held(paths):
        return False
    daemon, claimed = _holder(paths), _claimed_pid(paths)

    def has_stopped() -> bool:
        return not _is_held(paths) or _claimed_pid(paths) != claimed

    if daemon is None:
        # One in another pid namespace can still be asked, if its socket is shared.
        if _waited_for(has_stopped, _STOP_SECONDS if _answers(paths, b"stop") else 0):
            return True
        raise _held_elsewhere(paths)
    import psutil

    for how, seconds in ((signal.SIGTERM, patience), (signal.SIGKILL, _STOP_SECONDS)):
        with suppress(psutil.Error):
            daemon.send_signal(how)
        if _waited_for(has_stopped, seconds):
            return True
    raise ZmError(f"The daemon (pid {daemon.pid}) does not stop. It may be stuck on its disk, or outside this sandbox.")


def refuse_if_held_elsewhere(paths: Paths) -> None:
    """Raises HeldElsewhere if that is why no daemon starts."""
    with suppress(OSError):
        if _is_held(paths) and _holder(paths) is None and _is_held(paths):
            raise _held_elsewhere(paths)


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


def _holder(paths: Paths) -> "psutil.Process | None":
    """Allows a moment for a daemon that has yet to write its pid, or is on its way out."""
    from zm.daemon.ownership import proven_daemon

    deadline = time.monotonic() + _SETTLING_SECONDS
    while (daemon := proven_daemon(paths, _claimed_pid(paths))) is None:
        if not _is_held(paths) or time.monotonic() > deadline:
            break
        time.sleep(0.02)
    return daemon


def _held_elsewhere(paths: Paths) -> HeldElsewhere:
    pid, host = _claimed_pid(paths), ""
    with suppress(OSError):
        noted_pid, _, noted_host = (paths.state / _HOST_FILE).read_text(errors="replace").partition(" ")
        host = clip(one_line(printable(noted_host)), 100) if noted_pid == str(pid) else ""
    if host and host != socket.gethostname():
        holder = f"the daemon on {host} (pid {pid} there)"
    else:
        holder = f"a process on another host or in another container (it gives {f'pid {pid}' if pid else 'no pid'})"
    return HeldElsewhere(
        f"{paths.lock_file} is held by {holder}, which cannot be stopped from here. Run `zm daemon stop` there, or "
        "set XDG_STATE_HOME and XDG_DATA_HOME to folders that only this machine uses."
    )


def _is_held(paths: Paths) -> bool:
    try:
        with paths.lock_file.open("rb") as lock:
            return not _try_lock(lock.fileno(), fcntl.LOCK_SH)
    except (FileNotFoundError, NotADirectoryError):
        return False


def _claimed_pid(paths: Paths) -> int | None:
    with suppress(OSError), paths.lock_file.open("rb") as lock:
        if (pid := lock.read(20).strip()).isdigit():
            return int(pid) or None
    return None


def _waited_for(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.01)
    return True


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _answers(paths: Paths, kind: bytes = b"ping") -> bool:
    try:
        connection = connect(os.fsencode(paths.state))
        connection.settimeout(_PATIENCE_SECONDS)
        ask(connection, request(kind, []))
    except (FileNotFoundError, ConnectionError, TimeoutError, ValueError):
        return False
    return True
