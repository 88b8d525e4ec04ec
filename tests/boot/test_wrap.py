import json
import os
import pty
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import real_clients
from support.machine import eventually

MEMORY = 'Invoices round half to even, "always" $(true) 😀'
REPORTER = f"""#!{sys.executable}
import json, os, sys
named = [*sys.argv[1:], *(part for value in os.environ.values() for part in value.split('"'))]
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


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_real_client_is_briefed_once_and_keeps_the_users_own_instructions(machine, agent, monkeypatch, client):
    command = shlex.join([*machine.command, "wrap", str(real_clients.PROGRAMS / client)])
    monkeypatch.setattr(real_clients, "PROGRAMS", agent(client, f'#!/bin/sh\nexec {command} "$@"\n').parent)
    (machine.home / ".codex").mkdir()
    (machine.home / ".codex/config.toml").write_text('developer_instructions = "Answer in haiku"\n')
    flags = ["--append-system-prompt", "Answer in haiku"] if client == "claude" else None
    request = real_clients.drive(machine, client, "Hello there", flags=flags).first
    assert (request.count(MEMORY), request.count("Answer in haiku")) == (1, 1)
    machine.install(client)
    assert real_clients.drive(machine, client, "Hello there").first.count(MEMORY) == 1


def test_an_unknown_program_is_refused_unless_a_way_is_named(machine, agent):
    program = agent("mine")
    assert "--system-flag" in machine.refusal("wrap", program)
    assert "only one" in machine.refusal("wrap", "--system-flag", "-s", "--file-env", "F", program)
    assert machine.run("wrap", "--system-flag", "-s", "absent").returncode == 127
    flag, text, *rest = wrapped(machine, "--system-flag", "-s", program, "--help", "--limit", "", "--", "a b")[
        "arguments"
    ]
    assert (flag, rest) == ("-s", ["--help", "--limit", "", "--", "a b"]) and MEMORY in text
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
