"""What only slow tests may use, because it has to be downloaded or installed."""

import fcntl
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]

_ENVIRONMENT = dict(os.environ)  # Installers need the developer's own settings, which a test may have cleared.
_are_allowed = True


def need(name):
    """Fetches it on first use. The names are those that scripts/fetch takes."""
    assert _are_allowed, f"A quick test cannot have the {name}. Mark it `slow`, or list it in tests/support/suites.py."
    _fetch(name)


def are_allowed():
    return _are_allowed


@contextmanager
def refused():
    """Makes a quick test fail on every machine, and not only on one that lacks what it reaches for."""
    global _are_allowed
    _are_allowed = False
    try:
        yield
    finally:
        _are_allowed = True


@cache
def _fetch(name):
    (CHECKOUT / ".cache").mkdir(exist_ok=True)
    with (CHECKOUT / ".cache/fetch.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        command = [CHECKOUT / "scripts/fetch", sys.executable, name]
        done = subprocess.run(command, env=_ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
