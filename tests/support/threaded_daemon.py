"""The daemon on threads of the test's own process: the real socket, handlers, workers and log file."""

import fcntl
import logging
import os
import select
import selectors
import socket
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest import mock

from zm.api.runtime import Runtime
from zm.base.errors import ZmError
from zm.base.logs import start_logging
from zm.daemon import singleton
from zm.daemon.app import handlers_for
from zm.daemon.server import Server
from zm_shims.offline import WARNED_FILE

_STOP_SECONDS = 30


class ThreadedDaemon:
    """It stands in for `zm.daemon.lifecycle`, which needs a process of its own, and for nothing else."""

    def __init__(self, paths, variables):
        """Raises BlockingIOError if another daemon has the lock."""
        self._stopping, self._is_killed = threading.Event(), False
        with ExitStack() as stack:
            stack.enter_context(_holding_lock(paths))
            stack.enter_context(_logging_to(paths.log_file))
            self._runtime = Runtime(paths, variables=variables, start_workers=True, stop=self._stopping.set)
            stack.callback(self._close_runtime)
            handlers = handlers_for(self._runtime)
            (paths.state / WARNED_FILE).unlink(missing_ok=True)
            stack.enter_context(_serving(paths, handlers, self._stopping.set))
            self._thread = threading.Thread(target=self._run, args=[stack.pop_all()], name="daemon", daemon=True)
        self._thread.start()

    @property
    def is_running(self):
        return self._thread.is_alive()

    def stop(self, *, kill=False):
        """A daemon that is killed makes no last backup."""
        self._is_killed = kill
        self._stopping.set()
        self._thread.join(_STOP_SECONDS)
        assert not self.is_running, "The daemon's threads do not stop."

    def _run(self, resources):
        with resources:
            self._stopping.wait()

    def _close_runtime(self):
        if core := self._runtime._core:
            self._runtime.await_hooks()
            for worker in core.workers:  # A process would leave a long step unfinished, but a thread must end it.
                worker.stop(_STOP_SECONDS)
            with suppress(ZmError):
                (core.store if self._is_killed else self._runtime).close()


@contextmanager
def _holding_lock(paths):
    with open(os.open(paths.lock_file, os.O_CREAT | os.O_RDWR, 0o600), "r+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        lock.truncate()
        print(os.getpid(), file=lock, flush=True)
        yield


@contextmanager
def _logging_to(file):
    root, own = logging.getLogger(), logging.getLogger("zm")
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(logging, "raiseExceptions", logging.raiseExceptions))
        for logger in (root, own):
            stack.callback(logger.setLevel, logger.level)
        with mock.patch.object(root, "handlers", []) as handlers:  # With pytest's in place, it would add none.
            start_logging(file, to_stderr=False)
        for handler in handlers:
            root.addHandler(handler)
            stack.callback(handler.close)
            stack.callback(root.removeHandler, handler)
        yield


@contextmanager
def _serving(paths, handlers, stop):
    with singleton.listen(paths) as bound:
        address, listener = Path(os.fsdecode(bound.getsockname())), _Listener(bound)
        server = Server(listener, stop)
        server.open(handlers)
        accepting = threading.Thread(target=listener.run, args=[server], name="accept", daemon=True)
        accepting.start()
        try:
            yield
        finally:
            address.unlink(missing_ok=True)
            if address.parent != paths.state:
                with suppress(OSError):
                    address.parent.rmdir()
            listener.stop()
            accepting.join()


class _Stopped(Exception):
    pass


class _Listener:
    """A listening socket that can end `Server.accept_forever`, and its connections, as the end of a process would."""

    def __init__(self, bound):
        self._bound, self._connections = bound, []
        self._stop_signal, self._stop_sender = socket.socketpair()
        self._either = selectors.DefaultSelector()
        for each in (bound, self._stop_signal):
            self._either.register(each, selectors.EVENT_READ)
        self.fileno = self._either.fileno

    def run(self, server):
        with self._stop_signal, self._either, suppress(_Stopped):
            server.accept_forever()
        for connection in self._connections:
            with suppress(OSError):  # A request that has been read is still answered.
                connection.shutdown(socket.SHUT_RD)
        deadline = time.monotonic() + _STOP_SECONDS
        while any(each.fileno() >= 0 for each in self._connections) and time.monotonic() < deadline:
            time.sleep(0.002)

    def accept(self):
        if self._stop_signal in select.select([self._bound, self._stop_signal], [], [])[0]:
            raise _Stopped
        connection, address = self._bound.accept()
        self._connections.append(connection)
        return connection, address

    def stop(self):
        self._stop_sender.close()
