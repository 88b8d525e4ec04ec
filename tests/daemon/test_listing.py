"""The short list of tools, and the gateways to the rest."""

from support.mcp_client import McpClient
from zm.api.catalog import TOOLS
from zm.api.listing import as_sent, listed_tools


def names(agent):
    return [each["name"] for each in agent.request("tools/list", {})["result"]["tools"]]


def test_the_list_is_short_and_reaches_every_tool_with_a_true_annotation():
    assert len(as_sent(listed_tools())) <= 5800  # The bound is 6,000, and a client may add a field to each tool.
    reached = {}
    for listed in listed_tools():
        behind = listed.input_schema["properties"].get("tool", {}).get("enum", [listed.name])
        reached |= dict.fromkeys(behind, listed.effect)
    assert reached.keys() == TOOLS.keys()
    assert all(reached[name].value >= tool.effect.value for name, tool in TOOLS.items())


def test_a_gateway_describes_and_calls_but_the_harmless_one_changes_nothing(machine):
    memory_id = machine.remember("Jobs run on Celery.")
    amending = {"memory_id": memory_id, "content": "Jobs run on Dramatiq."}
    with McpClient(machine) as agent:
        assert "memory_id" in agent.call("manage_memory", tool="amend_memory")["arguments"]["properties"]
        for tool in ("amend_memory", "forget", "status"):
            assert agent.error("more_tools", tool=tool, arguments=amending)["code"] == "validation_failed"
        assert "saved" in agent.call("more_tools", tool="session_receipt", arguments="{}")
        agent.call("manage_memory", tool="amend_memory", **amending)
    assert machine.recalled("jobs") == ["Jobs run on Dramatiq."]


def test_an_ignored_project_lists_none(machine):
    with McpClient(machine) as agent:
        machine.zm("init", "--storage", "rules-only")
        assert names(agent) == ["memory_save", "memory_forget"]
        (machine.project / ".zero-memory-ignore").write_text("")
        assert names(agent) == []
