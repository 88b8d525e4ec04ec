"""An erasure is whole on the server, and reaches every machine, also after the server has gone back to a backup."""

import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from support.machine import eventually
from support.proxy import Proxy
from support.replica import sync
from support.team_server import TeamServer
from zm.base.errors import ZmError
from zm.base.redaction import redact
from zm.store.records import Batch, Erasure, Turn, View
from zm.upkeep import scrubbing

SECRET = "The quokka audit found fraud."


def amended(person, memory_id, content):
    return person.call("amend_memory", memory_id=memory_id, content=content)["memory_id"]


def push_erasure(person, memory_id, **more):
    body = {"changes": [{"id": memory_id, "stamps": {"erase": memory_id}}], **more}
    return person.post("/sync/push", body).json()["outcomes"][0]["status"]


def test_an_erasure_takes_the_earlier_wordings_that_its_sender_may_erase(server, team):
    ann, bob = (server.user(name, **{team: "writer"}) for name in ("ann", "bob"))
    admin = server.user("admin", **{team: "admin"})
    shared = amended(ann, ann.remember("A private draft."), "By Ann.")
    ann.call("share", memory_id=shared)
    assert push_erasure(bob, amended(bob, amended(bob, shared, "By Bob."), "By Bob, again.")) == "applied"
    assert bob.contents() == bob.recalled("Ann") == ["By Ann."] and len(ann.contents()) == 2
    push_erasure(admin, amended(bob, shared, "By Bob, at last."))
    assert ann.contents() == bob.contents() == []


def test_an_erasure_leaves_what_its_sender_has_spared(one_server):
    dev = one_server.user("dev")
    spared = amended(dev, dev.remember("First."), "Second.")
    push_erasure(dev, amended(dev, spared, "Third."), spared=[spared])
    assert dev.contents() == ["First.", "Second."]


def test_removing_a_team_takes_its_authors_drafts_and_nobody_elses_notes(one_server, team, new_replica):
    ann, bob = (new_replica(one_server.user(name, **{team: "writer"})) for name in ("ann", "bob"))
    shared = ann.amend(ann.remember("The quokka audit has begun."), SECRET)
    ann.call("share", memory_id=shared)
    sync(ann, bob)
    bob.call("link", src=shared, dst=bob.remember("My own note."), type="supersedes")
    sync(bob)
    assert one_server.admin("remove-team", team, "--yes")["memories"] == 1
    sync(ann, bob)
    assert ann.contents() == ann.person.contents() == [] and bob.contents() == ["My own note."]


def test_an_earlier_wording_that_is_sent_after_the_erasure_goes_too(one_server, new_replica):
    dev = one_server.user("dev")
    desk, laptop = new_replica(dev), new_replica(dev)
    memory_id = desk.remember(SECRET)
    sync(desk, laptop)
    laptop.call("link", src=memory_id, dst=laptop.remember("The quokka audit has begun."), type="supersedes")
    desk.erase(memory_id)
    sync(desk, laptop)
    assert laptop.contents() == dev.contents() == []


def test_an_erasure_elsewhere_takes_the_wordings_that_never_left_this_machine(one_server, new_replica):
    dev = one_server.user("dev")
    desk, laptop = new_replica(dev, personal=True), new_replica(dev)
    memory_id = desk.amend(desk.remember("The quokka audit has begun."), SECRET)
    desk.choose(all_projects=True)
    sync(desk, laptop)
    assert laptop.contents() == [SECRET]
    laptop.erase(memory_id)
    sync(laptop, desk)
    assert desk.contents() == []


@pytest.mark.parametrize("meanwhile", ["nothing", "share", "forget", "erase"])
def test_a_scrub_keeps_earlier_wordings_and_what_happened_elsewhere_meanwhile(
    one_server, team, new_replica, monkeypatch, meanwhile
):
    monkeypatch.setattr(scrubbing, "redact", lambda text: text.replace("quokka", "[REDACTED]"))
    dev = one_server.user("dev", **{team: "writer"})
    desk, laptop = new_replica(dev), new_replica(dev)
    memory_id = desk.amend(desk.remember("The audit has begun."), SECRET)
    sync(desk, laptop)
    if meanwhile == "erase":
        desk.erase(memory_id)
    elif meanwhile != "nothing":
        desk.call(meanwhile, memory_id=memory_id)
    laptop.core.scrubber.scrub()
    sync(desk, laptop, desk)
    scope, state = "team" if meanwhile == "share" else "project", "forgotten" if meanwhile == "forget" else "current"
    kept = [("The [REDACTED] audit found fraud.", scope, state), ("The audit has begun.", "project", "superseded")]
    for each in (desk, laptop):
        found = [(memory.content, memory.scope, memory.state) for memory in each.memories()]
        assert found == ([] if meanwhile == "erase" else kept)


