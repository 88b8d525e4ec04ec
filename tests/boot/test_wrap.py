import json
import os
import pty
import shlex
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from support import other_clients, real_clients
from support.machine import eventually
from support.process_list import in_no_arguments
from zm.clients.wrapping.strategies import KNOWN

MEMORY = 'Invoices round half to even, "always" $(true) 😀'
REPORTER = f"""#!{sys.executable}
import json, os, re, sys
named = [*sys.argv[1:], *re.findall(r"(/[^ ]+)[.] ", " ".join(sys.argv))]
named += [*(part for value in os.environ.values() for part in value.split('"'))]
files = {{each: open(each).read() for each in named if "zm-wrap-" in each and os.path.isfile(each)}}
print(json.dumps({{"arguments": sys.argv[1:], "environment": dict(os.environ), "files": files}}))
"""


@pytest.fixture
def agent(machine):
    machine.remember(MEMORY)

    def make(name, source=REPORTER):
        file = machine.root / "bin" / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(source)
        file.chmod(0o755)
        return file

    return make


def wrapped(machine, *arguments, **options):
    return json.loads(machine.zm("wrap", *arguments, **options))


def wrapper(machine, agent, name, program):
    command = shlex.join([*machine.command, "wrap", str(program)])
    return agent(name, f'#!/bin/sh\nexec {command} "$@"\n')


