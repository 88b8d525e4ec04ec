"""Progress and colour, as a terminal gets them."""

import os
import pty
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from support.machine import CHECKOUT
from zm.cli.install import install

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


def test_progress_stays_out_of_pipes_and_is_one_line_on_a_dumb_terminal(machine, silent_server):
    piped, shown = machine.refusal("connect", silent_server), on_screen(machine, "connect", silent_server, TERM="dumb")
    assert "run `zm connect` again" in piped and "Asking the server" not in piped
    assert "Asking the server..." in shown and "\x1b" not in shown + piped


def test_an_interrupted_command_says_that_the_daemon_may_carry_on(machine):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [*machine.command, "connect", f"http://127.0.0.1:{listener.getsockname()[1]}"]
        streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, env=machine.env, cwd=machine.project, **streams) as zm, listener.accept()[0]:
            zm.send_signal(signal.SIGINT)
            said = zm.stderr.read()
    assert b"may still finish" in said and b"Traceback" not in said


def test_the_deploy_script_names_its_steps_and_shows_what_a_failed_one_printed(machine):
    machine.command = [CHECKOUT / "scripts/deploy-zm-claude.sh"]
    assert "no option --bogus" in machine.refusal("--bogus") and not machine.paths.data.exists()
    shown = on_screen(machine, PYTHON=sys.executable, PIP_NO_INDEX="1", NO_COLOR="1")
    assert shown.index("Making a Python environment") < shown.index("Fetching packages") < shown.index("hatchling")
    assert "pip could not install" in shown and not COLOUR.search(shown)


def test_the_deploy_script_takes_every_option_of_zm_install(machine):
    machine.command = [CHECKOUT / "scripts/deploy-zm-claude.sh"]
    assert "Usage" in machine.zm("-h", *(name for each in install.params for name in each.opts + each.secondary_opts))
