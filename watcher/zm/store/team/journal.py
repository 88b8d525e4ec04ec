"""A member's links and notes."""

from collections.abc import Sequence

from zm.store.records import EVERYWHERE, Link
from zm.store.team.access import Member
from zm.store.team.databases.sql import Sql, Where, among
from zm.store.team.feed import note_change
from zm.store.team.memories import MemberMemories


class MemberJournal:
    def __init__(self, sql: Sql, member: Member, memories: MemberMemories) -> None:
        self._sql = sql
        self._member = member
        self._memories = memories

    def note(self, key: str) -> float | None:
        rows = self._sql.rows("SELECT value FROM notes WHERE holder = ? AND key = ?", self._member.own, key)
        return float(rows[0][0]) if rows else None

    def set_note(self, key: str, value: float) -> None:
        self._member.check_own_write()
        self._sql.run(
            "INSERT INTO notes VALUES (?, ?, ?) ON CONFLICT (holder, key) DO UPDATE SET value = excluded.value",
            *(self._member.own, key, value),
        )

    def add_link(self, link: Link) -> bool:
        self._member.check_own_write()
        with self._sql.transaction(self._member.holders):
            if link in self._links(among(source=[link.source], target=[link.target])):
                return False
            holder = self._member.own
            if link.project_id == EVERYWHERE:
                holder = self._member.holder_for_link(self._memories.get(link.source), self._memories.get(link.target))
                note_change(self._sql, link.source, holder)
            values = link.source, link.target, link.type, link.project_id, holder
            return bool(self._sql.run("INSERT INTO links VALUES (?, ?, ?, ?, ?)", *values))

    def links_of(self, names: Sequence[str]) -> list[Link]:
        sources, targets = among(source=names), among(target=names)
        return self._links(Where(f"({sources.sql} OR {targets.sql})", [*names, *names]))

    def entity_links(self, project_id: str) -> list[Link]:
        return self._links(among(project_id=[project_id]))

    def _links(self, where: Where) -> list[Link]:
        visible = among(holder=self._member.holders)
        query = f"SELECT DISTINCT source, target, type, project_id FROM links WHERE {where.sql} AND {visible.sql}"
        return [Link(*row) for row in self._sql.rows(query, *where.values, *visible.values, is_frequent=True)]
