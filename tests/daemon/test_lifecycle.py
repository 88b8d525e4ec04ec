import os
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from support.machine import eventually
from support.transcripts import ClaudeTranscript
from zm.daemon import singleton
from zm_shims import daemon_socket as shim

FACT = "The wombat service owns billing."


def daemons(machine):
    commands = ((process, process.info["cmdline"] or []) for process in psutil.process_iter(["cmdline"]))
    return [process for process, command in commands if "zm.daemon" in command and str(machine.paths.state) in command]


def pid_of(machine):
    return machine.json("status")["daemon"]["pid"]


def exchange(machine, message):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(shim.socket_path(os.fsencode(machine.paths.state)))
        connection.sendall(message)
        connection.shutdown(socket.SHUT_WR)
        return connection.recv(1000)


def prevent_start(machine):
    machine.zm("daemon", "stop")
    machine.paths.lock_file.unlink()
    machine.paths.lock_file.mkdir()


def test_one_daemon_survives_a_race_and_every_turn_arrives(installed):
    installed.zm("capture", "on")
    installed.zm("daemon", "stop")
    for number in range(20):
        ClaudeTranscript(installed).say(f"turn {number}")
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda number: installed.hook("claude", "SessionStart", f"s{number}"), range(20)))
    assert len(installed.captured()) == 20
    eventually(lambda: len(daemons(installed)) == 1)
    assert installed.paths.log_file.read_text().count("Started") == 2


def test_a_hook_starts_it_with_a_clean_environment_and_the_recorded_folders(machine):
    machine.env |= {"XDG_DATA_HOME": str(machine.root / "data"), "XDG_STATE_HOME": str(machine.root / "state")}
    machine.install().remember(FACT)
    machine.zm("daemon", "stop")
    own, machine.env = machine.env, {"HOME": "/nonexistent", "ANTHROPIC_API_KEY": "mock-key"}
    try:
        eventually(lambda: FACT in machine.hook("claude", "SessionStart").for_model)
    finally:
        machine.env = own
    (daemon,) = eventually(lambda: len(found := daemons(machine)) == 1 and found)
    assert "ANTHROPIC_API_KEY" not in daemon.environ()


def test_it_recovers_from_being_killed(machine):
    machine.remember(FACT)
    os.kill(pid_of(machine), signal.SIGKILL)
    assert machine.recalled("wombat") == [FACT]


def test_a_frozen_daemon_leaves_the_cached_briefing_and_is_replaced(installed):
    installed.remember(FACT)
    installed.hook("claude", "SessionStart")
    frozen = pid_of(installed)
    os.kill(frozen, signal.SIGSTOP)
    output = installed.hook("claude", "SessionStart", "s2")
    assert output.for_model.startswith("OFFLINE") and FACT in output.for_model and "THREAD" not in output.for_model
    eventually(lambda: singleton.running_pid(installed.paths) not in (frozen, None))
    installed.zm("status")
    assert FACT in installed.hook("claude", "UserPromptSubmit", "s2").for_model


def test_a_command_replaces_a_frozen_daemon(machine):
    frozen = pid_of(machine)
    os.kill(frozen, signal.SIGSTOP)
    assert pid_of(machine) != frozen


def test_with_no_daemon_there_is_one_warning_and_no_text_is_spooled(installed):
    installed.hook("codex", "SessionStart")
    forgotten = installed.remember(FACT)
    installed.hook("claude", "SessionStart")
    installed.zm("forget", forgotten)
    prevent_start(installed)

    warnings = [installed.hook("codex", "UserPromptSubmit", prompt="about quokkas").for_person for _ in range(2)]
    assert "zm status" in warnings[0] and warnings[1] == ""
    assert installed.hook("claude", "SessionStart", "s2").for_model == ""
    assert installed.hook("codex", "PostCompact").text == installed.raw_hook("codex", "Stop", b"{") == ""
    assert b"quokka" not in installed.stored_bytes()
    assert installed.run("status").returncode == 1

    installed.paths.lock_file.rmdir()
    installed.zm("status")
    assert "session briefing" in installed.hook("codex", "UserPromptSubmit").for_model
    assert list((installed.paths.state / "spool").iterdir()) == []


