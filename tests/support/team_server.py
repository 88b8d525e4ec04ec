"""A real `zm serve`, and people who call it over HTTP."""

import json
import secrets
import shutil
import subprocess
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import httpx

from support.machine import eventually
from zm.server.passwords import hashed
from zm.store.team.databases.opening import open_database
from zm.store.team.identity.accounts import Accounts
from zm.store.team.identity.grants import ISSUED_BY_ADMIN, SCOPES, Grants
from zm.store.team.vectors import without_vector

PASSWORD = "correct horse"
REMOTE = "git@example.com:acme/shop.git"

HTTP = httpx.Client(trust_env=False, timeout=60, limits=httpx.Limits(max_connections=None, max_keepalive_connections=0))


def unique(name):
    return f"{name}-{secrets.token_hex(3)}"


@cache
def _password_hash():
    return hashed(PASSWORD)


class TeamServer:
    def __init__(self, machine, database_url=None, *flags):
        self.machine = machine
        self.database_url = database_url
        self.log = machine.root / unique("server.log")
        self.port = 0
        self.process = None
        self._flags = [*flags, *([] if "ZM_MODEL_DIR" in machine.env else ["--no-model"])]
        self._database = ["--database-url", database_url] if database_url else []

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        assert "Traceback" not in self.log.read_text(), self.log.read_text()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def launch(self):
        command = [*self.machine.command, "serve", "--port", str(self.port), *self._database, *self._flags]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, env=self.machine.env, stdout=subprocess.PIPE, stderr=log, text=True
            )

    def wait(self):
        line = self.process.stdout.readline()
        assert line.startswith("Serving"), self.log.read_text()
        self.port = httpx.URL(line.split()[1]).port
        eventually(lambda: HTTP.get(f"{self.url}/healthz").is_success)
        return self

    def start(self):
        """On the same port as before."""
        self.launch()
        return self.wait()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def back_up(self):
        """For a server on SQLite, as is `lose_database`."""
        backup = self.machine.root / "backup.db"
        backup.unlink(missing_ok=True)
        with self.sql() as sql:
            sql.run("VACUUM INTO ?", str(backup))

    def lose_database(self, has_backup=True):
        self.kill()
        file = self.machine.paths.server_file
        for each in ("", "-wal", "-shm"):
            Path(f"{file}{each}").unlink(missing_ok=True)
        if has_backup:
            shutil.copy(self.machine.root / "backup.db", file)
        self.start()

    def admin(self, *arguments, **options):
        return self.machine.json("admin", *arguments, *self._database, **options)

    @contextmanager
    def sql(self):
        database = open_database(self.database_url, self.machine.paths.server_file)
        with closing(database), database.connect() as sql:
            yield sql

    def await_vectors(self):
        """The server embeds uploads in the background, and until then finds them by keyword alone."""
        with self.sql() as sql:
            eventually(lambda: not any(without_vector(sql, index, 1) for index in ("memory_index", "turn_index")))

    def user(self, name, scopes=SCOPES, **roles):
        """Quicker than `zm admin`, which has tests of its own. Teams are given as keywords."""
        name = unique(name)
        with self.sql() as sql, sql.transaction():
            accounts, grants = Accounts(sql), Grants(sql)
            accounts.add_user(name, _password_hash())
            for team, role in roles.items():
                accounts.add_team(team)
                accounts.set_role(accounts.user(name), team, role)
            return Person(self.url, name, grants.issue(grants.add(name, ISSUED_BY_ADMIN, ""), "access", scopes, None))

    def set_role(self, person, team, role):
        with self.sql() as sql:
            accounts = Accounts(sql)
            if role:
                accounts.set_role(accounts.user(person.name), team, role)
            else:
                accounts.remove_member(accounts.user(person.name), team)


class Person:
    def __init__(self, url, name, token, project=REMOTE):
        self.url, self.name, self.token, self.project = url, name, token, project

    def at(self, url=None, project=REMOTE):
        return Person(url or self.url, self.name, self.token, project)

    @property
    def headers(self):
        headers = {"Authorization": f"Bearer {self.token}", "Accept": "application/json, text/event-stream"}
        return headers | ({"ZM-Project": self.project} if self.project else {})

    def post(self, path, body=None, **headers):
        content = json.dumps(body or {})
        headers = self.headers | {"Content-Type": "application/json"} | headers
        return HTTP.post(self.url + path, content=content, headers=headers)

    def request(self, method, **params):
        response = self.post("/mcp", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        response.raise_for_status()
        return response.json()["result"]

    def attempt(self, tool, **arguments):
        return json.loads(self.request("tools/call", name=tool, arguments=arguments)["content"][0]["text"])

    def call(self, tool, **arguments):
        result = self.attempt(tool, **arguments)
        assert "error" not in result, result
        return result

    def error(self, tool, **arguments):
        return self.attempt(tool, **arguments)["error"]

    def remember(self, content, **arguments):
        return self.call("remember", content=content, **arguments)["memory_id"]

    def recalled(self, query, **arguments):
        return [memory["content"] for memory in self.call("recall", query=query, **arguments)["memories"]]

    def instructions(self, client="test-client"):
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": client, "version": "1"}}
        return self.request("initialize", **hello)["instructions"]

    def entries(self):
        """By id, all that a new machine of theirs would get."""
        found, page = {}, {"more": True}
        while page.get("more"):
            page = self.post("/sync/pull", {"cursor": page.get("cursor", {})}).raise_for_status().json()
            found |= {entry["id"]: entry for entry in page.get("entries", ())}
        return found

    def contents(self):
        return sorted(entry["content"] for entry in self.entries().values())

    def sign_in_on(self, machine, flags=("--all-projects", "--personal")):
        if b"origin" not in machine.git("remote"):
            machine.git("remote", "add", "origin", REMOTE)
        machine.zm("connect", self.url)
        machine.zm("login", "--token", self.token, *flags)
        return machine


def answers_of(person):
    """What must stay the same when a later version opens the database."""
    context = person.call("build_context", topic="prices")
    return {
        "entries": person.entries(),
        "rules": context["rules"],
        "open_loops": context["open_loops"],
        "by_meaning": person.recalled("how is money represented", k=1),
        "turns": [turn["text"] for turn in person.call("search_history", query="refund window", k=1)["turns"]],
    }
