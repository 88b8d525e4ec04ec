"""Looks up captured sessions: by id, time, branch and file."""

import os
import re
from collections.abc import Sequence

from zm.store.local.conversations import TOOL_CALLS, TURNS, select_work
from zm.store.local.database import Database
from zm.store.local.rows import LISTED, OF_SESSION, listed
from zm.store.records import SessionKey, ToolCall, Turn, Work

# Eight characters tell these apart. Other ids begin with a prefix or a time, which the next session may share.
_RANDOM_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}-4|[0-9a-f]{24})")
_LAST_CHARACTER = chr(0x10FFFF)


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def work_in(self, project_ids: Sequence[str]) -> list[Work]:
        """The latest comes first."""
        return select_work(self._database, f"work.project_id IN {LISTED} ORDER BY last_at DESC", listed(project_ids))

    def work_by_id(self, beginning: str) -> list[Work]:
        """The latest comes first."""
        condition = "session_id BETWEEN ? AND ? ORDER BY last_at DESC"
        return select_work(self._database, condition, beginning, beginning + _LAST_CHARACTER)

    def sessions_before(self, time: float, project_id: str | None) -> dict[str, int]:
        """Returns the number of turns of each session that has done nothing since, and nothing in another project."""
        query = (
            "SELECT session_id, (SELECT count(*) FROM turns WHERE turns.session_id = work.session_id) FROM work "
            "GROUP BY 1 HAVING max(last_at) < ?1 AND (?2 IS NULL OR min(project_id = ?2))"
        )
        return dict(self._database.rows(query, time, project_id))

    def short_id(self, session_id: str) -> str:
        """Returns a beginning that no other session's id has."""
        neighbours = self._database.rows(
            "SELECT (SELECT max(session_id) FROM work WHERE session_id < ?1), "
            "(SELECT min(session_id) FROM work WHERE session_id > ?1)",
            session_id,
        )[0]
        shared = max(len(os.path.commonprefix([session_id, other or ""])) for other in neighbours)  # noqa: RUF071
        return session_id[: max(shared + 1, 8 if _RANDOM_ID.match(session_id) else 18)]

    def turn(self, number: int) -> Turn | None:
        return self._database.record(TURNS, "number = ?", number)

    def place_of(self, turn: Turn) -> int:
        """Counts a session's turns from 1, in the order of `Activity.turns_of`."""
        query = f"SELECT count(*) FROM turns WHERE {OF_SESSION} AND (position, key) <= (?, ?)"
        return self._database.count(query, turn.client, turn.session_id, turn.position, turn.key)

    def sessions_active_in(self, project_ids: Sequence[str], since: float, until: float) -> set[SessionKey]:
        query = f"SELECT DISTINCT client, session_id FROM turns WHERE project_id IN {LISTED} AND at >= ? AND at < ?"
        return {SessionKey(*row) for row in self._database.rows(query, listed(project_ids), since, until)}

    def edits_naming(self, project_ids: Sequence[str], piece: str, since: float = 0) -> list[ToolCall]:
        """Returns the edits that did not fail, and that have this text in a path."""
        condition = f"project_id IN {LISTED} AND kind = 'edit' AND at >= ? AND instr(subject, ?) AND failed IS NOT 1"
        return self._database.records(TOOL_CALLS, condition, listed(project_ids), since, piece)

    def latest_commands(self, project_id: str, limit: int) -> list[ToolCall]:
        """Returns those that ran to an end, latest first."""
        condition = "project_id = ? AND kind = 'command' AND (NOT failed OR exit_code) ORDER BY at DESC LIMIT ?"
        return self._database.records(TOOL_CALLS, condition, project_id, limit)

    def transcripts_named(self, client: str, piece: str) -> list[str]:
        return self._database.column("SELECT path FROM cursors WHERE client = ? AND instr(path, ?)", client, piece)