def test_no_strategy_puts_the_briefing_in_an_argument(machine, tmp_path):
    script = """
import os, sys
from zm.clients.wrapping import launching, strategies as ways
OPTIONS = ("system_flag", "system_env", "file_flag", "file_env")
chosen = [ways.strategy_for("", {option: "NAME"}).strategy for option in OPTIONS]
for strategy in [*chosen, *(known.strategy for known in ways.KNOWN.values())]:
    for arguments in ([], ["login"], ["exec", "--ignore-user-config"]):
        strategy(launch := launching.Launch(arguments, dict(os.environ)), "Invoices round")
        print(launch.arguments)
"""
    environment = machine.env | {"TMPDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.count("\n") == 3 * (len(KNOWN) + 4) and "Invoices" not in done.stdout
    assert [*tmp_path.glob("zm-wrap-*"), *machine.home.glob(".codex/*")] == []


@pytest.mark.parametrize("client", other_clients.IN_CI)
def test_another_real_client_is_briefed_through_no_argument(machine, agent, monkeypatch, client):
    program = wrapper(machine, agent, client, real_clients.PROGRAMS / client)
    monkeypatch.setitem(other_clients._FOLDERS, client, program.parent)
    (machine.project / ("GEMINI.md" if client == "gemini" else "AGENTS.md")).write_text("Answer in haiku\n")
    with in_no_arguments("Invoices round"):
        request = other_clients.drive_other(machine, client, "Hello there").first
    assert (request.count(MEMORY), request.count("Answer in haiku")) == (1, 1)


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_real_client_is_briefed_once_and_keeps_the_users_own_instructions(machine, agent, monkeypatch, client):
    program = wrapper(machine, agent, client, real_clients.PROGRAMS / client)
    monkeypatch.setattr(real_clients, "PROGRAMS", program.parent)
    (machine.home / ".codex").mkdir()
    (machine.home / ".codex/config.toml").write_text('developer_instructions = "Answer in haiku"\n')
    flags = ["--append-system-prompt", "Answer in haiku"] if client == "claude" else None
    with in_no_arguments("Invoices round"):
        request = real_clients.drive(machine, client, "Hello there", flags=flags).first
    eventually(lambda: not list(machine.home.glob(".codex/zm-wrap-*")))
    assert (request.count(MEMORY), request.count("Answer in haiku")) == (1, 1)
    machine.install(client)
    assert real_clients.drive(machine, client, "Hello there").first.count(MEMORY) == 1


def test_an_unknown_program_is_refused_unless_a_way_is_named(machine, agent):
    program = agent("mine")
    assert "--system-flag" in machine.refusal("wrap", program)
    assert "only one" in machine.refusal("wrap", "--system-flag", "-s", "--file-env", "F", program)
    assert machine.run("wrap", "--system-flag", "-s", "absent").returncode == 127
    seen = wrapped(machine, "--system-flag", "-s", program, "--help", "--limit", "", "--", "a b")
    flag, text, *rest = seen["arguments"]
    assert (flag, rest) == ("-s", ["--help", "--limit", "", "--", "a b"]) and MEMORY not in text
    ((file, briefing),) = seen["files"].items()
    assert file in text and MEMORY in briefing
    seen = wrapped(machine, program, "--system-env", "NOTES", "--", "-x")
    assert MEMORY in seen["environment"]["NOTES"] and seen["arguments"] == ["-x"]
    for option, name in (("--file-flag", "-f"), ("--file-env", "NOTES")):
        ((file, text),) = wrapped(machine, option, name, program)["files"].items()
        assert MEMORY in text and not Path(file).parent.exists()


def test_the_users_own_channels_are_kept(machine, agent):
    (machine.project / ".aider.conf.yml").write_bytes(b"\xef\xbb\xbf# ours\r\nread: [CONVENTIONS.md]\r\n")
    seen = wrapped(machine, agent("aider"), "a.py")
    assert seen["arguments"] == ["--read", *seen["files"], "--read", "CONVENTIONS.md", "a.py"]
    own = {"OPENCODE_CONFIG": "/mine.json", "OPENCODE_CONFIG_CONTENT": '{"instructions": ["a.md"], "model": "m"}'}
    machine.remember("Templates say {env:HOME}")
    seen = wrapped(machine, agent("opencode"), env=own)
    assert "Templates say { env:HOME}" in str(seen["files"])
    seen = seen["environment"]
    inline = json.loads(seen["OPENCODE_CONFIG_CONTENT"])
    assert (seen["OPENCODE_CONFIG"], inline["model"], len(inline["instructions"])) == ("/mine.json", "m", 2)


@pytest.mark.parametrize("own", [["-c", 'developer_instructions="Be brief"'], ["-cdeveloper_instructions=Be brief"]])
def test_instructions_on_the_command_line_of_codex_are_kept(machine, agent, monkeypatch, own):
    command = shlex.join([*machine.command, "wrap", str(real_clients.PROGRAMS / "codex")])
    script = f'#!/bin/sh\nfirst=$1; shift\nexec {command} "$first" {shlex.join(own)} "$@"\n'
    monkeypatch.setattr(real_clients, "PROGRAMS", agent("codex", script).parent)
    request = real_clients.drive(machine, "codex", "Hello there").first
    assert (request.count(MEMORY), request.count("Be brief")) == (1, 1)


def test_the_users_codex_profile_still_applies(machine, agent, monkeypatch):
    program = wrapper(machine, agent, "codex", real_clients.PROGRAMS / "codex")
    monkeypatch.setattr(real_clients, "PROGRAMS", program.parent)
    home = machine.home / ".codex"
    home.mkdir()
    (home / "base.md").write_text("You are a poet")
    (home / "work.config.toml").write_text('developer_instructions = "Be brief"\nmodel_instructions_file = "base.md"\n')
    request = real_clients.drive(machine, "codex", "Hello there", flags=["-p", "work"]).first
    assert [request.count(each) for each in (MEMORY, "Be brief", "You are a poet")] == [1, 1, 1]


@pytest.mark.parametrize("is_trusted", [True, False])
def test_only_a_trusted_projects_codex_instructions_apply(machine, agent, monkeypatch, is_trusted):
    program = wrapper(machine, agent, "codex", real_clients.PROGRAMS / "codex")
    monkeypatch.setattr(real_clients, "PROGRAMS", program.parent)
    trust = f'[projects."{machine.project}"]\ntrust_level = "{"trusted" if is_trusted else "untrusted"}"\n'
    for folder, text in ((machine.home, trust), (machine.project, 'developer_instructions = "Be brief"\n')):
        (folder / ".codex").mkdir()
        (folder / ".codex/config.toml").write_text(text)
    request = real_clients.drive(machine, "codex", "Hello there").first
    assert ("Be brief" in request, "read the file" in request and "zero-memory.md" in request) == (is_trusted,) * 2
    assert (MEMORY in request) != is_trusted


def test_what_codex_saves_during_a_run_is_kept(machine, agent):
    config = machine.home / ".codex/config.toml"
    config.parent.mkdir()
    config.write_text('# Mine\nmodel = "a"\n\n[projects."/one"]\ntrust_level = "trusted"\n')
    saved = 'model = "b"\n[projects."/two"]\ntrust_level = "trusted"'
    machine.zm("wrap", agent("codex", f"#!/bin/sh\necho '{saved}' >>~/.codex/$2.config.toml\n"))
    trusted = {folder: {"trust_level": "trusted"} for folder in ("/one", "/two")}
    assert tomllib.loads(config.read_text()) == {"model": "b", "projects": trusted}
    assert config.read_text().startswith("# Mine") and list(config.parent.iterdir()) == [config]


def test_a_mistyped_prompt_file_is_not_dropped_in_silence(machine, agent):
    assert "absent.md" in machine.refusal("wrap", agent("claude"), "--append-system-prompt-file", "absent.md")


def test_the_agent_starts_when_boot_is_off_or_the_store_is_damaged(machine, agent):
    assert wrapped(machine, agent("aider"), "a.py", env={"ZM_BOOT": "off"})["arguments"] == ["a.py"]
    machine.zm("daemon", "stop")
    machine.paths.store_file.write_text("not a store")
    done = machine.run("wrap", agent("aider"))
    assert done.returncode == 0 and "damaged" in done.stderr and "boot: warn" in done.stdout


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 7), (signal.SIGTERM, 8), (signal.SIGKILL, -9)])
def test_the_terminal_signals_and_exit_code_are_the_agents(machine, agent, sent, status):
    script = '#!/bin/sh\ntrap "exit 7" INT\ntrap "exit 8" TERM\n[ -t 0 ] && [ -t 1 ] && echo "$2"\nread line\n'
    ours, theirs = pty.openpty()
    command = [*machine.command, "wrap", agent("aider", script)]
    process = subprocess.Popen(command, cwd=machine.project, env=machine.env, stdin=theirs, stdout=theirs)
    os.close(theirs)
    try:
        with open(ours) as screen:
            file = Path(screen.readline().strip())
            assert MEMORY in file.read_text() and file.stat().st_mode & 0o077 == 0
            process.send_signal(sent)
            assert process.wait(20) == status
    finally:
        process.kill()
    eventually(lambda: not file.parent.exists())
