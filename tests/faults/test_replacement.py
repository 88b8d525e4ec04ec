"""Daemons that must make way: wedged ones, and those of another version."""

import os
import shutil
import site
import sys
import time
import venv

from support.machine import CHECKOUT, eventually
from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript
from zm import __version__
from zm.daemon import singleton


def pid_of(machine):
    return machine.json("status")["daemon"]["pid"]


def starts(machine):
    return [line.split("version ")[1].split(",")[0] for line in machine.json("logs")["lines"] if "Started" in line]


def set_version(environment, version):
    (file,) = environment.glob("lib/*/site-packages/zm/__init__.py")
    file.write_text((CHECKOUT / "watcher/zm/__init__.py").read_text().replace(__version__, version))


def other_installation(machine, version):
    """An environment with a copy of the program, which borrows this one's libraries."""
    venv.create(environment := machine.root / version, symlinks=True)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join([*site.getsitepackages(), str(CHECKOUT / "bundles")]))
    for package in ("watcher/zm", "shims/zm_shims"):
        shutil.copytree(CHECKOUT / package, packages / os.path.basename(package))
    set_version(environment, version)
    return environment


def test_a_daemon_that_answers_pings_but_no_hooks_makes_way(installed):
    installed.zm("capture", "on")
    transcript, wedged = ClaudeTranscript(installed), pid_of(installed)
    # Reading a pipe that nobody writes to blocks for good, as a dead network disk does.
    os.mkfifo(config := installed.paths.config_file)
    assert "not answering" in installed.hook("claude", "SessionStart").for_person
    transcript.say("meanwhile")
    config.unlink()
    eventually(lambda: singleton.running_pid(installed.paths) != wedged, seconds=60)
    assert installed.captured() == ["meanwhile"] and "unanswered" in installed.zm("status")


def test_a_newer_installation_replaces_the_daemon_once_and_the_older_does_not_take_it_back(capturing):
    older, newer = capturing.command, [str(other_installation(capturing, "99.0") / "bin/python"), "-m", "zm"]
    transcript = ClaudeTranscript(capturing)
    with McpClient(capturing) as agent:
        for number, capturing.command in enumerate([older, newer, older, newer]):
            transcript.say(f"turn {number}")
            capturing.zm("status")
            agent.call("remember", content=f"Wombat {number} is fed.")
    assert starts(capturing) == [__version__, "99.0"] and len(capturing.captured()) == 4


def test_an_upgrade_in_place_is_noticed_with_no_command(machine):
    environment = other_installation(machine, "1.0")
    machine.command = [str(environment / "bin/python"), "-m", "zm"]
    machine.install("claude").zm("capture", "on")
    assert sys.prefix not in machine.hook_command("claude", "Stop")
    transcript = ClaudeTranscript(machine).say("before")
    set_version(environment, "1.10")
    transcript.say("during")

    def is_replaced():
        machine.hook("claude", "UserPromptSubmit")
        time.sleep(0.3)
        return "version 1.10" in machine.paths.log_file.read_text()

    eventually(is_replaced, seconds=40)
    assert machine.captured() == ["before", "during"] and starts(machine) == ["1.0", "1.10"]
