"""Proves that a process is this installation's daemon, before it is sent a signal.

The pid in the lock file proves nothing. It may come from another host that shares the home folder, or from another pid
namespace, and here belong to any process at all.
"""

import os
import socket
import struct
import sys
from collections.abc import Iterable
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path

import psutil

from zm.base.paths import Paths
from zm_shims.daemon_socket import socket_path

_SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # From macOS's sys/un.h.
_DAEMON_WORDS = {("-m", "zm.daemon"), ("daemon", "run")}


def proven_daemon(paths: Paths, claimed_pid: int | None) -> psutil.Process | None:
    """Returns a process of the lock file's owner that runs the daemon and has that very file open.

    The result remembers when the process began, and so never signals a later one that has been given its pid.
    """
    if not _sees_own_processes():
        return None
    for pid in (_listening_pid(paths), claimed_pid):
        if pid and pid != os.getpid():
            with suppress(psutil.Error, OSError, OverflowError):
                process = psutil.Process(pid)
                is_daemon = not _DAEMON_WORDS.isdisjoint(pairwise(process.cmdline()))
                is_ours = is_daemon and process.uids().real == paths.lock_file.stat().st_uid
                if is_ours and _includes(_files_open_in(process), paths.lock_file):
                    return process
    return None


def _sees_own_processes() -> bool:
    """A sandbox may have pids of its own and yet show the host's /proc, where the same numbers name other processes."""
    try:
        return sys.platform != "linux" or os.readlink("/proc/self") == str(os.getpid())
    except OSError:
        return False


def _listening_pid(paths: Paths) -> int | None:
    """Asks the kernel, which answers for a frozen daemon too, and gives the pid that it has in this namespace."""
    with suppress(OSError), closing(socket.socket(socket.AF_UNIX)) as connection:
        connection.setblocking(False)
        connection.connect(socket_path(os.fsencode(paths.state)))
        option = (socket.SOL_SOCKET, socket.SO_PEERCRED) if sys.platform == "linux" else (_SOL_LOCAL, _LOCAL_PEERPID)
        return int(struct.unpack_from("i", connection.getsockopt(*option, 12))[0])
    return None


def _files_open_in(process: psutil.Process) -> Iterable[Path]:
    if sys.platform == "linux":  # These lead to the files themselves, whatever a container calls them.
        return Path(f"/proc/{process.pid}/fd").iterdir()
    return [Path(each.path) for each in process.open_files()]


def _includes(files: Iterable[Path], wanted: Path) -> bool:
    for file in files:
        with suppress(OSError):  # It has just been closed.
            if file.samefile(wanted):
                return True
    return False
