"""A machine whose commands and daemon run in the test's own process, which spares each of them its imports.

Hooks and `zm mcp` are still the real programs, and reach that daemon through its socket. A process has one environment
and one working directory, so there can be only one such machine at a time.
"""

import contextvars
import io
import os
import subprocess
import sys
import threading
import traceback
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from unittest import mock

from support.machine import Machine
from support.threaded_daemon import ThreadedDaemon
from zm.base.errors import ZmError
from zm.base.paths import find_paths
from zm.cli import connection
from zm.cli.main import main
from zm.daemon import singleton
from zm.search import model_files
from zm_shims import launch

# These replace their process, or stay in the foreground.
_NEED_A_PROCESS = [("daemon", "run"), ("mcp",), ("serve",), ("ui",), ("wrap",)]
_DAEMON_UMASK = 0o077
_DOWNLOAD = """
from zm.search.model_files import ZmError, download
try:
    print(download(), end="")
except ZmError as error:
    raise SystemExit(error)
"""


class InProcessMachine(Machine):
    def __init__(self, root, home_name="home"):
        super().__init__(root, home_name)
        self._daemon, self._daemon_env, self._own_command = None, self.env, list(self.command)
        self._exchange, self._stop, self._kill = connection._exchange, singleton.stop, os.kill
        self._changes = ExitStack()
        # Between commands the process is the daemon's, whose workers and hooks can run at any time.
        self._changes.enter_context(_surroundings(self.env, "/"))
        for owner, name, replacement in (
            (launch, "_spawn", self._start_daemon),
            (singleton, "stop", self._stop_daemon),
            (connection, "_exchange", self._exchange_with_daemon),
            (model_files, "download", _download_in_a_process),
            (os, "kill", self._kill_another),
        ):
            self._changes.enter_context(mock.patch.object(owner, name, replacement))

    def run(self, *arguments, cwd=None, env=None, stdin=""):
        words = tuple(map(str, arguments))
        if env or self._needs_a_process(words):
            return super().run(*arguments, cwd=cwd, env=env, stdin=stdin)
        with _surroundings(self.env, cwd or self.project), _standard_streams(stdin) as (output, errors):
            with mock.patch.object(sys, "argv", ["zm", *words]):
                status = contextvars.Context().run(_exit_status)
            return subprocess.CompletedProcess(words, status, _printed_to(output), _printed_to(errors))

    def expect_relay(self):
        if self._daemon is None:
            self.run("daemon", "start")

    def close(self):
        with self._changes:
            if self._daemon:
                self._daemon.stop(kill=True)
        super().close()  # A subprocess that found no daemon has started a real one.

    def _needs_a_process(self, words):
        is_concurrent = threading.current_thread() is not threading.main_thread()
        is_another_program = self.command != self._own_command
        return is_concurrent or is_another_program or any(words[: len(each)] == each for each in _NEED_A_PROCESS)

    def _start_daemon(self, state, _start_lock):
        variables = launch._daemon_environment(state)
        self._daemon_env = {os.fsdecode(name): os.fsdecode(value) for name, value in variables.items()}
        paths = find_paths(self._daemon_env)._replace(state=Path(os.fsdecode(state)))
        with _surroundings(self._daemon_env, "/", _DAEMON_UMASK), suppress(BlockingIOError):
            self._daemon = ThreadedDaemon(paths, self._daemon_env)

    def _stop_daemon(self, paths, patience=5):
        if not (self._daemon and self._daemon.is_running and singleton.running_pid(paths) == os.getpid()):
            return self._stop(paths, patience)
        self._daemon.stop(kill=patience == 0)
        return True

    def _exchange_with_daemon(self, *arguments):
        """The daemon must learn of a command's folder and variables from the request alone, as a real one does."""
        with _surroundings(self._daemon_env, "/", _DAEMON_UMASK):
            return self._exchange(*arguments)

    def _kill_another(self, pid, number):
        assert pid != os.getpid() or not number, "This daemon is the test's own process. Mark the test `processes`."
        self._kill(pid, number)


def _download_in_a_process():
    """The hub's library reads HOME and HF_HUB_OFFLINE once, on import, so here it would ignore the machine's."""
    done = subprocess.run([sys.executable, "-c", _DOWNLOAD], capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr, done.stderr
    if done.returncode:
        raise ZmError(done.stderr.strip())
    return Path(done.stdout)


def _exit_status():
    """Runs the command, and ends as the interpreter would."""
    try:
        main()
    except SystemExit as stop:
        if not isinstance(stop.code, int | None):
            print(stop.code, file=sys.stderr)
            return 1
        return stop.code or 0
    except Exception:
        traceback.print_exc()
        return 1
    return 0


@contextmanager
def _surroundings(environment, folder, umask=None):
    with ExitStack() as stack:
        stack.enter_context(chdir(folder))
        stack.callback(_replace_environment, dict(os.environ))
        _replace_environment(environment)
        if umask is not None:
            stack.callback(os.umask, os.umask(umask))
        yield


def _replace_environment(wanted):
    """It is never empty on the way, since a worker that found no HOME would take the real one."""
    os.environ.update({name: os.fspath(value) for name, value in wanted.items()})
    for name in os.environ.keys() - wanted.keys():
        del os.environ[name]


@contextmanager
def _standard_streams(typed):
    def stream(content=b"", errors="surrogateescape"):
        return io.TextIOWrapper(io.BytesIO(content), "utf-8", errors, write_through=True)

    output, errors = stream(), stream(errors="backslashreplace")
    own_output = os.dup(1)  # A command that fails points it at /dev/null.
    try:
        with mock.patch.multiple(sys, stdin=stream(typed.encode()), stdout=output, stderr=errors):
            yield output, errors
    finally:
        os.dup2(own_output, 1)
        os.close(own_output)


def _printed_to(stream):
    """Decoded as `subprocess` does it."""
    return io.TextIOWrapper(io.BytesIO(stream.buffer.getvalue()), "utf-8").read()
