"""Progress and colour, as a terminal gets them."""

import os
import pty
import re
import socket
import subprocess
from contextlib import suppress

import pytest

COLOUR = re.compile(r"\x1b\[(?:\d+;)*(?:3[0-8]|9[0-7])[;m]")


@pytest.fixture
def silent_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def on_screen(machine, *arguments, **variables):
    ours, theirs = pty.openpty()
    environment, shown = machine.env | {"TERM": "xterm-256color"} | variables, b""
    streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen([*machine.command, *arguments], env=environment, cwd=machine.project, **streams):
        os.close(theirs)
        with open(ours, "rb", buffering=0) as screen, suppress(OSError):  # Which is how a terminal ends.
            while chunk := screen.read(4096):
                shown += chunk
    return shown.decode()


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_slow_step_shows_progress_and_respects_no_color(machine, silent_server, no_color):
    shown = on_screen(machine, "connect", silent_server, NO_COLOR=no_color)
    assert shown.index("Asking the server") < shown.index("does not answer in time")
    assert bool(COLOUR.search(shown)) != bool(no_color)


def test_progress_stays_out_of_pipes_and_dumb_terminals(machine, silent_server):
    for shown in (machine.refusal("connect", silent_server), on_screen(machine, "connect", silent_server, TERM="dumb")):
        assert "does not answer in time" in shown and "Asking the server" not in shown and "\x1b" not in shown
