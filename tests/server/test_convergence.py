"""Replicas converge, whatever is changed where, and whichever requests and answers are lost."""

import json
import os
import random
from contextlib import suppress

import pytest

from support.proxy import Proxy
from support.team_server import REMOTE
from zm.base.errors import ZmError
from zm.base.priority import Foreground
from zm.base.settings import load_settings
from zm.daemon.core import Core
from zm.remote.signing_in import given_token
from zm.store.records import Erasure, View
from zm.tools.catalog import call_tool
from zm.tools.services import Caller

COMPARED = ("content", "kind", "scope", "team", "author", "state", "superseded_by", "dispute_id", "dispute_with")


class Replica:
    """The daemon's core in this process, with no background work, so that the seed decides the order."""

    def __init__(self, machine, person):
        machine.git("remote", "add", "origin", REMOTE)
        machine.configure(serverUrl=f"{person.url}/mcp", backups=False)
        self.person = person
        self.settings = lambda: load_settings(machine.paths.config_file, {})
        self.core = Core(machine.paths, Foreground(), self.settings)
        self.caller = Caller("test", str(machine.project), self.settings().settings)
        login = {f"{person.url}/mcp": {"tokens": given_token(person.token).model_dump()}}
        machine.paths.state.mkdir(parents=True, exist_ok=True)
        machine.paths.login_file.write_text(json.dumps(login))
        self.sync()

    def sync(self):
        self.core.syncer.exchange(self.settings, lambda *_: None)

    def call(self, tool, **arguments):
        return call_tool(self.core.services, self.caller, tool, arguments)

    def memories(self):
        return sorted(self.core.store.memories.touched(), key=lambda memory: (memory.content, memory.created_at))

    def state(self):
        rules = {rule.memory_id: rule.text for rule in self.core.store.memories.rules(View(None))}
        return {
            memory.id: (
                *(getattr(memory, name) for name in COMPARED),
                memory.pinned,
                list(memory.paths),
                rules.get(memory.id),
            )
            for memory in self.memories()
        }


def state_on_server(person):
    def described(entry):
        entry = {"state": "current"} | entry
        rule = entry["rule"]["text"] if "rule" in entry and entry["state"] == "current" else None
        return (*map(entry.get, COMPARED), entry.get("pinned", False), entry.get("paths", []), rule)

    return {memory_id: described(entry) for memory_id, entry in person.entries().items()}


def act(replica, dice, text, written, erased):
    scope, known = dice.choice(["project", "personal", "team", "team"]), replica.memories()
    if not known or dice.random() < 0.2:
        text = dice.choice([text, text, "Said by several."])
        replica.call("remember", content=text, scope=scope, kind=dice.choice(["fact", "task"]))
        return written.add(text)
    memory, other = dice.choice(known), dice.choice(known)
    if dice.random() < 0.05 and not memory.author:
        erased.add(memory.content)
        return replica.core.eraser.erase(Erasure("id", memory.id, 1.0))
    tool, arguments = dice.choice(
        [
            ("forget", {}),
            ("restore_memory", {}),
            ("close_loop", {}),
            ("share", {}),
            ("challenge", {"reason": text}),
            ("promote_rule", {"force": True, "rule_text": text}),
            ("amend_memory", {"content": text}),
            ("amend_memory", {"content": text}),
            ("amend_memory", {"pinned": dice.random() < 0.5, "kind": dice.choice(["gotcha", "decision"])}),
            ("amend_memory", {"paths": [f"{dice.randrange(9)}.py"]}),
            ("move_memories", {"memory_ids": [memory.id], "scope": scope}),
            ("link", {"src": other.id, "dst": memory.id, "type": dice.choice(["supersedes", "contradicts"])}),
        ]
    )
    replica.call(tool, memory_id=memory.id, **arguments)
    return written.add(text) if "content" in arguments else None


@pytest.mark.parametrize("seed", range(int(os.environ.get("ZM_TEST_SEEDS", 4))))
def test_replicas_converge_and_no_text_is_lost(server, team, new_machine, seed):
    dice, written, erased = random.Random(seed), set(), set()
    with Proxy(server.url) as proxy:
        first, second = (server.user(name, **{team: "writer"}).at(proxy.url) for name in ("first", "second"))
        replicas = [Replica(new_machine(), person) for person in (first, first, second)]
        for step in range(120):
            replica, roll = dice.choice(replicas), dice.random()
            with suppress(ZmError):
                if roll < 0.7:
                    act(replica, dice, f"Text number {step}.", written, erased)
                elif roll < 0.74:
                    server.set_role(second, team, dice.choice(["reader", "writer", "writer"]))
                else:
                    fault = dice.choice(["", "/sync/push", "/sync/pull"]), dice.choice(["lose-answer", "lose-request"])
                    proxy.mischief = lambda path, _, fault=fault: fault[1] if path == fault[0] else None
                    replica.sync()
        proxy.mischief = lambda *_: None
        for replica in replicas * 2:
            replica.sync()

        for replica in replicas:
            assert replica.state() == state_on_server(replica.person)
            assert (
                replica.core.store.replica.pending(replica.core.syncer.open_projects(replica.caller.settings), 9) == []
            )
            replica.core.close()
        assert written - erased <= {*first.contents(), *second.contents()}
