"""Tools take what models and editors really send, and every request is answered under its own id."""

import json

import pytest

from support.mcp_client import McpClient
from zm.api.catalog import TOOLS
from zm.api.repairing import repaired

TEXT = "Test leap years."
TASK = {"content": TEXT, "kind": "task"}
LINK = {"dst": "mem_1", "type": "supersedes"}


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ({"paths": '["a.py", "b.py"]', "cues": "one, and two"}, {"paths": ["a.py", "b.py"], "cues": ["one, and two"]}),
        ({"paths": "a.py, *.{js,ts}", "before": [""]}, {"paths": ["a.py", "*.{js,ts}"], "before": []}),
        ({"paths": "[id].tsx"}, {"paths": ["[id].tsx"]}),
        ({"scope": "", "until": "null", "thread": None, "kind": "Open_Question"}, {"kind": "open-question"}),
        ({"links": json.dumps(LINK)}, {"links": [LINK]}),
        ({"links": [LINK | {"dst": ""}]}, {"links": []}),
        ({"content": f'{TEXT}</content>\n<parameter name="kind">task</parameter>\n</invoke>'}, TASK),
        ({"content": f'{TEXT}</content><kind>task</kind><paths>["a.py"]', "kind": ""}, TASK | {"paths": ["a.py"]}),
        ({"content": f"{TEXT}</parameter>\n<parameter=kind>\ntask\n"}, TASK),
        ({"content": f"{TEXT}</content>"}, {}),
        ({"content": "Feeds need <content>x</content>"}, {"content": "Feeds need <content>x</content>"}),
    ],
)
def test_a_slip_is_repaired(sent, meant):
    assert repaired({"content": TEXT} | sent, TOOLS["remember"].input_schema) == {"content": TEXT} | meant


def test_what_cannot_be_repaired_is_refused_so_that_the_model_can_retry(machine):
    with McpClient(machine) as client:
        assert "paths" in client.error("remember", content=TEXT, paths="['a.py'")["message"]
        assert "content" in client.error("remember", content="")["message"]
        client.call("remember", content=TEXT, kind="Task", scope="", paths="")
        assert len(client.call("recall", query="leap", k=0, kinds="task, fact", scopes=[])["memories"]) == 1


def test_every_request_is_answered_under_its_own_id(machine):
    call = b'"method":"tools/call","params":{"name":"remember","arguments":{"id":0,"content":"%s"}}'
    with McpClient(machine) as client:
        for request_id, message in {
            7: b'{%s,"jsonrpc":"2.0","id":7}' % (call % (b"a" * 17_000_000)),
            "eight": b'{"jsonrpc":"2.0","id":"eight","method":"tools/call","params":[1]}',
            9: b'{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":',
            10: b'{"id":10,"method":"ping"}',
            11: b'{"jsonrpc":"2.0","id":11,%s}' % (call % rb"Half an emoji \ud83d"),
            12: b'[{"jsonrpc":"2.0","id":12,"method":"ping"}]',
        }.items():
            client.process.stdin.write(message + b"\n")
            client.process.stdin.flush()
            reply = client.receive()
            reply = reply[0] if isinstance(reply, list) else reply
            assert reply["id"] == request_id and ("result" in reply) == (request_id == 11)


def test_a_server_that_starts_in_the_home_goes_by_the_workspace(machine):
    secret = machine.repository("secret")
    (secret / ".zero-memory-ignore").touch()
    with McpClient(machine, cwd=machine.home, roots=[machine.project]) as client:
        assert "PROJECT: " not in client.instructions
        client.call("remember", content=TEXT)
        client.roots = [machine.project, secret]
        assert client.error("remember", content="The wombat is secret.")["code"] == "forbidden"
    assert machine.recalled("leap") == [TEXT] and machine.rows("SELECT name FROM projects") == [("shop",)]


def test_the_tools_outlive_their_worktree(machine):
    machine.git("worktree", "add", "-qb", "refunds", worktree := machine.root / "refunds")
    with McpClient(machine, cwd=worktree) as client:
        machine.git("worktree", "remove", worktree)
        client.call("remember", content=TEXT)
    assert machine.recalled("leap") == [TEXT]
