"""What is known about memories besides their text: links, use, and named notes."""

from collections.abc import Sequence

from zm.store.local.database import Database
from zm.store.local.rows import Table, slots
from zm.store.local.syncing import outbox
from zm.store.records import EVERYWHERE, Link, SessionKey, Usage

LINKS = Table("links", Link)
USAGE = Table("usage", Usage)


class UsageJournal:
    def __init__(self, database: Database) -> None:
        self._database = database

    def note(self, key: str) -> float | None:
        with self._database.read() as connection:
            return next(
                (value for (value,) in connection.execute("SELECT value FROM notes WHERE key = ?", [key])), None
            )

    def set_note(self, key: str, value: float) -> None:
        with self._database.write() as connection:
            connection.execute("REPLACE INTO notes VALUES (?, ?)", (key, value))

    def add_link(self, link: Link) -> bool:
        with self._database.write(durable=True) as connection:
            is_new = bool(connection.execute(f"INSERT OR IGNORE {LINKS.into}", LINKS.row(link)).rowcount)
            if is_new and link.project_id == EVERYWHERE:
                outbox.note(connection, link.source, ["links"])
            return is_new

    def links_of(self, names: Sequence[str]) -> list[Link]:
        return self._links(f"source IN ({slots(names)}) OR target IN ({slots(names)})", [*names, *names])

    def entity_links(self, project_id: str) -> list[Link]:
        return self._links("project_id = ?", [project_id])

    def save_usage(self, verdicts: Sequence[Usage]) -> None:
        """Once used, a memory stays so for that session."""
        with self._database.write() as connection:
            connection.executemany(
                f"INSERT {USAGE.into} ON CONFLICT DO UPDATE SET shown = excluded.shown, used = excluded.used, "
                "at = excluded.at WHERE NOT (shown AND used)",
                map(USAGE.row, verdicts),
            )

    def usage(self, session: SessionKey) -> list[Usage]:
        with self._database.read() as connection:
            rows = connection.execute(f"{USAGE.select} WHERE client = ? AND session_id = ?", session)
            return [USAGE.record(row) for row in rows]

    def sessions_using(self, since: float = 0) -> dict[str, int]:
        """By memory id, among the sessions that were shown it."""
        with self._database.read() as connection:
            query = "SELECT memory_id, count(*) FROM usage WHERE shown AND used AND at >= ? GROUP BY memory_id"
            return dict(connection.execute(query, [since]))

    def _links(self, condition: str, values: Sequence[object]) -> list[Link]:
        with self._database.read() as connection:
            return [LINKS.record(row) for row in connection.execute(f"{LINKS.select} WHERE {condition}", values)]