@pytest.mark.parametrize("is_only_redacted", [True, False])
def test_teammates_keep_their_pins_rules_and_links_through_a_scrub(
    server, team, new_replica, monkeypatch, is_only_redacted
):
    secret = "ghp_" + "a1B2c3" * 6
    mark = redact(secret) if is_only_redacted else "wrong"
    monkeypatch.setattr(scrubbing, "redact", lambda text: text.replace("PLACEHOLDER", mark))
    ann, bob = (new_replica(server.user(name, **{team: "writer"})) for name in ("ann", "bob"))
    memory_id, note = ann.remember("Never deploy without the PLACEHOLDER token.", scope="team"), bob.remember("A note.")
    sync(ann, bob)
    bob.call("amend_memory", memory_id=memory_id, pinned=True)
    bob.call("promote_rule", memory_id=memory_id, force=True)
    bob.call("link", src=note, dst=memory_id, type="relates_to")
    sync(bob)
    with server.sql() as sql:  # As if rules that missed the secret had let it in.
        for rows in ("memories WHERE id", "rules WHERE memory_id"):
            table, _, condition = rows.partition(" ")
            sql.run(f"UPDATE {table} SET record = replace(record, 'PLACEHOLDER', ?) {condition} = ?", secret, memory_id)
    ann.core.scrubber.scrub()
    sync(ann, bob)
    bob.core.housekeeping.step()
    (copy,) = (memory for memory in bob.memories() if memory.team)
    rules = [rule.text for rule in bob.core.store.memories.rules(View(None))]
    assert copy.id != memory_id and copy.pinned == is_only_redacted
    assert rules == ([copy.content] if is_only_redacted else [])
    assert bob.person.entries()[note].get("links") == ([[copy.id, "relates_to"]] if is_only_redacted else None)
    assert secret not in str(bob.person.entries())


@pytest.mark.parametrize("command", ["remove-user", "remove-team"])
def test_without_a_terminal_a_removal_needs_yes(one_server, team, command):
    dev = one_server.user("dev", **{team: "writer"})
    dev.remember("Private.")
    dev.remember("Shared.", scope="team")
    assert "--yes" in one_server.machine.refusal("admin", command, dev.name if command == "remove-user" else team)
    assert dev.contents() == ["Private.", "Shared."]


@pytest.fixture
def own_server(new_machine):
    with TeamServer(new_machine()) as server:
        yield server


@pytest.mark.parametrize("eraser", ["a machine", "the operator"])
def test_a_wipe_that_a_backup_holds_up_is_reported_and_finished_later(own_server, new_replica, eraser):
    dev, other = own_server.user("dev"), own_server.user("other")
    memory_id = amended(dev, dev.remember("The quokka audit has begun."), SECRET)
    with closing(sqlite3.connect(own_server.machine.paths.server_file)) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT count(*) FROM memories").fetchall()
        if eraser == "a machine":
            push_erasure(dev, memory_id)
        else:
            assert "not finished" in own_server.machine.zm("admin", "remove-user", dev.name, "--yes")
        assert new_replica(other).core.syncer.is_server_wiping
        other.remember("Others can write meanwhile.")
        own_server.kill()
        own_server.start()
    eventually(lambda: "is_wiping" not in other.post("/sync/identity").json())
    assert b"quokka" not in own_server.machine.stored_bytes() + own_server.log.read_bytes()


def test_on_postgres_the_tables_are_written_anew_once_no_backup_needs_the_rows(postgres, machine):
    url = postgres.new_database()
    files = (
        "SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class "
        "WHERE relnamespace = 'public'::regnamespace AND relpersistence = 'p'"
    )

    def stored_bytes():
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("CHECKPOINT")
            return b"".join(content for (content,) in connection.execute(files))

    with TeamServer(machine, url) as server:
        dev = server.user("dev")
        dev.remember("A neighbour, so that the page is not simply cut off.")
        memory_id = dev.remember(SECRET)
        dev.call("promote_rule", memory_id=memory_id)
        with psycopg.connect(url) as backup:
            backup.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            backup.execute("SELECT count(*) FROM users")
            push_erasure(dev, memory_id)
            assert dev.post("/sync/identity").json()["is_wiping"] and b"quokka" in stored_bytes()
        eventually(lambda: "is_wiping" not in dev.post("/sync/identity").json())
        assert b"quokka" not in stored_bytes() and dev.recalled("neighbour")


