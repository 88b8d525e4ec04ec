"""What a newcomer meets: help, completion, the welcome, and the README's example."""

import os
import re
import shlex
import subprocess
import time

import click
import pytest

from support.interface import commands
from support.machine import CHECKOUT
from support.real_clients import drive
from support.transcripts import ClaudeTranscript
from zm.cli.help import EXAMPLES, SECTIONS
from zm.cli.main import zm


def test_help_lists_every_command_once_with_the_everyday_ones_first(machine):
    assert sorted(name for names in SECTIONS.values() for name in names) == zm.list_commands(click.Context(zm))
    said = machine.zm("--help")
    assert (
        said.index("Every day") < said.index("  remember") < said.index("Setting up")
        and "...\n" not in said.partition("Every day")[2]
    )
    assert "zm rules promote ID" in machine.zm("rules", "promote", "--help")


def test_every_command_has_an_example_that_it_accepts():
    known = dict(commands())
    assert [path for path, command in known.items() if f"zm {' '.join(path)}" not in command.epilog] == []
    for example in EXAMPLES:
        words = shlex.split(re.split(" [<>]+ ", example)[0])
        path = max((path for path in known if tuple(words[: len(path)]) == path), key=len)
        known[path].make_context(path[-1], words[len(path) :])


def test_bash_completes_commands_and_choices(machine):
    script = machine.zm("completion", "bash")
    (machine.home / "zm").write_text(f'#!/bin/sh\nexec {shlex.join(machine.command)} "$@"\n')
    (machine.home / "zm").chmod(0o700)
    for typed, offered in (
        ("zm rec", "recall receipt"),
        ("zm remember --kind go", "gotcha"),
        ("zm install cod", "codex cody"),
        ("zm config get guardP", "guardPaths"),
    ):
        ask = f"COMP_WORDS=({typed}); COMP_CWORD={typed.count(' ')}; _zm_completion ~/zm; echo ${{COMPREPLY[*]}}"
        done = subprocess.run(["bash", "-c", f"{script}\n{ask}"], env=machine.env, capture_output=True, text=True)
        assert done.stdout.strip() == offered, done.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["status"], ["export"], ["boot"]], ids=" ".join)
def test_a_closed_pipe_ends_it_quietly(machine, arguments):
    machine.remember("Carts expire after a day.")
    unread, written = os.pipe()
    os.close(unread)
    with open(written) as pipe:
        done = subprocess.run(
            [*machine.command, *arguments], env=machine.env, cwd=machine.project, stdout=pipe, stderr=subprocess.PIPE
        )
    assert done.stderr == b""


def test_a_natural_guess_leads_somewhere(machine):
    for typed, hint in (
        ("help", "zm --help"),
        ("--kind decision", "TEXT"),
        ("install cluade", "mean claude?"),
        ("backup restore nope", "zm backup list"),
    ):
        assert hint in machine.refusal(*typed.split())


def test_install_does_not_advise_what_is_done(machine):
    assert "zm capture on" in machine.zm("install", "claude", "--no-model")
    machine.zm("capture", "on")
    said = machine.zm("install", "claude", "--no-model")
    assert "unless done already" in said and "zm capture on" not in said


def test_the_welcome_offers_capture_and_backfill_only_on_a_terminal(machine):
    ClaudeTranscript(machine).say("Add a refund window to checkout.", "It is in place.", at=time.time() - 60)
    assert "Nothing is remembered" in machine.zm("welcome", stdin="all\n")
    assert not machine.json("capture", "status")["capture"]
    said = machine.on_terminal("welcome", typed=f"nowhere\n{machine.project}\ny\n", cwd=machine.home)
    assert "not a folder" in said and "1 earlier session" in said and "Last request: Add a refund window" in said
    assert "which project" not in machine.on_terminal("welcome", typed="")


def test_the_readmes_example_is_what_happens(installed):
    example = (CHECKOUT / "README.md").read_text().partition("```console\n")[2].partition("```")[0].splitlines()
    installed.git("switch", "-qc", "refunds")
    work = [
        {"write": {"path": "refunds.py", "content": "WINDOW_DAYS = 30\n"}},
        {"tool": {"name": "TaskCreate", "input": {"subject": "Cover leap years", "description": "In the tests."}}},
        {"text": "The window is in place; its tests are still missing."},
    ]
    for line in example:
        program, *arguments = shlex.split(line.removeprefix("$ "), comments=True) if line.startswith("$ ") else [""]
        if program == "zm":
            said = installed.zm(*arguments)
        elif program == "claude":
            drive(installed, "claude", "Add a 30-day refund window to checkout.", work)

    def settled(line):
        return re.sub(r"proj\.\w+|mem_[\w.]+|\d{4}-\d\d-\d\d|just now|\d+ minutes? ago", "*", line)

    shown = [settled(line) for line in example if not line.startswith(("$ ", "..."))]
    assert shown == [line for line in map(settled, said.splitlines()) if line in shown]
