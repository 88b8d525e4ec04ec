"""From a database URL to an open, up-to-date database."""

from pathlib import Path

from zm.base.errors import InvalidInput
from zm.store.team.databases.migrations import migrate
from zm.store.team.databases.sql import Database


def open_database(url: str | None, default_file: Path, connections: int = 2) -> Database:
    database: Database
    if url and url.startswith(("postgresql://", "postgres://")):
        from zm.store.team.databases.postgres import PostgresDatabase

        database = PostgresDatabase(url, connections)
    elif not url or (url.startswith("sqlite:///") and url.removeprefix("sqlite:///")):
        from zm.store.team.databases.sqlite import SqliteDatabase

        database = SqliteDatabase(Path(url.removeprefix("sqlite:///")).absolute() if url else default_file)
    else:  # Not quoted, since it may hold a password.
        raise InvalidInput("The database URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///PATH.")
    try:
        with database.connect() as sql:
            migrate(sql)
    except BaseException:
        database.close()
        raise
    return database