@pytest.mark.parametrize("eraser", ["author", "admin"])
def test_an_erasure_holds_after_a_restore_in_whatever_order_the_machines_sync(own_server, team, new_replica, eraser):
    """Each order has a memory that the backup lacks, and one that it holds, of which only the eraser has news."""
    ann, admin = own_server.user("ann", **{team: "writer"}), own_server.user("admin", **{team: "admin"})
    author, erasing = new_replica(ann), new_replica(ann if eraser == "author" else admin)
    machines = author, erasing, new_replica(own_server.user("bob", **{team: "reader"}))
    for number, order in enumerate(machines[first:] + machines[:first] for first in range(3)):
        ids = [author.remember(f"Quokka {number} is in the backup.", scope="team")]
        sync(*machines)
        own_server.back_up()
        ids.append(author.remember(f"Quokka {number} is not.", scope="team"))
        sync(*machines)
        for memory_id in ids:
            erasing.erase(memory_id)
        sync(erasing)
        own_server.lose_database()
        sync(*order, *order)
        assert [each.contents() for each in (*machines, ann)] == [[], [], [], []]


@pytest.mark.parametrize("in_backup", ["private", "absent"])
def test_an_erasure_after_a_restore_reaches_a_teammate_to_whom_the_server_never_gave_it(
    own_server, team, new_replica, in_backup
):
    ann, bob = (new_replica(own_server.user(name, **{team: "writer"})) for name in ("ann", "bob"))
    memory_id = ann.remember(SECRET)
    if in_backup == "private":
        sync(ann)
    own_server.back_up()
    ann.call("share", memory_id=memory_id)
    ann.remember("This one stays.", scope="team")
    sync(ann, bob)
    own_server.lose_database()
    sync(bob)
    assert "This one stays." in bob.contents()
    if in_backup == "private":
        sync(ann)
        assert ["gone back to a backup" in reason for reason in ann.refusals()] == [True]
    ann.erase(memory_id)
    sync(ann, bob)
    assert bob.contents() == ann.person.contents() == ["This one stays."]


def test_a_machine_that_only_heard_of_an_erasure_neither_takes_the_memory_again_nor_lets_it_stay(
    own_server, team, new_replica
):
    ann = own_server.user("ann", **{team: "writer"})
    lost, laptop, bob = new_replica(ann), new_replica(ann), new_replica(own_server.user("bob", **{team: "writer"}))
    memory_id = lost.remember(SECRET, scope="team")
    sync(lost, laptop, bob)
    own_server.back_up()
    lost.erase(memory_id)
    sync(lost, laptop, bob)
    own_server.lose_database()
    sync(bob)
    assert bob.contents() == bob.refusals() == []
    sync(laptop)
    assert laptop.contents() == ann.contents() == []


def test_an_erasure_holds_if_the_server_loses_it_before_the_next_pull(own_server, new_replica):
    dev = own_server.user("dev")
    with Proxy(own_server.url) as proxy:
        machine = new_replica(dev.at(proxy.url))
        memory_id = machine.remember(SECRET)
        sync(machine)
        own_server.back_up()
        machine.erase(memory_id)
        proxy.mischief = lambda path, _: "lose-request" if path == "/sync/pull" else None
        with pytest.raises(ZmError):
            sync(machine)
        proxy.mischief = lambda *_: None
        own_server.lose_database()
        sync(machine)
    assert dev.contents() == []


def test_a_restore_does_not_share_again_what_was_taken_back_to_where_nothing_is_sent(own_server, team, new_replica):
    ann, bob = (own_server.user(name, **{team: "writer"}) for name in ("ann", "bob"))
    machine = new_replica(ann, all_projects=True)
    memory_id = machine.remember(SECRET, scope="team")
    sync(machine)
    own_server.back_up()
    machine.call("move_memories", memory_ids=[memory_id], scope="personal")
    sync(machine)
    own_server.lose_database()
    sync(machine)
    assert bob.contents() == [] and machine.contents() == [SECRET]


def test_a_restore_revives_nothing_whose_heir_is_a_teammates_and_comes_later(own_server, team, new_replica):
    ann, bob = (new_replica(own_server.user(name, **{team: "writer"})) for name in ("ann", "bob"))
    own_server.back_up()
    memory_id = ann.remember("Deploys are on Monday.", scope="team")
    sync(ann, bob)
    bob.amend(memory_id, "Deploys are on Friday.")
    sync(bob, ann)
    own_server.lose_database()
    sync(ann, bob, ann)
    assert ann.current() == bob.current() == ann.person.recalled("deploys") == ["Deploys are on Friday."]


