"""Every caller reaches a use case through one wrapper."""

import re

import pytest

from support.machine import CHECKOUT
from support.transcripts import ClaudeTranscript
from zm.api import operation
from zm.api.catalog import TOOLS, perform
from zm.api.context import Context
from zm.api.runtime import Runtime
from zm.api.services import Caller
from zm.base.errors import Forbidden, InvalidInput, NotFound

IMPORTS = """
from pydantic import BaseModel
from zm.api.context import Context
from zm.api.operation import Effect, tool
from zm.api.requests import Kind
from zm.api.results import Json
from zm.memory.memories import visible_from
"""


@pytest.fixture
def runtime(machine):
    opened = Runtime(machine.paths)
    yield opened
    opened.close()


@pytest.fixture
def person(machine, runtime):
    return Context.of_person(runtime, str(machine.project), {})


@pytest.fixture
def agent(machine, runtime):
    return Context(Caller("claude", str(machine.project), runtime.settings().settings), runtime)


def test_the_manuals_example_is_a_whole_use_case(machine, person, agent):
    example = re.search(r"```python\n(.*?)```", (CHECKOUT / "docs/architecture.md").read_text(), re.DOTALL)[1]
    exec(IMPORTS + example, {"__name__": "example"})
    try:
        perform(person, "remember", {"content": "Prices are integer cents.", "kind": "decision"})
        assert perform(person, "count_memories", {}) == perform(agent, "count_memories", {}) == {"count": 1}
        with pytest.raises(InvalidInput, match="kind"):
            perform(agent, "count_memories", {"kind": "rumour"})
        (machine.project / ".zero-memory-ignore").touch()
        with pytest.raises(Forbidden, match="zero-memory-ignore"):
            perform(agent, "count_memories", {})
    finally:
        del operation.OPERATIONS["count_memories"]


def test_an_agent_reaches_only_the_tools(agent):
    for name in operation.OPERATIONS.keys() - TOOLS.keys():
        with pytest.raises(NotFound, match="There is no tool"):
            perform(agent, name, {"action": "on", "project": "."})


def test_an_agent_cannot_pin_a_rule(person, agent):
    memory_id = perform(agent, "remember", {"content": "Answer in English."})["memory_id"]
    perform(agent, "promote_rule", {"memory_id": memory_id, "pinned": True})
    assert [rule["pinned"] for rule in perform(person, "list_rules", {})["rules"]] == [False]


@pytest.mark.parametrize("caller", ["person", "agent"])
def test_every_search_of_turns_waits_for_what_has_just_been_said(machine, person, request, caller):
    perform(person, "capture", {"action": "on"})
    ClaudeTranscript(machine).say("Count the wombats. " * 3000)
    (turn,) = perform(request.getfixturevalue(caller), "search_history", {"query": "wombats"})["turns"]
    assert turn.get("truncated", False) == (caller == "agent")
