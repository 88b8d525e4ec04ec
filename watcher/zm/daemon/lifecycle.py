"""Starts and stops the daemon: lock, bind, answer, and only then load what is slow."""

import gc
import logging
import os
import resource
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from zm import __version__
from zm.base import heap
from zm.base.errors import Conflict
from zm.base.files import make_private_folder
from zm.base.logs import start_logging
from zm.base.paths import Paths
from zm.daemon import singleton
from zm.daemon.server import Server
from zm.daemon.upgrade import was_reinstalled
from zm_shims.offline import WARNED_FILE

log = logging.getLogger(__name__)

_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
_SOCKET_CHECK_SECONDS = 5
_OPEN_FILES = 4096


def run_daemon(paths: Paths, start_lock: int | None = None) -> NoReturn:
    """Without a start lock, it was run by hand and stays in the foreground."""
    os.umask(0o077)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # A hook regains the interpreter many times, and each time waits this long for any busy thread.
    sys.setswitchinterval(0.0005)
    heap.share_one_heap()
    _allow_more_files()
    make_private_folder(paths.state)
    if not singleton.take_lock(paths):
        if start_lock is None:
            raise Conflict("A daemon is already running. Run `zm daemon stop` first.")
        sys.exit(0)
    start_logging(paths.log_file, to_stderr=start_lock is None)
    try:
        status = _serve(paths, start_lock)
    except Exception:
        log.exception("The daemon cannot run")
        status = 1
    os._exit(status)  # Threads are left mid-work, which is safe: all that they write is transactional.


def _allow_more_files() -> None:
    """macOS starts a process with a limit of 256, and each MCP client keeps a connection open."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if most == resource.RLIM_INFINITY else min(_OPEN_FILES, most)
    if 0 <= allowed < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def _serve(paths: Paths, start_lock: int | None) -> int:
    """Returns the exit status. A service manager starts it again unless that is 0."""
    stopping = threading.Event()
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: stopping.set())
    listener = singleton.listen(paths)
    address = Path(os.fsdecode(listener.getsockname()))
    try:
        server = Server(listener, stop=stopping.set)
        threading.Thread(target=server.accept_forever, name="accept", daemon=True).start()
        if start_lock is not None:
            os.close(start_lock)

        from zm.api.runtime import Runtime
        from zm.daemon.app import handlers_for

        runtime = Runtime(paths, variables=os.environ, start_workers=True, stop=stopping.set)
        handlers = handlers_for(runtime)
        gc.freeze()  # What has been loaded stays, so collections need not go through it.
        server.open(handlers)
        (paths.state / WARNED_FILE).unlink(missing_ok=True)
        log.info("Started, version %s, pid %d", __version__, os.getpid())
        # With its socket or lock deleted, nobody could reach it or stop it.
        while not stopping.wait(_SOCKET_CHECK_SECONDS) and address.exists() and paths.lock_file.exists():
            if server.is_wedged():
                log.error("A hook has gone unanswered for too long, so the daemon makes way for a new one")
                return os.EX_TEMPFAIL
            if was_reinstalled():
                break
    finally:
        if singleton.running_pid(paths) in (os.getpid(), None):
            address.unlink(missing_ok=True)
            if address.parent != paths.state:
                with suppress(OSError):
                    address.parent.rmdir()
    runtime.close()
    log.info("Stopped")
    return os.EX_TEMPFAIL if was_reinstalled() else 0
