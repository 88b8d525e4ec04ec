import json
import sys
from contextlib import closing

import anyio
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client, types

from support.mcp_client import McpClient
from support.real_clients import call, drive
from zm_shims.daemon_socket import ask, connect, request

NOTES = """# Shop

```
## Project memory
```

## Project memory

- Deploys go out from the release branch
- Invoices round half to even,
  as the auditors asked

<!-- zero-memory:begin owners: pi -->
- Call recall about invoices and rounding
<!-- zero-memory:end -->

## Style
"""


@pytest.fixture
def agent(machine):
    with McpClient(machine) as client:
        yield client


def test_the_nearest_file_up_to_the_git_root_wins(machine, agent):
    deep = machine.project / "packages/api/src"
    deep.mkdir(parents=True)
    (machine.root / "AGENTS.md").write_text("Above the repository\n")
    result = agent.call("memory_save", content="Use pnpm", cwd=str(deep))
    assert (result["file"], result["action"]) == (str(machine.project / "AGENTS.md"), "create")
    assert result["file"] in result["instructions"] and "- Use pnpm\n" in result["instructions"]
    assert agent.call("memory_forget", description="pnpm")["action"] == "none"
    assert machine.git("status", "--porcelain") == b"" and machine.json("status")["counts"]["memories"] == 0
    for name in ("GEMINI.md", "CLAUDE.md", "AGENTS.md", "packages/api/CLAUDE.md"):
        (machine.project / name).write_text("# Notes\n")
        result = agent.call("memory_save", learning="Use pnpm", cwd="packages/api/src")
        assert (result["file"], result["action"]) == (str(machine.project / name), "append")


@pytest.mark.parametrize("saved", [NOTES.encode(), NOTES.replace("\n", "\r\n").encode("utf-8-sig")], ids=["lf", "crlf"])
def test_the_instructions_name_exact_lines_and_nothing_is_written(machine, agent, saved):
    (file := machine.project / "AGENTS.md").write_bytes(saved)
    result = agent.call("memory_save", content="Deploys go out from\nthe main branch")
    assert (result["after_line"], result["text"]) == (11, "- Deploys go out from the main branch\n")
    assert [each["first_line"] for each in result["similar"]] == [9]
    assert agent.call("memory_save", content="deploys go out from the release branch.")["action"] == "none"
    (match,) = agent.call("memory_forget", description="invoice rounding")["matches"]
    assert (match["first_line"], match["last_line"]) == (10, 11)
    assert agent.call("memory_forget", description="kubernetes")["matches"] == []
    assert file.read_bytes() == saved


def test_secrets_links_and_bad_input(machine, agent):
    token = "ghp_" + "a1B2" * 9
    assert token not in json.dumps(agent.call("memory_save", content=f"CI signs in with {token}"))
    assert "cwd" in agent.error("memory_save", content="Use pnpm", cwd="/no/such/folder")["message"]
    assert agent.error("memory_save", content="  ")["code"] == "validation_failed"
    (machine.home / "diary").write_text("- Private thoughts\n")
    (machine.project / "AGENTS.md").symlink_to(machine.home / "diary")
    assert agent.error("memory_forget", description="private thoughts")["code"] == "forbidden"
    (machine.project / ".zero-memory-ignore").touch()
    assert ".zero-memory-ignore" in agent.error("memory_save", content="Use pnpm")["message"]


def test_the_file_can_be_pinned_to_a_bare_name(machine, agent):
    (machine.project / "AGENTS.md").touch()
    machine.zm("config", "set", "memoryFile", "GEMINI.md")
    assert agent.call("memory_save", content="Use pnpm")["file"] == str(machine.project / "GEMINI.md")
    with McpClient(machine, env={"MEMORY_FILE": "../x.md"}) as other:
        assert "bare file name" in other.error("memory_save", content="Use pnpm")["message"]


def test_memory_nudge_is_said_with_every_prompt(installed):
    installed.hook("claude", "SessionStart", "s")
    fields = [b"claude", b"prompt", b"MEMORY_NUDGE=Record what you learn"]
    for prompt in ("Add a discount field", "And a test for it"):
        payload = {"session_id": "s", "cwd": str(installed.project), "prompt": prompt}
        with closing(connect(bytes(installed.paths.state))) as connection:
            assert b"Record what you learn" in ask(connection, request(b"hook", fields, json.dumps(payload).encode()))


def test_the_clients_roots_come_before_the_working_directory(machine):
    first, second = machine.repository("my blog"), machine.repository("wiki")

    async def list_roots(_context):
        return types.ListRootsResult(roots=[types.Root(uri=each.as_uri()) for each in (first, second)])

    async def files():
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "zm", "mcp"], env=machine.env, cwd=machine.project
        )
        async with stdio_client(server) as streams, ClientSession(*streams, list_roots_callback=list_roots) as session:
            await session.initialize()
            given = [{"content": "Use pnpm"}, {"content": "Use pnpm", "cwd": str(second)}]
            return [(await session.call_tool("memory_save", each)).structured_content["file"] for each in given]

    assert anyio.run(files) == [str(first / "AGENTS.md"), str(second / "AGENTS.md")]


def test_a_real_client_gets_the_edit_to_make(installed):
    run = drive(installed, "claude", "Note that we use pnpm", [call("memory_save", content="Use pnpm")])
    assert f"Create {installed.project}/AGENTS.md" in run.last
    assert not (installed.project / "AGENTS.md").exists()
