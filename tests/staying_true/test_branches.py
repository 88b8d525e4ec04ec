"""A memory carries its branch's name until that work lands."""

import pytest

FACT, TASK = "Orders are stored in MongoDB.", "Delete the remaining migrations."


def commit(machine, name="db.py", lines=5):
    (machine.project / name).write_text("".join(f"{name} line {number}\n" for number in range(lines)))
    machine.git("add", "-A")
    machine.git("commit", "-qm", f"Write {name}")


def line_of(machine, text):
    return next((line for line in machine.zm("brief").splitlines() if text in line), None)


@pytest.fixture
def trial(machine):
    """It is saved before the branch has a commit of its own, and no command sees the branch's commits."""
    machine.git("switch", "-qc", "trial")
    machine.remember(FACT, "--kind", "decision")
    machine.remember(TASK, "--task")
    commit(machine)
    commit(machine, "orders.py")
    machine.git("switch", "-q", "main")
    return machine


def test_elsewhere_it_names_its_branch_and_its_tasks_stay_there(trial):
    assert "unmerged branch trial" in line_of(trial, FACT) and line_of(trial, TASK) is None
    assert "unmerged branch trial" in trial.zm("brief", "--prompt", "Where are orders stored in MongoDB?")
    assert TASK not in trial.zm("brief", "--prompt", TASK) + trial.zm("boot")
    assert trial.json("recall", "orders")["memories"][0]["branch"] == "trial"
    trial.git("switch", "-q", "trial")
    assert "trial" not in line_of(trial, FACT) and line_of(trial, TASK)


def test_a_branch_without_commits_has_not_landed(machine):
    machine.git("switch", "-qc", "trial")
    machine.remember(FACT)
    machine.git("switch", "-q", "main")
    commit(machine, "other.py")
    machine.git("branch", "-f", "trial", "main")
    assert "unmerged branch trial" in line_of(machine, FACT)


@pytest.mark.parametrize("is_deleted", [True, False])
@pytest.mark.parametrize("way", ["fast-forward", "merge", "squash", "rebase"])
def test_once_the_work_lands_it_holds_everywhere(trial, way, is_deleted):
    if way != "fast-forward":
        commit(trial, "other.py")
    if way == "rebase":
        trial.git("cherry-pick", "trial~1", "trial")
    else:
        trial.git("merge", "-q", *{"squash": ["--squash"], "merge": ["--no-edit"]}.get(way, []), "trial")
    if way == "squash":
        trial.git("commit", "-qm", "Another database (#12)")
        commit(trial, "db.py", 2)
    if is_deleted:
        trial.git("branch", "-qD", "trial")
    assert "trial" not in line_of(trial, FACT) and line_of(trial, TASK)
    assert trial.json("review")["abandoned"] == []


def test_a_branch_that_is_deleted_unmerged_goes_to_review_and_may_still_land(trial):
    tip = trial.git("rev-parse", "trial").decode().strip()
    trial.git("branch", "-qD", "trial")
    assert "DELETED unmerged" in line_of(trial, FACT) and len(trial.json("review")["abandoned"]) == 2
    trial.git("merge", "-q", "--squash", tip)
    trial.git("commit", "-qm", "Pulled later")
    assert trial.json("review")["abandoned"] == []


def test_a_renamed_branch_is_followed_and_a_pushed_one_still_exists(trial):
    trial.git("branch", "-m", "trial", "try/mongo")
    assert "unmerged branch try/mongo" in line_of(trial, FACT)
    trial.git("update-ref", "refs/remotes/origin/try/mongo", "try/mongo")
    trial.git("branch", "-qD", "try/mongo")
    assert trial.json("review")["abandoned"] == []


@pytest.mark.parametrize(("decision", "holds"), [("--accept", FACT), ("--reject", "Orders are in PostgreSQL.")])
def test_what_a_branch_has_replaced_still_holds_off_it(machine, decision, holds):
    old = machine.remember("Orders are in PostgreSQL.")
    machine.git("switch", "-qc", "trial")
    new = machine.remember(FACT, "--supersedes", old)
    machine.git("switch", "-q", "main")
    assert "still holds: Orders are in PostgreSQL." in line_of(machine, FACT)
    machine.git("branch", "-qD", "trial")
    machine.zm("review", decision, new)
    assert machine.recalled("orders") == [holds] and "trial" not in machine.zm("brief")


def test_sharing_on_a_branch_does_not_hide_a_memory_from_its_author(machine):
    machine.zm("init", "--storage", "local")
    commit(machine)
    memory_id = machine.remember(FACT)
    machine.git("switch", "-qc", "share")
    machine.zm("share", memory_id)
    commit(machine, "other.py")
    machine.git("switch", "-q", "main")
    assert line_of(machine, FACT)
    machine.git("merge", "-q", "share")
    assert machine.recalled("orders") == [FACT]
    machine.git("rm", "-rq", ".zero-memory/memories")
    assert line_of(machine, FACT) is None
