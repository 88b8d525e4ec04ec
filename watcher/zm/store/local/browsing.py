"""Pages and totals for the viewer."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from zm.store.index.keywords import phrase
from zm.store.local.conversations import TURNS
from zm.store.local.database import Database
from zm.store.local.memories import MEMORIES
from zm.store.local.rows import LISTED, OF_SESSION, listed
from zm.store.local.sessions import DELIVERIES
from zm.store.records import Delivery, Memory, SessionKey, Turn, View

# The hooks of an erased session go on reporting it for as long as it is open.
_ACTIVITY = """
    SELECT client, session_id, project_id, branch, seen_at AS at FROM sessions
    WHERE NOT EXISTS (SELECT 1 FROM erased WHERE name = 'session_id ' || session_id)
    UNION ALL SELECT client, session_id, project_id, branch, last_at FROM work
"""
_SESSIONS = f"""
    SELECT client, session_id, project_id, branch, max(at) AS last_at FROM ({_ACTIVITY})
    WHERE {{}} GROUP BY session_id, client
"""
_IN_PROJECTS = f"session_id IN (SELECT session_id FROM ({_ACTIVITY}) WHERE project_id IN {LISTED})"


class MemoryFilter(NamedTuple):
    view: View
    states: Sequence[str]
    client: str | None = None
    terms: Sequence[str] = ()  # It must hold them all.


class SessionRow(NamedTuple):
    """A session that hooks reported, or whose turns were captured, or both."""

    key: SessionKey
    project_id: str
    branch: str | None
    last_at: float
    turns: int
    tokens: int
    opening: str | None  # The start of its first prompt.


class Showing(NamedTuple):
    session: SessionKey
    at: float
    used: bool | None  # None where there is nothing to judge by.


class Usefulness(NamedTuple):
    shown: int
    used: int
    unshown: int  # Memories that were judged the same way without having been shown.
    used_by_chance: int


class Browsing:
    def __init__(self, database: Database) -> None:
        self._database = database

    def memories(self, wanted: MemoryFilter, offset: int, limit: int) -> tuple[list[Memory], int]:
        """Returns one page, newest first, and the total."""
        columns = {
            "state": wanted.states,
            "project_id": wanted.view.project_ids,
            "kind": wanted.view.kinds,
            "scope": wanted.view.scopes,
            "client": wanted.client and [wanted.client],
        }
        conditions = {f"{name} IN {LISTED}": listed(values) for name, values in columns.items() if values is not None}
        if wanted.terms:
            holders = "number IN (SELECT rowid FROM memory_words WHERE memory_words MATCH ?)"
            conditions[holders] = " AND ".join(map(phrase, wanted.terms))
        where, values = " AND ".join(conditions), list(conditions.values())
        page = self._database.records(
            MEMORIES, f"{where} ORDER BY number DESC LIMIT ? OFFSET ?", *values, limit, offset
        )
        return page, self._database.count(f"SELECT count(*) FROM memories WHERE {where}", *values)

    def memory_clients(self) -> list[str]:
        return self._database.column("SELECT DISTINCT client FROM memories ORDER BY client")

    def count_by_project(self) -> dict[str, int]:
        """Counts the current memories."""
        query = "SELECT project_id, count(*) FROM memories WHERE state = 'current' GROUP BY project_id"
        return dict(self._database.rows(query))

    def showings(self, memory_id: str) -> list[Showing]:
        """Returns one for each session, latest first."""
        rows = self._database.rows(
            "SELECT client, session_id, max(deliveries.at), "
            "(SELECT used FROM usage WHERE (session_id, client, memory_id, shown) = "
            "(deliveries.session_id, deliveries.client, ?1, 1)) "
            "FROM deliveries NOT INDEXED WHERE instr(whole_ids, ?1) OR instr(clipped_ids, ?1) "
            "GROUP BY session_id, client ORDER BY 3 DESC",
            memory_id,
        )
        return [Showing(SessionKey(*row[:2]), row[2], None if row[3] is None else bool(row[3])) for row in rows]

    def sessions(
        self, project_ids: Sequence[str], client: str | None, offset: int, limit: int
    ) -> tuple[list[SessionRow], int]:
        """Returns one page, latest first, and the total."""
        chosen = _SESSIONS.format(f"project_id IN {LISTED} AND client = coalesce(?, client)")
        rows = self._database.rows(f"{chosen} ORDER BY last_at DESC", listed(project_ids), client)
        return list(map(self._session_row, rows[offset : offset + limit])), len(rows)

    def session(self, key: SessionKey, project_id: str | None = None) -> SessionRow | None:
        query = _SESSIONS.format(f"{OF_SESSION} AND project_id = coalesce(?, project_id)")
        return next(map(self._session_row, self._database.rows(query, *key, project_id)), None)

    def projects_of(self, key: SessionKey) -> list[str]:
        """The one in which the session worked last comes first."""
        return self._database.column(f"SELECT project_id FROM ({_ACTIVITY}) WHERE {OF_SESSION} ORDER BY at DESC", *key)

    def branches(self, project_ids: Sequence[str]) -> list[str]:
        """The one that was worked on last comes first."""
        query = f"SELECT branch FROM work WHERE project_id IN {LISTED} AND branch != '' GROUP BY 1"
        return self._database.column(f"{query} ORDER BY max(last_at) DESC", listed(project_ids))

    def count_turns(self, project_ids: Sequence[str]) -> int:
        return self._database.count(f"SELECT count(*) FROM turns WHERE project_id IN {LISTED}", listed(project_ids))

    def turns(self, key: SessionKey, offset: int, limit: int) -> list[Turn]:
        page = f"SELECT number FROM turns WHERE {OF_SESSION} ORDER BY position, key LIMIT ? OFFSET ?"
        return self._database.records(TURNS, f"number IN ({page}) ORDER BY position, key", *key, limit, offset)

    def deliveries(self, key: SessionKey) -> list[tuple[int, Delivery]]:
        """Returns the deliveries oldest first, each with the number of its window."""
        query = f"SELECT window, {DELIVERIES.columns} FROM deliveries WHERE {OF_SESSION} ORDER BY at"
        return [(row[0], DELIVERIES.record(row[1:])) for row in self._database.rows(query, *key)]

    def session_times(self, project_ids: Sequence[str], since: float) -> list[tuple[str, float]]:
        """Returns the client and the last activity of each session."""
        chosen = _SESSIONS.format(f"project_id IN {LISTED} AND at >= ?")
        return self._database.rows(f"SELECT client, last_at FROM ({chosen})", listed(project_ids), since)

    def tokens_injected(self, project_ids: Sequence[str], since: float) -> int:
        query = f"SELECT total(tokens) FROM deliveries WHERE at >= ? AND +{_IN_PROJECTS}"
        return self._database.count(query, since, listed(project_ids))

    def usefulness(self, project_ids: Sequence[str], since: float) -> Usefulness:
        sums = "total(shown), total(shown AND used), total(NOT shown), total(used AND NOT shown)"
        query = f"SELECT {sums} FROM usage WHERE at >= ? AND +{_IN_PROJECTS}"
        return Usefulness(*map(int, self._database.rows(query, since, listed(project_ids))[0]))

    def _session_row(self, row: Sequence[Any]) -> SessionRow:
        key, own = SessionKey(*row[:2]), "client = ?1 AND session_id = ?2"
        ((turns, tokens, opening, branch),) = self._database.rows(
            f"SELECT (SELECT count(*) FROM turns WHERE {own}), (SELECT total(tokens) FROM deliveries WHERE {own}), "
            f"(SELECT substr(text, 1, 300) FROM turns WHERE {own} AND role IN ('user', 'plan') "
            "AND +project_id = ?3 ORDER BY position LIMIT 1), "
            # Most clients' hooks name no branch, and theirs may be the latest row.
            f"(SELECT branch FROM work WHERE {own} ORDER BY last_at DESC LIMIT 1)",
            *key,
            row[2],
        )
        return SessionRow(key, row[2], row[3] or branch, row[4], turns, int(tokens), opening)
