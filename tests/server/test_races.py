"""Changes that were made without knowledge of each other never cost the team a memory."""

import pytest

from support.replica import sync
from zm.sync import wire

MONDAY, FRIDAY = "Deploys are on Monday.", "Deploys are on Friday."

either_order = pytest.mark.parametrize("order", [1, -1], ids=["desk first", "laptop first"])


@pytest.fixture
def machines(one_server, team, new_replica):
    """Two machines of one person, and a teammate's."""
    ann, bob = (one_server.user(name, **{team: "writer"}) for name in ("ann", "bob"))
    return new_replica(ann), new_replica(ann), new_replica(bob)


@either_order
def test_an_offline_amendment_of_what_was_shared_meanwhile_stays_private_beside_it(machines, order):
    desk, laptop, bob = machines
    memory_id = desk.remember(MONDAY)
    sync(desk, laptop)
    desk.call("share", memory_id=memory_id)
    laptop.amend(memory_id, FRIDAY)
    sync(*[desk, laptop][::order], *machines)
    assert [(each.content, each.state, each.dispute_id) for each in bob.memories()] == [(MONDAY, "current", None)]
    for own in (desk, laptop):
        found = [(each.content, each.state, each.scope, each.dispute_with) for each in own.memories()]
        assert found == [(FRIDAY, "current", "project", memory_id), (MONDAY, "current", "team", None)]


@either_order
def test_an_offline_amendment_that_was_shared_too_supersedes(machines, order):
    desk, laptop, bob = machines
    memory_id = desk.remember(MONDAY)
    sync(desk, laptop)
    desk.call("share", memory_id=memory_id)
    laptop.call("share", memory_id=laptop.amend(laptop.amend(memory_id, "A private draft."), FRIDAY))
    sync(*[desk, laptop][::order], *machines)
    assert bob.current() == desk.current() == [FRIDAY] and bob.contents() == [FRIDAY, MONDAY]


@either_order
@pytest.mark.parametrize("change", ["forget", "move to personal", "move to another project"])
def test_only_someone_who_knows_that_it_is_shared_takes_it_from_the_team(machines, order, change):
    desk, laptop, bob = machines
    memory_id = desk.remember(MONDAY)
    sync(desk, laptop)
    desk.call("share", memory_id=memory_id)

    def make_change():
        if change == "forget":
            return laptop.call("forget", memory_id=memory_id)
        target = {"scope": "personal"} if "personal" in change else {"project_hint": str(laptop.machine.home)}
        return laptop.call("move_memories", memory_ids=[memory_id], **target)

    make_change()
    sync(*[desk, laptop][::order], *machines)
    assert bob.current() == laptop.current() == [MONDAY]
    assert all(each.memories()[0].project_id == each.project_id() for each in machines)
    assert ["shared on another machine" in reason for reason in laptop.refusals()] == ([True] if order == 1 else [])
    make_change()
    sync(laptop, bob)
    assert bob.current() == []


def test_a_move_within_the_team_does_not_share_again_what_was_taken_back(machines):
    desk, laptop, bob = machines
    memory_id = desk.remember(MONDAY, scope="team")
    sync(*machines)
    desk.call("move_memories", memory_ids=[memory_id], scope="project")
    laptop.call("move_memories", memory_ids=[memory_id], scope="team", project_hint=str(laptop.machine.home))
    sync(*machines)
    assert bob.contents() == [] and laptop.memories()[0].scope == "project"


@pytest.mark.parametrize("when", ["offline", "after a sync"])
def test_taking_back_an_amendment_gives_the_team_the_teammates_version_again(machines, when):
    desk, _, bob = machines
    memory_id = desk.remember(MONDAY, scope="team")
    sync(desk, bob)
    heir = bob.amend(bob.amend(memory_id, "A first try."), FRIDAY)
    if when == "after a sync":
        sync(bob, desk)
    bob.call("move_memories", memory_ids=[heir], scope="project")
    sync(bob, desk)
    assert desk.contents() == desk.current() == [MONDAY] and bob.current() == [FRIDAY, MONDAY]


def test_over_http_too_a_memory_is_taken_back_with_its_earlier_wordings(server, team):
    ann, bob = (server.user(name, **{team: "writer"}) for name in ("ann", "bob"))
    memory_id = ann.remember(MONDAY, scope="team")
    for text in ("A first try.", FRIDAY):
        memory_id = bob.call("amend_memory", memory_id=memory_id, content=text)["memory_id"]
    bob.call("move_memories", memory_ids=[memory_id], scope="project")
    assert ann.contents() == ann.recalled("deploys") == [MONDAY] and len(bob.contents()) == 3


def test_an_heir_reaches_the_server_before_the_memory_that_it_retires(machines, monkeypatch):
    desk, _, bob = machines
    memory_id = desk.remember(MONDAY, scope="team")
    sync(desk)
    desk.call("amend_memory", memory_id=memory_id, kind="decision")  # Which puts it first in the outbox.
    desk.amend(desk.amend(memory_id, "A first try."), FRIDAY)
    monkeypatch.setattr(wire, "BATCH_ITEMS", 1)
    sync(desk, bob)
    assert bob.current() == [FRIDAY] and len(bob.contents()) == 3
