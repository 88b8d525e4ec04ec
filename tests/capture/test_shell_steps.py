"""Reading what a shell command does from its words."""

import random
from types import SimpleNamespace

import pytest

from zm.base.shell.steps import files_viewed, only_looks, steps_of
from zm.capture.entries import ActionKind
from zm.learning.fixes import fix_after
from zm.store.records import ToolCall


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("timeout 60 pytest -x", ["pytest"]),
        ("sudo -u ci env -i A=1 timeout -s KILL 5m nice -n 5 /usr/bin/make", ["make"]),
        ("uv run --with x python -m pytest", ["pytest"]),
        ("python train.py -m small", ["python"]),
        ("if make; then git push; fi 2>&1 | tail -3", ["make", "git", "tail"]),
        ('for f in $(ls); do gsed -i s/a/b/ "$f"; done', ["ls", "sed"]),
        ("command -v ruff; env", ["command", "env"]),
        ("deploy() { git push; }", []),
    ],
)
def test_the_programs_are_found_behind_launchers_and_keywords(command, programs):
    assert [step.program for step in steps_of(command)] == programs


def test_a_change_of_folder_ends_with_its_subshell():
    command = "cd src && (cd db && timeout 5 cat a.sql) && env -C web head b.js; cat c.py"
    assert files_viewed(command) == ["src/db/a.sql", "src/web/b.js", "src/c.py"]


@pytest.mark.parametrize("command", ["timeout 5 grep -r x . 2>&1", "ls &>/dev/null", "git -C x log | xargs echo"])
def test_commands_that_only_look(command):
    assert only_looks(command)


@pytest.mark.parametrize(
    "command", ['echo "$(make)"', "{ ls; } > a", "ls &> a", "ls | xargs rm", "ls; " * 9000 + "make"]
)
def test_commands_that_may_do_more_than_look(command):
    assert not only_looks(command)


def test_the_start_of_an_overlong_command_is_still_read():
    assert steps_of("git commit -m x " + "file " * 1_000_000)[0].git_subcommand == "commit"


def test_no_command_raises():
    pieces = [*"(){},;&|<>'\"`$\\\n\0~\ud800 ", "$(", "${", "<<E", "cd ~", "git -C ~", "env -C ", "grm ", "if ", "do "]
    chance = random.Random(0)
    jumbles = ["".join(chance.choices(pieces, k=chance.randrange(30))) for _ in range(1000)]
    for command in [*jumbles, *(piece * 3000 for piece in pieces), "{a," * 400 + "}" * 400, "sudo " * 3000]:
        texts = [text for step in steps_of(command) for text in (step.git_folder, step.folder, *step.words)]
        assert b"\0" not in "".join(texts + files_viewed(command)).encode()


@pytest.mark.parametrize(
    ("failed", "passed", "is_fix"),
    [
        ("pytest", "uv run pytest", True),
        ("timeout 60 pytest", "timeout 90 uv run pytest", True),
        ("make install", "sudo make install", True),
        ("pytest", "env TZ=UTC pytest", True),
        ("pytest", "timeout 60 pytest", False),
        ("pytest", "uv run pytest || true", False),
        ("pytest", "uv run pytest; echo $(date)", False),
        ("pytest", "uv run pytest && echo $(date)", True),
    ],
)
def test_a_launcher_is_a_fix_only_if_it_can_have_helped(failed, passed, is_fix):
    failure, success = (ToolCall(text, "claude", "s", "p", 0, 0, ActionKind.COMMAND, text) for text in (failed, passed))
    success.failed = False
    assert bool(fix_after(SimpleNamespace(facts_of=lambda *_: [success]), failure)) == is_fix
