"""Reads captured conversations, to learn from them."""

from collections.abc import Sequence

from zm.store.index.keywords import phrase
from zm.store.local.conversations import TOOL_CALLS, TURNS
from zm.store.local.database import Database
from zm.store.local.rows import OF_SESSION, slots
from zm.store.records import SCRIPTED_KEY, SessionKey, ToolCall, Turn

IS_A_PERSONS = f"NOT EXISTS (SELECT 1 FROM facts WHERE facts.key = turns.key || '{SCRIPTED_KEY}')"


class Activity:
    def __init__(self, database: Database) -> None:
        self._database = database

    def prompts_after(self, number: int, limit: int) -> list[tuple[int, Turn, bool]]:
        """Returns each person's prompt as stored, with its row number and whether the assistant had spoken before."""
        answered_before = (
            "SELECT 1 FROM turns AS earlier WHERE earlier.session_id = turns.session_id "
            "AND earlier.client = turns.client AND earlier.role = 'assistant' AND earlier.position < turns.position"
        )
        rows = self._database.rows(
            f"SELECT number, EXISTS ({answered_before}), {TURNS.columns} FROM turns "
            f"WHERE number > ? AND role = 'user' AND {IS_A_PERSONS} "
            "AND key NOT IN (SELECT key FROM read_by_model) ORDER BY number LIMIT ?",
            number,
            limit,
        )
        return [(row[0], TURNS.record(row[2:]), bool(row[1])) for row in rows]

    def turns_of(self, session: SessionKey) -> list[Turn]:
        return sorted(self._database.records(TURNS, OF_SESSION, *session), key=lambda turn: (turn.position, turn.key))

    def facts_of(self, session: SessionKey, kinds: Sequence[str], after: int = 0, limit: int = -1) -> list[ToolCall]:
        """Returns the session's tool calls of these kinds that lie past a position, in order."""
        condition = f"{OF_SESSION} AND kind IN ({slots(kinds)}) AND position > ? ORDER BY position LIMIT ?"
        return self._database.records(TOOL_CALLS, condition, *session, *kinds, after, limit)

    def failures(self, project_id: str, signature: str, limit: int) -> list[ToolCall]:
        """Returns the commands that failed with this error, latest first."""
        condition = "signature = ? AND project_id = ? ORDER BY at DESC LIMIT ?"
        return self._database.records(TOOL_CALLS, condition, signature, project_id, limit)

    def share_of_turns_with(self, term: str, ignoring: int) -> float:
        """`ignoring` is a number of occurrences that do not count."""
        holders = self._database.count("SELECT count(*) FROM turn_words WHERE turn_words MATCH ?", phrase(term))
        return max(holders - ignoring, 0) / self._database.count("SELECT ifnull(max(number), 1) FROM turns")
