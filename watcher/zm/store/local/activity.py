"""Reads captured conversations, to learn from them."""

from collections.abc import Sequence

from zm.store.index.keywords import phrase
from zm.store.local.conversations import FACTS, TURNS
from zm.store.local.database import Database
from zm.store.local.rows import slots
from zm.store.records import SessionKey, ToolCall, Turn


class Activity:
    def __init__(self, database: Database) -> None:
        self._database = database

    def prompts_after(self, number: int, limit: int) -> list[tuple[int, Turn, bool]]:
        """In the order stored: row number, turn, and whether the assistant had spoken before it."""
        answered_before = (
            "SELECT 1 FROM turns AS earlier WHERE earlier.session_id = turns.session_id "
            "AND earlier.client = turns.client AND earlier.role = 'assistant' AND earlier.position < turns.position"
        )
        with self._database.read() as connection:
            rows = connection.execute(
                f"SELECT number, EXISTS ({answered_before}), {TURNS.columns} FROM turns "
                "WHERE number > ? AND role = 'user' ORDER BY number LIMIT ?",
                (number, limit),
            )
            return [(row[0], TURNS.record(row[2:]), bool(row[1])) for row in rows]

    def turns_of(self, session: SessionKey) -> list[Turn]:
        with self._database.read() as connection:
            rows = connection.execute(f"{TURNS.select} WHERE client = ? AND session_id = ?", session)
            return sorted(map(TURNS.record, rows), key=lambda turn: turn.position)

    def facts_of(self, session: SessionKey, kinds: Sequence[str], after: int = 0, limit: int = -1) -> list[ToolCall]:
        """Those past a position, in order."""
        return self._facts(
            f"client = ? AND session_id = ? AND kind IN ({slots(kinds)}) AND position > ? ORDER BY position LIMIT ?",
            (*session, *kinds, after, limit),
        )

    def failures(self, project_id: str, signature: str, limit: int) -> list[ToolCall]:
        """Latest first."""
        return self._facts("signature = ? AND project_id = ? ORDER BY at DESC LIMIT ?", (signature, project_id, limit))

    def share_of_turns_with(self, term: str, ignoring: int) -> float:
        """Leaving that many occurrences out of account."""
        with self._database.read() as connection:
            holders, total = connection.execute(
                "SELECT (SELECT count(*) FROM turn_words WHERE turn_words MATCH ?), (SELECT max(number) FROM turns)",
                [phrase(term)],
            ).fetchone()
        return float(max(holders - ignoring, 0) / (total or 1))

    def _facts(self, condition: str, values: Sequence[object]) -> list[ToolCall]:
        with self._database.read() as connection:
            return [FACTS.record(row) for row in connection.execute(f"{FACTS.select} WHERE {condition}", values)]
