"""Starts and stops the daemon: lock, bind, answer, and only then load what is slow."""

import gc
import logging
import os
import queue
import resource
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NoReturn

from zm import __version__
from zm.base import heap
from zm.base.errors import Conflict
from zm.base.files import make_private_folder
from zm.base.logs import start_logging
from zm.base.paths import Paths
from zm.daemon import singleton
from zm.daemon.resting import has_grown, start_afresh
from zm.daemon.server import Server
from zm.daemon.upgrade import was_reinstalled
from zm_shims.launch import FAILED_START_FILE
from zm_shims.offline import WARNED_FILE

log = logging.getLogger(__name__)

_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
_SOCKET_CHECK_SECONDS = 5
_OPEN_FILES = 4096


def run_daemon(paths: Paths, start_lock: int | None = None) -> NoReturn:
    """Without a start lock, it was run by hand and stays in the foreground."""
    _prepare_process()
    make_private_folder(paths.state)
    if (lock := singleton.take_lock(paths)) is None:
        if start_lock is None:
            raise Conflict("A daemon is already running. Run `zm daemon stop` first.")
        sys.exit(0)
    _Daemon(paths, lock, logs_to_stderr=start_lock is None).run(partial(singleton.listen, paths), start_lock)


def resume_daemon(paths: Paths, *, lock: int, listener: int, logs_to_stderr: bool) -> NoReturn:
    """Goes on with the lock and the socket of the program that this process ran before."""
    _prepare_process()
    for descriptor in (lock, listener):
        os.set_inheritable(descriptor, False)
    _Daemon(paths, lock, logs_to_stderr, is_resting=True).run(lambda: socket.socket(fileno=listener))


def _prepare_process() -> None:
    os.umask(0o077)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # A hook regains the interpreter many times, and each time waits this long for any busy thread.
    sys.setswitchinterval(0.0005)
    heap.share_one_heap()
    gc.set_threshold(10_000)  # A backfill makes millions of short-lived records, and hardly any cycles.
    # macOS starts a process with a limit of 256 files, and each MCP client keeps a connection open.
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if most == resource.RLIM_INFINITY else min(_OPEN_FILES, most)
    if 0 <= allowed < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


@dataclass
class _Daemon:
    paths: Paths
    lock: int
    logs_to_stderr: bool
    is_resting: bool = False

    def run(self, listen: Callable[[], socket.socket], start_lock: int | None = None) -> NoReturn:
        start_logging(self.paths.log_file, to_stderr=self.logs_to_stderr)
        try:
            status = self._serve(listen, start_lock)
        except Exception:
            log.exception("The daemon cannot run")
            status = 1
        os._exit(status)  # Threads are left mid-work, which is safe: all that they write is transactional.

    def _serve(self, listen: Callable[[], socket.socket], start_lock: int | None) -> int:
        """Returns the exit status. A service manager starts it again unless that is 0."""
        paths, stops = self.paths, queue.SimpleQueue[None]()  # Unlike an event, it can be used in a signal's handler.
        stop = partial(stops.put, None)
        for number in _STOP_SIGNALS:
            signal.signal(number, lambda *_: stop())
        listener = listen()
        address = Path(os.fsdecode(listener.getsockname()))
        try:
            server = Server(listener, stop)
            threading.Thread(target=server.accept_forever, name="accept", daemon=True).start()
            if start_lock is not None:
                os.close(start_lock)

            from zm.api.runtime import Runtime
            from zm.daemon.app import handlers_for

            runtime = Runtime(paths, variables=os.environ, start_workers=True, stop=stop, is_resting=self.is_resting)
            handlers = handlers_for(runtime)
            gc.freeze()  # What has been loaded stays, so collections need not go through it.
            heap.return_free_memory()
            server.open(handlers)
            (paths.state / WARNED_FILE).unlink(missing_ok=True)
            log.info("%s, version %s, pid %d", "Resting" if self.is_resting else "Started", __version__, os.getpid())
            while True:
                # A hook that gave up on a slow start may note that as a failure even now.
                (paths.state / os.fsdecode(FAILED_START_FILE)).unlink(missing_ok=True)
                with suppress(queue.Empty):
                    stops.get(timeout=_SOCKET_CHECK_SECONDS)
                    break
                # With its socket or lock deleted, nobody could reach it or stop it.
                if was_reinstalled() or not (address.exists() and paths.lock_file.exists()):
                    break
                if server.is_wedged():
                    log.error("A hook has gone unanswered for too long, so the daemon makes way for a new one")
                    return os.EX_TEMPFAIL
                rest_after = runtime.settings().settings.rest_after_seconds
                if rest_after and has_grown() and runtime.may_rest() and server.close_if_idle(rest_after):
                    runtime.close(is_final=False)
                    if not stops.empty():
                        return 0
                    start_afresh(paths, self.lock, listener, logs_to_stderr=self.logs_to_stderr)
        finally:
            if singleton.running_pid(paths) in (os.getpid(), None):
                address.unlink(missing_ok=True)
                if address.parent != paths.state:
                    with suppress(OSError):
                        address.parent.rmdir()
        runtime.close()
        (paths.state / os.fsdecode(FAILED_START_FILE)).unlink(missing_ok=True)
        log.info("Stopped")
        return os.EX_TEMPFAIL if was_reinstalled() else 0
