"""What a language model has read, and in which turns a person said each lesson. It holds no text of its own."""

from collections.abc import Collection, Sequence

from zm.store.local.activity import IS_A_PERSONS
from zm.store.local.conversations import TURNS
from zm.store.local.database import Database
from zm.store.local.memories import MEMORIES, SqliteMemories
from zm.store.local.rows import LISTED, OF_SESSION, Table, listed
from zm.store.records import Memory, Saying, Turn

SAYINGS = Table("sayings", Saying)

_UNREAD = f"role = 'user' AND key NOT IN (SELECT key FROM read_by_model) AND {IS_A_PERSONS}"
_PUT_AWAY = "state IN ('rejected', 'forgotten')"


class Lessons:
    def __init__(self, database: Database, memories: SqliteMemories) -> None:
        self._database = database
        self._memories = memories

    def unread_turns(self, project_id: str) -> list[Turn]:
        """Returns the person's turns that no model has read, oldest first."""
        return self._database.records(TURNS, f"project_id = ? AND {_UNREAD} ORDER BY at, key", project_id)

    def projects_with_unread(self) -> list[str]:
        """The one that was worked in last comes first."""
        return self._database.column(f"SELECT project_id FROM turns WHERE {_UNREAD} GROUP BY 1 ORDER BY max(at) DESC")

    def turns(self, keys: Collection[str]) -> dict[str, Turn]:
        return {turn.key: turn for turn in self._database.records(TURNS, f"key IN {LISTED}", listed(keys))}

    def preceding(self, turn: Turn) -> tuple[str, str]:
        """Returns what the agent did last before a turn, as "assistant", "command" or "edit", and its text."""
        before = f"{OF_SESSION} AND project_id = ?3 AND position <= ?4"
        rows = self._database.rows(
            f"SELECT * FROM (SELECT position, role, text FROM turns WHERE {before} AND role = 'assistant' "
            "ORDER BY position DESC LIMIT 1) UNION ALL SELECT * FROM (SELECT position, kind, subject FROM facts "
            "WHERE client = ?1 AND session_id = ?2 AND project_id = ?3 AND position <= ?4 "
            "AND kind IN ('command', 'edit') ORDER BY position DESC LIMIT 1) ORDER BY 1 DESC",
            *(turn.client, turn.session_id, turn.project_id, turn.position),
        )
        return (rows[0][1], rows[0][2]) if rows else ("", "")

    def unread_without_cues(self, project_id: str, origins: Collection[str]) -> list[Memory]:
        """Returns current memories, newest first. A personal one must have been saved in one of these origins."""
        is_from_elsewhere = f"SELECT 1 FROM origins WHERE memory_id = id AND origins.project_id NOT IN {LISTED}"
        return self._database.records(
            MEMORIES,
            f"project_id = ? AND state = 'current' AND cues = '[]' AND NOT EXISTS ({is_from_elsewhere}) "
            "AND id NOT IN (SELECT key FROM read_by_model) ORDER BY number DESC",
            project_id,
            listed(origins),
        )

    def is_read(self, key: str) -> bool:
        return bool(self._database.rows("SELECT 1 FROM read_by_model WHERE key = ?", key))

    def mark_read(self, keys: Collection[str]) -> None:
        """Takes the keys of turns, or the ids of memories."""
        with self._database.write(durable=True) as connection:
            connection.executemany("INSERT OR IGNORE INTO read_by_model VALUES (?)", [(key,) for key in keys])

    def learned_or_put_away(self, project_id: str, limit: int) -> list[Memory]:
        """Returns the memories and candidates that came from turns, and all that was rejected or forgotten."""
        is_learned = "source GLOB 'turn *' AND state IN ('current', 'candidate')"
        return self._database.records(
            MEMORIES,
            f"project_id = ? AND ({is_learned} OR {_PUT_AWAY}) ORDER BY number DESC LIMIT ?",
            project_id,
            limit,
        )

    def add_sayings(self, sayings: Sequence[Saying]) -> None:
        with self._database.write(durable=True) as connection:
            connection.executemany(f"INSERT OR IGNORE {SAYINGS.into}", map(SAYINGS.row, sayings))
        self._memories.note_changed([])  # They decide the order of a briefing.

    def sayings_of(self, memory_id: str) -> list[Saying]:
        """The oldest comes first."""
        return self._database.records(SAYINGS, "memory_id = ? ORDER BY at", memory_id)

    def sayings_in(self, turn_keys: Collection[str]) -> list[Saying]:
        return self._database.records(SAYINGS, f"turn_key IN {LISTED}", listed(turn_keys))

    def sessions_by_memory(self) -> dict[str, int]:
        """Returns in how many sessions each lesson was said."""
        return dict(self._database.rows("SELECT memory_id, count(DISTINCT session_id) FROM sayings GROUP BY 1"))
