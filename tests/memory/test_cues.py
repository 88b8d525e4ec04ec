"""Cues and commands, the two things besides paths that bring a memory up, in every place where a memory is kept."""

import json

import pytest

from support.in_process import InProcess
from zm.base.errors import InvalidInput
from zm.memory.repository.entry import parse_entry

LINT = "Run the linter first."


@pytest.fixture
def local(machine):
    core = InProcess(machine)
    yield core
    core.close()


def recalled(local, query):
    return [each["id"] for each in local.call("recall", query=query)["memories"]]


def test_a_memory_that_is_given_cues_keeps_its_id_and_is_found_by_them(local):
    memory_id = local.remember("Prices are integer cents.")
    assert recalled(local, "discount") == []
    assert local.core.memories.give_cues(memory_id, ["add a discount", " "])
    assert recalled(local, "discount") == [memory_id]
    assert not local.core.memories.give_cues(memory_id, ["compute the tax"])
    assert [memory.cues for memory in local.memories()] == [("add a discount",)]
    local.erase(memory_id)
    assert not local.holds("discount")


def test_commands_are_added_by_repeating_and_replaced_by_amending(local):
    memory_id = local.remember(LINT, before="git  commit")
    assert local.remember(LINT, before=["git push"]) == memory_id
    assert local.store.memories.get(memory_id).before == ("git commit", "git push")
    reworded = local.amend(memory_id, "Run the linter and the tests first.")
    assert local.store.memories.get(reworded).before == ("git commit", "git push")
    assert local.amend(reworded, None, before=[]) == reworded
    assert local.store.memories.get(reworded).before == ()
    with pytest.raises(InvalidInput, match="not a command"):
        local.remember(LINT, before=["--force"])
    with pytest.raises(InvalidInput, match="10 commands"):
        local.remember(LINT, before=[f"make target{number}" for number in range(11)])


def test_commands_go_through_a_memory_file_and_an_export(machine):
    machine.zm("init", "--storage", "local")
    memory_id = machine.remember(LINT, "--scope", "team", "--before", "git commit")
    (file,) = machine.project.glob(".zero-memory/memories/*.md")
    assert parse_entry(file.read_bytes()).before == ("git commit",)
    machine.zm("amend", memory_id, "--before", "git push", "--before", "npm publish")
    assert parse_entry(file.read_bytes()).before == ("git push", "npm publish")
    file.write_text(f"---\nbefore: make deploy\n---\n{LINT}\n")
    exported = machine.zm("export")
    assert json.loads(exported)["before"] == ["make deploy"]
    machine.zm("import", "-", stdin=exported.replace("linter", "tests"))
    assert [each["before"] for each in machine.json("recall", "tests")["memories"]] == [["make deploy"]]
