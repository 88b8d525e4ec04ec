"""Replicas converge, whatever is changed where, and whichever requests and answers are lost."""

import os
import random
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import pytest

from support.proxy import Proxy
from support.replica import sync
from zm.base.errors import ZmError
from zm.store.records import View

COMPARED = ("content", "kind", "scope", "team", "author", "state", "superseded_by", "dispute_id", "dispute_with")


@dataclass
class History:
    """What the test has seen happen, anywhere. Memories are named by id."""

    texts: dict = field(default_factory=dict)
    successions: set = field(default_factory=set)
    shared: set = field(default_factory=set)  # The server has had them in the team.
    erased: set = field(default_factory=set)
    dropped: set = field(default_factory=set)  # From the team, by someone who knew that they were the team's.

    @contextmanager
    def watching(self, replica):
        before = replica.memories()
        with suppress(ZmError):
            yield
        after = replica.memories()
        now = {memory.id: memory for memory in after}
        self.texts |= {memory.id: memory.content for memory in after}
        self.successions |= {(memory.id, memory.superseded_by) for memory in after}
        for old in before:
            if old.id not in now:
                self.erased.add(old.id)
            elif old.team and (not now[old.id].team or old.state != now[old.id].state == "forgotten"):
                self.dropped.add(old.id)

    def note_server(self, *people):
        """Returns the team's memories, once it has checked that nothing but another of them supersedes one."""
        entries = {memory_id: entry for person in people for memory_id, entry in person.entries().items()}
        teams = {memory_id: entry for memory_id, entry in entries.items() if "team" in entry}
        self.successions |= {(memory_id, entry.get("superseded_by")) for memory_id, entry in entries.items()}
        self.shared |= teams.keys()
        assert [each for each in teams.values() if each.get("superseded_by") in entries.keys() - teams.keys()] == []
        return teams

    def with_earlier_versions(self, memory_ids):
        while earlier := {old for old, heir in self.successions if heir in memory_ids} - memory_ids:
            memory_ids = memory_ids | earlier
        return memory_ids


def state_of(replica):
    rules = {rule.memory_id: rule.text for rule in replica.core.store.memories.rules(View(None))}
    return {
        memory.id: (
            *(getattr(memory, name) for name in COMPARED),
            memory.pinned,
            list(memory.paths),
            rules.get(memory.id),
        )
        for memory in replica.memories()
    }


def state_on_server(person):
    def described(entry):
        entry = {"state": "current"} | entry
        rule = entry["rule"]["text"] if "rule" in entry and entry["state"] == "current" else None
        return (*map(entry.get, COMPARED), entry.get("pinned", False), entry.get("paths", []), rule)

    return {memory_id: described(entry) for memory_id, entry in person.entries().items()}


def act(replica, dice, text):
    scope, known = dice.choice(["project", "personal", "team", "team"]), replica.memories()
    if not known or dice.random() < 0.2:
        text = dice.choice([text, text, "Said by several."])
        return replica.call("remember", content=text, scope=scope, kind=dice.choice(["fact", "task"]))
    # Mostly among a few, so that machines often change the same memory.
    memory, other = dice.choice(dice.choice([known, known[:3]])), dice.choice(known)
    if dice.random() < 0.05 and not memory.author:
        return replica.erase(memory.id)
    tool, arguments = dice.choice(
        [
            ("forget", {}),
            ("restore_memory", {}),
            ("close_loop", {}),
            ("share", {}),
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
    return replica.call(tool, memory_id=memory.id, **arguments)


def race(desk, laptop, dice, text, history):
    """Two machines of one person change the same memory, neither knowing of the other."""
    scope = dice.choice(["project", "project", "team"])
    memory_id = desk.remember(text, scope=scope)
    sync(desk, laptop)
    changes = [
        ("amend_memory", {"content": f"{text} Amended."}),
        ("amend_memory", {"content": f"{text} Amended otherwise."}),
        ("forget", {}),
        ("move_memories", {"memory_ids": [memory_id], "scope": dice.choice(["project", "personal"])}),
    ]
    first = ("share", {}) if scope == "project" else dice.choice(changes)
    for replica, (tool, arguments) in ((desk, first), (laptop, dice.choice(changes))):
        with history.watching(replica):
            replica.call(tool, memory_id=memory_id, **arguments)


@pytest.mark.parametrize("seed", range(int(os.environ.get("ZM_TEST_SEEDS", 4))))
def test_replicas_converge_no_text_is_lost_and_the_team_keeps_a_version(server, team, new_replica, seed):
    dice, history = random.Random(seed), History()
    people = [server.user(name, **{team: "writer"}) for name in ("first", "second")]
    with Proxy(server.url) as proxy:
        first, second = (person.at(proxy.url) for person in people)
        replicas = [new_replica(person) for person in (first, first, second)]
        for step in range(120):
            replica, roll = dice.choice(replicas), dice.random()
            proxy.mischief = lambda *_: None
            if roll < 0.06:
                race(*dice.sample(replicas[:2], 2), dice, f"Text number {step}.", history)
            elif roll < 0.7:
                with history.watching(replica):
                    act(replica, dice, f"Text number {step}.")
            elif roll < 0.74:
                server.set_role(second, team, dice.choice(["reader", "writer", "writer"]))
            else:
                fault = dice.choice(["", "/sync/push", "/sync/pull"]), dice.choice(["lose-answer", "lose-request"])
                proxy.mischief = lambda path, _, fault=fault: fault[1] if path == fault[0] else None
                with suppress(ZmError):
                    replica.sync()
                history.note_server(*people)
        proxy.mischief = lambda *_: None
        for replica in replicas * 2:
            replica.sync()
            teams = history.note_server(*people)

        for replica in replicas:
            assert state_of(replica) == state_on_server(replica.person) and replica.count_pending() == 0
    on_server = {memory_id: entry["content"] for person in people for memory_id, entry in person.entries().items()}
    excused = history.with_earlier_versions(history.erased)
    assert {text for memory_id, text in history.texts.items() if memory_id not in excused} <= {*on_server.values()}
    assert history.erased.isdisjoint(on_server)
    kept = {memory_id for memory_id, entry in teams.items() if entry.get("state") in (None, "closed")}
    assert history.shared <= history.with_earlier_versions(kept | history.dropped | history.erased)