def test_uploaded_turns_lose_their_quotations_and_stay_erased_after_a_restore(own_server, new_replica):
    machine = new_replica(dev := own_server.user("dev"))
    machine.machine.configure(serverUrl=f"{dev.url}/mcp", backups=False, uploadTurns=True)
    texts = {"s1": f"Walrus says: {SECRET} What should we do about the invoices?", "s2": "Walrus and quokka chat."}
    turns = [Turn(name, "claude", name, machine.project_id(), 1, 1.0, "user", text) for name, text in texts.items()]
    machine.core.store.conversations.append(Batch(None, turns))
    memory_id = machine.remember(SECRET)
    sync(machine)
    own_server.back_up()
    machine.erase(memory_id)
    machine.core.eraser.erase(Erasure("session_id", "s2", 2.0))
    for step in (lambda: None, own_server.lose_database):
        step()
        sync(machine)
        (found,) = dev.call("search_history", query="walrus")["turns"]
        assert "invoices" in found["text"]
        eventually(lambda: b"quokka" not in b"".join(map(Path.read_bytes, own_server.machine.paths.data.glob("*.db*"))))


@pytest.mark.parametrize("last", ["memory", "turn"])
def test_a_projects_name_leaves_the_server_with_the_last_thing_that_is_erased_from_it(server, new_replica, last):
    replica = new_replica(server.user("dev"))
    replica.machine.configure(serverUrl=f"{server.url}/mcp", backups=False, uploadTurns=True)
    memory_id, turn = replica.remember(SECRET), Turn("key", "claude", "s1", replica.project_id(), 1, 1.0, "user", "Hi")
    replica.core.store.conversations.append(Batch(None, [turn]))
    erasures = [Erasure("id", memory_id, 1.0), Erasure("session_id", "s1", 1.0)]
    for erasure in erasures if last == "turn" else reversed(erasures):
        sync(replica)
        assert projects_of(server, replica.person) == [("shop",)]
        replica.core.eraser.erase(erasure)
    sync(replica)
    assert projects_of(server, replica.person) == []


def projects_of(server, person):
    with server.sql() as sql:
        return sql.rows("SELECT name FROM projects WHERE holder = ?", f"user:{person.name}")


def test_a_rule_keeps_its_project_when_the_last_memory_there_is_erased(server):
    dev = server.user("dev")
    personal = dev.remember("Be brief.", scope="personal")
    dev.call("promote_rule", memory_id=personal, applies_scope="project")
    push_erasure(dev, dev.remember(SECRET))
    assert dev.entries()[personal]["rule"]["project"]["name"] == "shop"


def test_an_erasure_that_comes_after_its_author_has_left_the_team_is_not_called_done(one_server, team, new_replica):
    replica = new_replica(one_server.user("dev", **{team: "writer"}))
    memory_id = replica.remember(SECRET, scope="team")
    sync(replica)
    replica.erase(memory_id)
    one_server.set_role(replica.person, team, None)
    sync(replica)
    (refusal,) = replica.refusals()
    assert "Ask an admin of the team" in refusal and replica.contents() == []


@pytest.mark.parametrize("withdrawal", ["erasure", "take-back"])
def test_a_machine_knows_whether_the_server_has_heard_of_a_withdrawal(one_server, team, new_replica, withdrawal):
    replica = new_replica(one_server.user("dev", **{team: "writer"}))
    teammate, connected = one_server.user("teammate", **{team: "reader"}), replica.settings().settings
    disconnected, send = connected.model_copy(update={"server_url": None}), replica.core.syncer.send_withdrawals
    memory_id = replica.remember(SECRET, scope="team")
    sync(replica)
    replica.erase(replica.remember("Never sent."))
    assert send(disconnected)
    if withdrawal == "erasure":
        replica.erase(memory_id)
    else:
        replica.call("move_memories", memory_ids=[memory_id], scope="project")
    assert not send(disconnected) and teammate.contents() == [SECRET]
    assert send(connected) and teammate.contents() == []


def test_an_erasure_says_so_until_the_server_has_heard_of_it(own_server, machine):
    dev, waiting = own_server.user("dev"), "has yet to hear of what you erased"
    first, second = dev.remember("First."), dev.remember("Second.")
    dev.sign_in_on(machine).zm("sync")
    assert waiting not in machine.zm("forget", "--erase", first) and dev.contents() == ["Second."]
    own_server.kill()
    assert waiting in machine.zm("forget", "--erase", second) and waiting in machine.run("logout").stdout
    own_server.start()
    assert waiting in machine.zm("disconnect")
    dev.sign_in_on(machine)
    assert waiting not in machine.zm("disconnect") and projects_of(own_server, dev) == []
