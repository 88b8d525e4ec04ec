"""Cues and commands that a memory gets after it was first sent."""

from support.replica import sync
from support.team_server import REMOTE


def test_later_cues_and_commands_reach_the_team_under_the_same_id(server, team, new_replica):
    people = [server.user(name, **{team: "writer"}) for name in ("ann", "bob")]
    ann, bob = map(new_replica, people)
    memory_id = ann.remember("Prices are integer cents.", scope="team", before=["git commit"])
    sync(ann, bob)
    assert not bob.core.memories.give_cues(memory_id, ["not his to give"])
    assert ann.core.memories.give_cues(memory_id, ["add a rebate"])
    bob.amend(memory_id, None, before=["git push"])
    sync(ann, bob, ann)
    for each in (ann, bob):
        assert [(one.id, one.cues, one.before) for one in each.memories()] == [
            (memory_id, ("add a rebate",), ("git push",))
        ]
        assert each.call("recall", query="rebate")["memories"][0]["fts_matched"] and not each.refusals()
    (found,) = people[1].call("recall", query="rebate", project_hint=REMOTE)["memories"]
    assert found["fts_matched"] and found["before"] == ["git push"]
