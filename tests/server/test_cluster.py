"""Two servers on one PostgreSQL."""

import itertools
import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from support.machine import eventually
from support.proxy import Proxy
from support.real_clients import call, drive
from support.team_server import REMOTE, TeamServer
from zm.memory.drafts import Draft, digest_of, memory_from
from zm.store.records import NewMemory
from zm.store.team.access import Member
from zm.store.team.store import MemberStore


@pytest.fixture
def cluster(postgres, new_machine):
    host, database = new_machine(), postgres.new_database()
    with TeamServer(host, database) as one, TeamServer(host, database) as two, Proxy(one.url, two.url) as balancer:
        yield one, two, balancer


def test_three_homes_share_what_they_should_and_outlast_an_outage(cluster, new_machine):
    one, two, balancer = cluster
    author, teammate = (one.user(name, acme="writer").at(balancer.url) for name in ("author", "teammate"))
    laptop, desktop, theirs = (person.sign_in_on(new_machine()) for person in (author, author, teammate))
    laptop.zm("share", laptop.remember("Deploys need a green canary."))
    laptop.remember("My raise is due in May.")
    for machine in (laptop, desktop, theirs):
        machine.zm("sync")
    briefed = drive(theirs.install("claude"), "claude", "Hello there").first
    assert f"by {author.name}" in briefed and briefed.count("Deploys need a green canary.") == 1
    assert b"raise is due" not in theirs.stored_bytes()
    assert "My raise is due in May." in drive(desktop.install("claude"), "claude", "Hello there").first

    one.kill()
    two.kill()
    laptop.remember("Written while the servers were down.", "--scope", "team")
    assert "Not everything is up to date" in laptop.refusal("sync")
    laptop.zm("daemon", "restart")
    assert laptop.json("status")["outbox"] == 1
    two.start()
    for machine in (laptop, laptop, theirs):
        machine.zm("sync")
    assert theirs.recalled("servers") == ["Written while the servers were down."]
    assert teammate.at(two.url).contents() == ["Deploys need a green canary.", "Written while the servers were down."]


def test_killing_a_server_under_load_loses_no_acknowledged_write(cluster, machine):
    one, two, balancer = cluster
    dev, acknowledged, stop = one.user("dev"), [], threading.Event()
    dev.at(balancer.url).sign_in_on(machine)

    def write(writer):
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            with suppress(httpx.HTTPError):
                acknowledged.append(dev.at(balancer.url).remember(f"Note {number} of writer {writer}."))

    imported = [f"Imported line {number}." for number in range(700)]
    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write, writer) for writer in range(8)]
        try:
            machine.zm("import", "-", stdin="\n".join(json.dumps({"content": each}) for each in imported))
            eventually(lambda: any(path == "/sync/push" for path, _, _ in balancer.seen) and len(acknowledged) > 30, 90)
            one.kill()
            before = len(acknowledged)
            eventually(lambda: len(acknowledged) > before + 30, 90)
        finally:
            stop.set()
    assert [each.result() for each in writers] == [None] * 8
    machine.zm("sync")
    stored = dev.at(two.url).entries()
    assert set(acknowledged) <= stored.keys() == {memory_id for (memory_id,) in machine.rows("SELECT id FROM memories")}
    counts = Counter(entry["content"] for entry in stored.values())
    assert set(counts.values()) == {1} and counts.keys() >= set(imported)


def test_a_cursor_misses_nothing_when_an_earlier_transaction_is_slow_to_commit(server):
    dev, seen = server.user("dev"), set()

    def pull(cursor):
        page = dev.post("/sync/pull", {"cursor": cursor}).json()
        seen.update(entry["content"] for entry in page.get("entries", ()))
        return page.get("cursor", {})

    slow = memory_from(Draft("Begun first.", "test", None, scope="personal"))
    with ThreadPoolExecutor(2) as pool, server.sql() as sql:
        with sql.transaction():
            MemberStore(sql, Member(dev.name, {})).memories.save([NewMemory(slow, digest_of(slow.content), None)])
            quick = pool.submit(dev.remember, "Begun second.", scope="personal")
            with suppress(TimeoutError):  # It has its chance to overtake.
                quick.result(1)
            pulling = pool.submit(pull, {})
            with suppress(TimeoutError):
                pulling.result(1)
        quick.result()
        pull(pulling.result())
    assert seen == {"Begun first.", "Begun second."}


def test_claude_code_recalls_through_the_http_endpoint(one_server, machine):
    dev = one_server.user("dev")
    dev.remember("Prices are integer cents.")
    dev.call("promote_rule", memory_id=dev.remember("Answer in English.", scope="personal"))
    headers = {"Authorization": f"Bearer {dev.token}", "ZM-Project": REMOTE}
    config = {"mcpServers": {"zero-memory": {"type": "http", "url": f"{one_server.url}/mcp", "headers": headers}}}
    script = [call("recall", query="what unit do prices have"), call("remember", content="Carts expire after a day.")]
    run = drive(machine, "claude", "Look it up", script, flags=[f"--mcp-config={json.dumps(config)}"])
    assert "Answer in English." in run.first and "integer cents" not in run.first
    assert "Prices are integer cents." in run.last, run.output
    assert dev.call("recall", query="carts")["memories"][0]["client"] == "claude"
