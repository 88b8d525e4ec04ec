"""What an operator does: starting, limits, accounts, and a database that goes away."""

import socket

import pytest

from support.machine import eventually
from support.team_server import HTTP, Person, TeamServer
from zm.store.team.databases.migrations import MIGRATIONS


def test_servers_start_and_migrate_at_the_same_time(machine, empty_database):
    servers = [TeamServer(machine, empty_database, "--rate-limit", "5") for _ in range(3)]
    try:
        for server in servers:
            server.launch()
        for server in servers:
            server.wait()
        dev = servers[0].user("dev")
        with servers[0].sql() as sql:
            assert len(sql.rows("SELECT * FROM team_migrations")) == len(MIGRATIONS)
            assert len(sql.rows("SELECT * FROM server")) == 1
        # They share one count. Twelve requests are too many even if a new minute begins among them.
        answers = [dev.at(server.url).post("/sync/identity") for server in servers * 4]
        assert 5 <= [each.status_code for each in answers].count(200) <= 10
        refused = next(each for each in answers if each.status_code == 429)
        assert 0 < int(refused.headers["Retry-After"]) <= 60 and refused.json()["error"]["code"] == "rate_limited"
        assert servers[0].user("other").post("/sync/identity").is_success
    finally:
        for server in servers:
            server.kill()


def test_a_database_from_a_later_version_is_left_alone(machine, empty_database):
    with TeamServer(machine, empty_database).sql() as sql:
        sql.run("INSERT INTO team_migrations VALUES ('from the future', 1)")
    assert "Upgrade" in machine.refusal("serve", "--no-model", "--port", "0", "--database-url", empty_database)


def test_admin_manages_users_teams_roles_and_tokens(machine, empty_database):
    with TeamServer(machine, empty_database) as server:
        added = server.admin("add-user", "First", "--team", "acme")
        first = Person(server.url, "First", added["token"])
        second = Person(
            server.url,
            "second",
            server.admin("add-user", "second", "--password-stdin", stdin="long enough\r\n")["token"],
        )
        assert "exists already" in machine.refusal("admin", "add-user", "first", "--database-url", empty_database)
        server.admin("set-role", "second", "acme", "reader")
        assert server.admin("list-teams")["teams"] == [
            {"name": "acme", "members": {"First": "writer", "second": "reader"}}
        ]
        first.remember("Shared walrus.", scope="team")
        first.remember("Private walrus.")

        extra = server.admin("add-token", "second", "--label", "laptop", "--days", "1")
        assert [each["label"] for each in server.admin("list-tokens", "second")["tokens"]] == ["first token", "laptop"]
        laptop = Person(server.url, "second", extra["token"])
        assert laptop.recalled("walrus") == ["Shared walrus."]
        server.admin("remove-token", extra["token_id"])
        assert laptop.post("/sync/identity").status_code == 401

        assert server.admin("remove-user", "first", "--yes")["memories"] == 1
        assert first.post("/sync/identity").json()["account_removed"]
        namesake = Person(server.url, "First", server.admin("add-user", "First", "--team", "acme")["token"])
        assert [(each["content"], each["author"]) for each in namesake.entries().values()] == [
            ("Shared walrus.", "First (removed)")
        ]
        server.admin("remove-member", "First", "acme")
        assert [each["teams"] for each in server.admin("list-users")["users"]] == [{}, {"acme": "reader"}]
        assert server.admin("remove-team", "acme", "--yes")["memories"] == 1
        assert second.entries() == {}
    assert b"walrus" not in b"".join(file.read_bytes() for file in machine.root.parent.glob("team.db*"))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["admin", "add-user", "two words"], "no spaces"),
        (["admin", "add-user", "dev", "--team", "a.b"], "team's name"),
        (["admin", "add-user", "dev", "--password-stdin"], "8 to"),
        (["admin", "set-role", "nobody", "acme", "reader"], "list-users"),
        (["admin", "list-users", "--database-url", "mysql://dev:hunter2@db/x"], "must be postgresql"),
        (["admin", "list-users", "--database-url", "postgresql://dev:hunter2@[/x"], "check its URL"),
        (["serve", "--no-model", "--public-url", "http://memory.example.com"], "https"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_explained_and_changes_nothing(machine, arguments, said):
    refusal = machine.refusal(*arguments)
    assert said in refusal and "hunter2" not in refusal
    assert machine.json("admin", "list-users") == {"users": []}


def test_a_port_that_is_taken_is_named(machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another" in machine.refusal("serve", "--no-model", "--port", taken.getsockname()[1])


def test_a_public_url_is_the_only_one_that_it_advertises(machine):
    with TeamServer(machine, None, "--public-url", "https://memory.example.com/") as server:
        issuer = HTTP.get(f"{server.url}/.well-known/oauth-authorization-server").json()
        assert issuer["authorization_endpoint"] == "https://memory.example.com/oauth/authorize"


def test_a_large_or_broken_request_is_refused(one_server):
    dev = one_server.user("dev")
    for path in ("/mcp", "/sync/push"):
        with socket.create_connection(("127.0.0.1", one_server.port), 30) as connection:
            head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {dev.token}\r\nContent-Length: {9 << 20}"
            connection.sendall(f"{head}\r\n\r\n".encode())
            assert b" 413 " in connection.recv(100)
    assert HTTP.post(f"{one_server.url}/oauth/register", content=b"x" * 40_000).status_code == 413
    assert dev.post("/sync/pull", {"cursor": {"a": "b"}}).json()["error"]["code"] == "validation_failed"
    assert HTTP.post(f"{one_server.url}/sync/push", content=b"\xff{", headers=dev.headers).status_code == 400


def test_it_says_so_while_its_database_is_away_and_then_carries_on(machine, postgres):
    url = postgres.new_database()
    name = url.rpartition("/")[2].partition("?")[0]
    with TeamServer(machine, url) as server:
        dev = server.user("dev")
        dev.remember("Carts expire after a day.")
        postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        postgres.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")
        assert HTTP.get(f"{server.url}/healthz").status_code == 503
        refused = dev.post("/sync/identity")
        assert refused.status_code == 503 and "Retry-After" in refused.headers and name not in refused.text
        postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        eventually(lambda: HTTP.get(f"{server.url}/healthz").is_success, 60)
        assert dev.recalled("carts") == ["Carts expire after a day."]
