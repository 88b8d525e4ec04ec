"""A real PostgreSQL with pgvector: the one at ZM_TEST_DATABASE_URL, or else a cluster in a scratch folder."""

import os
import pwd
import secrets
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from urllib.parse import urlsplit

import psycopg

from support.machine import CHECKOUT, eventually
from support.resources import need


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, url):
        self.url = url
        self._made = []

    def execute(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, template="template0"):
        self._made.append(name := f"zm_test_{secrets.token_hex(6)}")
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return urlsplit(self.url)._replace(path=f"/{name}").geturl()

    def drop_databases(self):
        for name in self._made:
            self.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


class PostgresOnDemand:
    """Starts at its first use, so that a fixture which offers both stores needs no PostgreSQL for SQLite."""

    def __init__(self, stack):
        self._stack, self._running = stack, None

    def __getattr__(self, name):
        need("postgres")
        self._running = self._running or self._stack.enter_context(running_postgres())
        return getattr(self._running, name)


@contextmanager
def running_postgres(*settings):
    need("postgres")
    if url := os.environ.get("ZM_TEST_DATABASE_URL"):
        given = Postgres(url)
        try:
            yield given
        finally:
            given.drop_databases()
        return
    programs = (CHECKOUT / ".cache/postgres").resolve()
    with tempfile.TemporaryDirectory(prefix="zm-postgres-") as scratch:
        options = {"cwd": scratch, "env": {"PATH": os.defpath}, "stdout": subprocess.DEVNULL}
        if os.getuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(scratch, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        initdb = [programs / "bin/initdb", "-D", "data", "-U", "zm", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"]
        subprocess.run(initdb, check=True, **options)
        port = free_port()
        flags = [f"--{each}" for each in ("listen_addresses=127.0.0.1", "unix_socket_directories=", *settings)]
        process = subprocess.Popen(
            [programs / "bin/postgres", "-D", "data", "-p", str(port), *flags], stderr=subprocess.DEVNULL, **options
        )
        try:
            cluster = Postgres(f"postgresql://zm@127.0.0.1:{port}/postgres")
            eventually(lambda: _answers(cluster), 60)
            yield cluster
        finally:
            process.send_signal(signal.SIGQUIT)
            process.wait()


def _answers(cluster):
    try:
        cluster.execute("SELECT 1")
    except psycopg.OperationalError:
        return False
    return True
