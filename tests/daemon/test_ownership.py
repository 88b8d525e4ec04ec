"""No process gets a signal unless it is proven to be this installation's daemon."""

import fcntl
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from support.machine import eventually
from zm.base.files import make_private_folder
from zm.daemon import ownership, singleton

IN_A_CONTAINER = ["unshare", "--map-root-user", "--pid", "--fork"]


@contextmanager
def held_from_elsewhere(machine, claim):
    """This is all that a machine sees of a daemon on another host that shares its home folder."""
    make_private_folder(machine.paths.state)
    with machine.paths.lock_file.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        print(claim, file=lock, flush=True)
        yield


@contextmanager
def bystander(*words, **options):
    with subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", *words], **options) as process:
        try:
            yield process
            assert process.poll() is None, "it was signalled"
        finally:
            process.kill()


@pytest.fixture
def impatient(monkeypatch):
    for name in ("_SETTLING_SECONDS", "_PATIENCE_SECONDS"):
        monkeypatch.setattr(singleton, name, 0.05)


@pytest.fixture
def container():
    if sys.platform != "linux" or subprocess.run([*IN_A_CONTAINER, "true"], capture_output=True).returncode:
        pytest.skip("needs pid namespaces")
    return IN_A_CONTAINER


def test_the_process_that_has_another_hosts_pid_here_is_left_alone(machine, impatient):
    with bystander() as process, held_from_elsewhere(machine, process.pid):
        (machine.paths.state / "daemon.host").write_text(f"{process.pid} build-7\n")
        for step in (singleton.stop, singleton.take_lock, singleton.refuse_if_held_elsewhere):
            with pytest.raises(singleton.HeldElsewhere, match=rf"held by the daemon on build-7 \(pid {process.pid} "):
                step(machine.paths)
        for command in (("daemon", "stop"), ("recall", "wombat")):
            refusal = machine.refusal(*command)
            assert refusal.count("\n") == 1 and "XDG_STATE_HOME" in refusal


def test_neither_a_daemons_name_nor_an_open_lock_file_is_proof(machine, impatient):
    make_private_folder(machine.paths.state)
    with (
        machine.paths.lock_file.open("w+") as lock,
        bystander(stdin=lock) as reader,
        bystander("-m", "zm.daemon") as namesake,
    ):
        for process in (reader, namesake):
            with held_from_elsewhere(machine, process.pid), pytest.raises(singleton.HeldElsewhere):
                singleton.stop(machine.paths)


@pytest.mark.parametrize("claim", ["", "0", "-1", "many", "9" * 19])
def test_a_lock_without_a_usable_pid_is_still_held(machine, impatient, monkeypatch, claim):
    signalled = []
    monkeypatch.setattr(os, "kill", lambda pid, how: how and signalled.append(pid))
    with held_from_elsewhere(machine, claim), pytest.raises(singleton.HeldElsewhere, match="another host"):
        singleton.stop(machine.paths)
    assert signalled == []


def test_a_pid_that_was_left_behind_and_reused_means_nothing(machine):
    make_private_folder(machine.paths.state)
    with bystander() as process:
        machine.paths.lock_file.write_text(f"{process.pid}\n")
        assert singleton.stop(machine.paths) is False


def test_the_real_daemon_is_stopped_when_the_lock_file_names_another(machine, new_machine):
    neighbour = new_machine()
    ours, theirs = (each.json("daemon", "start")["pid"] for each in (machine, neighbour))
    os.kill(ours, signal.SIGSTOP)
    machine.paths.lock_file.write_text(f"{theirs}\n")
    assert ownership.proven_daemon(machine.paths, theirs).pid == ours
    assert singleton.stop(machine.paths, patience=0)
    assert (singleton.running_pid(machine.paths), singleton.running_pid(neighbour.paths)) == (None, theirs)


def test_a_daemon_outside_the_callers_container_is_asked_to_stop(machine, container):
    machine.zm("daemon", "start")
    machine.command = [*container, *machine.command]
    assert machine.zm("daemon", "stop") == "Stopped.\n"
    assert singleton.running_pid(machine.paths) is None and "Stopped" in machine.paths.log_file.read_text()


def test_a_daemon_in_a_container_is_not_taken_for_the_process_with_its_pid_outside(machine, container):
    command = [*container, "--kill-child", *machine.command, "daemon", "run"]
    with subprocess.Popen(command, env=machine.env, stderr=subprocess.DEVNULL) as outer:
        try:
            assert eventually(lambda: singleton.running_pid(machine.paths)) == 1
            assert eventually(lambda: ownership.proven_daemon(machine.paths, 1)).ppid() == outer.pid
        finally:
            outer.kill()
    eventually(lambda: singleton.running_pid(machine.paths) is None)


def test_nothing_is_purged_under_a_daemon_that_cannot_be_stopped(installed):
    installed.remember("The wombat service owns billing.")
    installed.zm("daemon", "stop")
    with bystander() as process, held_from_elsewhere(installed, process.pid):
        before = installed.stored_bytes()
        assert "another host" in installed.refusal("uninstall", "--all", "--purge", "--yes")
        assert installed.stored_bytes() == before
        assert "another host" in installed.run("uninstall", "--all").stderr
        assert not (installed.home / ".codex/hooks.json").exists()
