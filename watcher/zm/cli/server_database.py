"""What `zm serve` and `zm admin` share: the server's database, and the extra that it needs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from zm.base.errors import ZmError
from zm.base.paths import find_paths

if TYPE_CHECKING:
    from zm.store.team.databases.sql import Database

database_option = click.option(
    "--database-url",
    envvar="ZM_DATABASE_URL",
    show_envvar=True,
    metavar="URL",
    help="postgresql://... or sqlite:///PATH. Default: server.db in the data folder.",
)


@contextmanager
def opened(url: str | None, connections: int = 1) -> Iterator["Database"]:
    if not all(map(find_spec, ("argon2", "psycopg", "psycopg_pool"))):
        raise ZmError("The team server needs the server extra. `zm upgrade --server` adds it.")
    from zm.store.team.databases.opening import open_database

    with closing(open_database(url, find_paths().server_file, connections)) as database:
        yield database
