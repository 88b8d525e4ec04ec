"""Gives back an idle daemon's memory.

Python cannot unload the embedding model's libraries, which are two thirds of the daemon. So the process
starts its program afresh, keeping its pid, its lock and its socket, and loads them only when they are next needed.
"""

import os
import socket
import sys
from typing import NoReturn

from zm.base.paths import Paths
from zm_shims.launch import recorded_locations

RESUME = "resume"


def has_grown() -> bool:
    return "numpy" in sys.modules


def start_afresh(paths: Paths, lock: int, listener: socket.socket, *, logs_to_stderr: bool) -> NoReturn:
    """Whoever connects meanwhile waits in the socket's queue."""
    for descriptor in (lock, listener.fileno()):
        os.set_inheritable(descriptor, True)
    inherited = map(str, (lock, listener.fileno(), logs_to_stderr))
    command = [sys.executable, "-P", "-X", "utf8", "-m", "zm.daemon", str(paths.state), RESUME, *inherited]
    os.execve(sys.executable, command, os.environb | (recorded_locations(os.fsencode(paths.state)) or {}))
