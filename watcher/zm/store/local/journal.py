"""What is known about memories besides their text: links, use, and named notes."""

from collections.abc import Sequence

from zm.store.local.database import Database
from zm.store.local.rows import OF_SESSION, Table, slots
from zm.store.local.syncing import outbox
from zm.store.records import EVERYWHERE, Link, SessionKey, Usage

LINKS = Table("links", Link)
USAGE = Table("usage", Usage)


class UsageJournal:
    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, key: str) -> float | None:
        return next(iter(self._database.column("SELECT value FROM notes WHERE key = ?", key)), None)

    def set_note(self, key: str, value: float) -> None:
        self._database.run("REPLACE INTO notes VALUES (?, ?)", key, value)

    def notes_under(self, start: str) -> list[str]:
        """Returns the rest of each key that begins so."""
        return self._database.column("SELECT substr(key, ?) FROM notes WHERE key GLOB ?", len(start) + 1, f"{start}*")

    def drop_note(self, key: str) -> None:
        self._database.run("DELETE FROM notes WHERE key = ?", key)

    def add_link(self, link: Link) -> bool:
        with self._database.write(durable=True) as connection:
            is_new = bool(connection.execute(f"INSERT OR IGNORE {LINKS.into}", LINKS.row(link)).rowcount)
            if is_new and link.project_id == EVERYWHERE:
                outbox.note(connection, link.source, ["links"])
            return is_new

    def links_of(self, names: Sequence[str]) -> list[Link]:
        return self._database.records(
            LINKS, f"source IN ({slots(names)}) OR target IN ({slots(names)})", *names, *names
        )

    def entity_links(self, project_id: str) -> list[Link]:
        return self._database.records(LINKS, "project_id = ?", project_id)

    def save_usage(self, verdicts: Sequence[Usage]) -> None:
        """Once used, a memory stays so for that session."""
        with self._database.write() as connection:
            connection.executemany(
                f"INSERT {USAGE.into} ON CONFLICT DO UPDATE SET shown = excluded.shown, used = excluded.used, "
                "at = excluded.at WHERE NOT (shown AND used)",
                map(USAGE.row, verdicts),
            )

    def usage(self, session: SessionKey) -> list[Usage]:
        return self._database.records(USAGE, OF_SESSION, *session)

    def sessions_using(self, since: float = 0) -> dict[str, int]:
        """Returns, by memory id, how many of the sessions that were shown the memory used it."""
        query = "SELECT memory_id, count(*) FROM usage WHERE shown AND used AND at >= ? GROUP BY memory_id"
        return dict(self._database.rows(query, since))
