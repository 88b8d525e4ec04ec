"""Start the daemon, once however many callers want it, and with none of the caller's settings."""

import _socket
import fcntl
import os
import sys
import time

from zm_shims.daemon_socket import connect

START_LOCK = b"start.lock"
FAILED_START_FILE = b"start-failed"  # Its time is that of the last attempt. A daemon that runs removes it.
_RETRY_SECONDS = 30
LOCATIONS_FILE = b"locations"
# What the daemon needs to find its files, and git. Clients strip or change these, so commands record them.
LOCATION_VARIABLES = (b"HOME", b"PATH", b"XDG_CONFIG_HOME", b"XDG_DATA_HOME", b"ZM_CONFIG", b"ZM_INGEST_CONFIG")


def locations(environment: dict[bytes, bytes]) -> bytes:
    """The content of LOCATIONS_FILE for this environment."""
    return b"\0".join(name + b"=" + environment[name] for name in LOCATION_VARIABLES if environment.get(name))


def start_and_connect(state: bytes, seconds: float) -> _socket.socket:
    deadline = time.monotonic() + seconds
    starts = 0
    while time.monotonic() < deadline:
        # Whoever holds the start lock passes it to the daemon, which lets go once it listens, or by dying.
        lock = _take_start_lock(state)
        try:
            return connect(state)
        except (FileNotFoundError, ConnectionRefusedError):
            if lock is not None:
                if starts == 2:
                    raise ConnectionError("the daemon exits as soon as it starts") from None
                starts += 1
                _spawn(state, lock)
        finally:
            if lock is not None:
                os.close(lock)
        time.sleep(0.01)
    raise TimeoutError("the daemon is still starting")


def start_in_background(state: bytes) -> None:
    """Start a daemon without waiting. It gives way to one that answers, and replaces one that does not."""
    lock = _take_start_lock(state)
    if lock is not None:
        try:
            _spawn(state, lock)
        finally:
            os.close(lock)


def has_failed_to_start(state: bytes) -> bool:
    return os.path.exists(os.path.join(state, FAILED_START_FILE))


def try_again_later(state: bytes, *, at_once: bool) -> None:
    """Notes that a start has failed, so that hooks no longer wait for one, and makes another attempt now and then."""
    note = os.path.join(state, FAILED_START_FILE)
    if at_once or not has_failed_to_start(state) or not 0 <= time.time() - os.stat(note).st_mtime < _RETRY_SECONDS:
        try:
            os.close(os.open(note, os.O_CREAT | os.O_WRONLY, 0o600))
            os.utime(note)
        finally:
            start_in_background(state)


def _take_start_lock(state: bytes) -> int | None:
    os.makedirs(state, 0o700, exist_ok=True)
    lock = os.open(os.path.join(state, START_LOCK), os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        return None
    return lock


def _spawn(state: bytes, lock: int) -> None:
    import subprocess

    # The shell exits at once, so the daemon is nobody's child: a client that kills its hooks cannot take it along.
    command = [sys.executable, "-P", "-X", "utf8", "-m", "zm.daemon", os.fsdecode(state), str(lock)]
    subprocess.run(
        ["/bin/sh", "-c", '"$@" &', "sh", *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env=_daemon_environment(state),
        pass_fds=[lock],
        start_new_session=True,
    )


def recorded_locations(state: bytes) -> dict[bytes, bytes] | None:
    try:
        with open(os.path.join(state, LOCATIONS_FILE), "rb") as file:
            return dict(entry.partition(b"=")[::2] for entry in file.read().split(b"\0") if entry)
    except OSError:
        return None


def _daemon_environment(state: bytes) -> dict[bytes, bytes]:
    """A caller's other variables travel with each of its requests, and hold for those alone."""
    own = {name: os.environb[name] for name in LOCATION_VARIABLES if name in os.environb}
    # There is one model for all callers, so it is found wherever the first of them says.
    model = {name: os.environb[name] for name in [b"ZM_MODEL_DIR"] if name in os.environb}
    return (recorded_locations(state) or own) | model
