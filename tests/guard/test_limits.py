"""What the guard cannot judge, it refuses, and no command makes it costly. No command here is ever run."""

import tracemalloc

import pytest

from support.costly_commands import costly_commands
from zm.base.settings import Settings
from zm.base.shell import effort
from zm.guard import judgement, refusal

ON = Settings(guard=True)


@pytest.fixture(autouse=True)
def without_deadline(monkeypatch):
    """The count of steps alone must hold, however slow the machine is."""
    monkeypatch.setattr(effort, "_MOST_SECONDS", 600)


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("echo " + "x" * 100_000, "too long"),
        ("( " * 5000 + "ls" + " )" * 5000, "nested too deeply"),
        ("eval " * 100 + "ls", "nested too deeply"),
        ("A=aa;" + "A=$A$A;" * 200 + "echo $A", "too complex"),
        ("echo " + "{a,b}" * 500, "too complex"),
        ("for a in b c; do " * 25 + "ls" + "; done" * 25, "too complex"),
        ("rm -r " + "a/" * 3000, "a path of more than"),
    ],
    ids=range(7),
)
def test_a_command_past_a_limit_is_refused_with_the_reason(project, command, reason):
    assert reason in refusal(ON, project, command=command)


def test_a_judgement_that_outlasts_its_deadline_is_a_refusal(project, monkeypatch):
    monkeypatch.setattr(effort, "_MOST_SECONDS", -1)
    assert "took too long" in refusal(ON, project, command="ls")


def test_a_fault_of_the_guard_is_a_refusal(project, monkeypatch):
    monkeypatch.setattr(judgement, "follow", None)
    assert "fault of its own" in refusal(ON, project, command="ls")


def test_the_last_of_many_paths_counts(project, machine):
    names = [f"{number}.txt" for number in range(1500)]
    assert "protected" in refusal(ON, project, edited_paths=[*names, ".env"])
    for name in [*names, "server.key"]:
        (machine.project / "src" / name).touch()
    assert "protected" in refusal(ON, project, command="rm src/*")
    assert refusal(ON, project, command="rm src/*.txt") == ""


def test_no_shape_takes_much_memory(project, monkeypatch):
    # Tracing is slow, so the limit is a twentieth of the real one, as is the length of the commands.
    monkeypatch.setattr(effort, "_MOST_STEPS", effort._MOST_STEPS // 20)
    refusal(ON, project, command="rm a")
    for shape, command in costly_commands(effort.LONGEST_COMMAND // 20).items():
        tracemalloc.start()
        try:
            verdict = judgement.judge(ON, project, f"{command}\n", ())
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert peak < 2 << 20, (shape, verdict)
