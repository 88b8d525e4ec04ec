"""No service manager runs here, so the files are checked and their commands are run."""

import plistlib
import shutil
import subprocess

import pytest

from support.machine import eventually
from zm.daemon import singleton

ODD_HOME = 'it\'s "100%" $HOME дом'


def test_the_agents_command_takes_over_from_a_running_daemon(new_machine):
    machine = new_machine(ODD_HOME)
    machine.env["XDG_STATE_HOME"] = str(machine.root / "state")
    machine.zm("status")
    installed = machine.json("daemon", "install", "--manager", "launchd")
    with open(installed["file"], "rb") as file:
        agent = plistlib.load(file)
    command, environment = agent["ProgramArguments"], agent["EnvironmentVariables"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as daemon:
        try:
            eventually(lambda: singleton.running_pid(machine.paths) == daemon.pid)
            assert machine.json("status")["daemon"]["pid"] == daemon.pid
        finally:
            daemon.terminate()
    assert machine.json("daemon", "uninstall")["removed"] == [installed["file"]]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd's own checker")
def test_systemd_reads_the_unit_and_uninstalling_everything_removes_it(new_machine):
    machine = new_machine(ODD_HOME)
    installed = machine.json("daemon", "install", "--manager", "systemd")
    link = machine.home / ".config/systemd/user/default.target.wants/zero-memory.service"
    assert str(link.resolve()) == installed["file"] and not installed["started"]
    unit = shutil.copy(link, machine.root)
    checked = subprocess.run(
        ["systemd-analyze", "verify", unit], env={"SYSTEMD_LOG_LEVEL": "debug"}, capture_output=True, text=True
    )
    assert checked.returncode == 0 and f"Environment: HOME={machine.home}\n" in checked.stdout
    machine.zm("uninstall", "--all")
    assert not list((machine.home / ".config/systemd").rglob("*.service"))
