"""The manual's backup and restore, run as written by a user who is no superuser, and dropped connections."""

import os
import re
import subprocess
from urllib.parse import urlsplit

import psycopg

from support.machine import CHECKOUT
from support.team_server import HTTP, TeamServer, unique


def database_of(postgres, role):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f'ALTER DATABASE {urlsplit(url).path[1:]} OWNER TO "{role}"')
        connection.execute("CREATE EXTENSION vector")
    parts = urlsplit(url)
    return parts._replace(netloc=f"{role}:secret@{parts.hostname}:{parts.port or 5432}").geturl()


def run_from_manual(program, url, folder):
    (command,) = re.findall(rf"^{program} .*", (CHECKOUT / "docs/server.md").read_text(), re.MULTILINE)
    environment = {"PATH": f"{CHECKOUT}/.cache/postgres/bin:{os.environ['PATH']}", "ZM_DATABASE_URL": url}
    done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_documented_restore_works_and_dropped_connections_cost_no_request(postgres, machine):
    postgres.execute(f"""CREATE ROLE "{(role := unique("operator"))}" LOGIN PASSWORD 'secret'""")
    old, new = database_of(postgres, role), database_of(postgres, role)
    with TeamServer(machine, old) as server:
        dev = server.user("dev")
        dev.remember("Prices are integer cents.")
        run_from_manual("pg_dump", old, machine.root)
    run_from_manual("pg_restore", new, machine.root)
    with TeamServer(machine, new) as server:
        dev.url = server.url
        for _ in range(2):
            assert dev.call("recall", query="cents")["memories"][0]["content"] == "Prices are integer cents."
            postgres.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{role}'")
        with psycopg.connect(new, autocommit=True) as connection:
            connection.execute("DROP TABLE memory_index")
        assert HTTP.get(f"{server.url}/healthz").status_code == 503