def test_the_cache_is_for_its_own_project_while_fresh_and_not_ignored(installed):
    installed.remember(FACT)
    expiring, subfolder = installed.repository("expiring"), installed.project / "src"
    subfolder.mkdir()
    installed.hook("claude", "SessionStart")
    installed.configure(briefCacheTtlDays=0)
    installed.hook("claude", "SessionStart", "s2", cwd=expiring)
    prevent_start(installed)

    assert FACT in installed.hook("claude", "SessionStart", cwd=subfolder).for_model
    for folder in (expiring, installed.repository("shop/nested")):
        assert installed.hook("claude", "SessionStart", cwd=folder).for_model == ""
    (installed.project / ".zero-memory-ignore").touch()
    assert installed.hook("claude", "SessionStart", "s3").text == ""
    installed.paths.lock_file.rmdir()


def test_the_shim_gives_up_on_a_client_that_never_closes_its_input(installed):
    command = installed.hook_command("claude", "SessionStart").removesuffix(" || true")
    with subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, env=installed.env) as hook:
        assert hook.wait(timeout=20) == 0


def test_the_shim_imports_nothing_but_the_socket_module(installed):
    command = installed.hook_command("claude", "Stop").replace(" -I ", " -X importtime -I ")

    def imported(shell_command):
        done = subprocess.run(shell_command, shell=True, input="{}", env=installed.env, capture_output=True, text=True)
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert imported(command) - imported(f"{sys.executable} -X importtime -I -S -c pass") <= {"_socket"}


def test_everyday_commands_import_nothing_slow(machine):
    imported = machine.run("status", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "click" in imported
    assert not any(module in imported for module in ("pydantic", "numpy", "rich", "sqlite3", "orjson", "huggingface"))


def test_garbage_on_the_socket_is_dropped_and_a_newer_protocol_retires_the_daemon(machine):
    pid = pid_of(machine)
    for garbage in (b"", b"GET / HTTP/1.1\n", b"ZM 1 hook 5 999999999999\n", b"ZM 1 hook -1 0\n", b"ZM 1 hook 9 9\nx"):
        assert exchange(machine, garbage) == b""
    assert exchange(machine, b"ZM 1 dance 0 0\n").startswith(b"error")
    assert pid_of(machine) == pid
    assert exchange(machine, b"ZM %d hook 0 0\n" % (shim.PROTOCOL + 1)).startswith(b"outdated")
    eventually(lambda: singleton.running_pid(machine.paths) is None)


def test_run_stays_in_the_foreground_and_alone(machine):
    with subprocess.Popen([*machine.command, "daemon", "run"], env=machine.env, stderr=subprocess.DEVNULL) as daemon:
        try:
            eventually(lambda: singleton.running_pid(machine.paths))
            assert pid_of(machine) == daemon.pid
            assert "already running" in machine.refusal("daemon", "run")
        finally:
            daemon.terminate()
        assert daemon.wait() == 0


@pytest.mark.parametrize("name", ["home", 'it\'s "odd" $HOME `x` дом ' + "long" * 45])
def test_any_home_works_and_its_files_are_private(new_machine, name):
    machine, neighbour = new_machine(name).install(), new_machine(name)
    machine.zm("capture", "on")
    machine.remember(FACT)
    assert FACT in machine.hook("codex", "SessionStart").for_model
    assert neighbour.recalled("wombat", cwd=machine.project) == []
    socket_folder = type(machine.home)(os.fsdecode(shim.socket_path(os.fsencode(machine.paths.state)))).parent
    for folder in (machine.paths.data, machine.paths.state, machine.paths.ingest_file.parent, socket_folder):
        for path in (folder, *folder.rglob("*")):
            assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    assert machine.git("status", "--porcelain", "--ignored") == b""


def test_a_socket_folder_that_others_can_enter_is_refused(new_machine):
    machine = new_machine("long" * 30)
    folder = os.path.dirname(shim.socket_path(os.fsencode(machine.paths.state)))
    os.mkdir(folder)
    try:
        os.chmod(folder, 0o777)
        assert "not a private folder" in machine.refusal("recall", "x")
    finally:
        os.rmdir(folder)
