"""Captured turns and tool calls, and the cursors that say how far each transcript has been read."""

import sqlite3
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from zm.base.errors import StoreError
from zm.store.index.keywords import indexed_form
from zm.store.local.database import Database
from zm.store.local.erasing.erasure import without_erased
from zm.store.local.rewinds import apply_rewinds, delete_turns
from zm.store.local.rows import LISTED, OF_SESSION, Record, Table, listed, slots
from zm.store.records import Batch, Cursor, SessionKey, StoredRow, ToolCall, Totals, Turn, Vector, Work

if TYPE_CHECKING:
    from zm.store.index.turns import TurnIndex
    from zm.store.local.session_index import SessionIndex

TURNS = Table("turns", Turn)
TOOL_CALLS = Table("facts", ToolCall)
WORK = Table("work", Work)
CURSORS = Table("cursors", Cursor, withheld_folders=list, withheld_stretches=list, reader_state=dict)

_MOST_QUEUED = 5000


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._appends: Counter[str] = Counter()  # By session id.
        self._index: SessionIndex | None = None
        self._to_embed: list[int] = []  # Sorting all that wait, for each batch, would take longer than the batch.
        self._queued_up_to = 0
        self._appended_turns = 0
        self._loader: threading.Thread | None = None
        self._starting_loader = threading.Lock()
        self.generation = 0  # Changes when turns go or change, and not when they are added.

    def cursor(self, path: str) -> Cursor | None:
        return self._database.record(CURSORS, "path = ?", path)

    def offsets(self) -> dict[str, tuple[str, int]]:
        """Returns each transcript's client and offset, by its path."""
        rows = self._database.rows("SELECT path, client, offset FROM cursors")
        return {path: (client, offset) for path, client, offset in rows}

    def outdated(self) -> set[str]:
        """Returns the paths of the transcripts that are to be read again."""
        return set(self._database.column("SELECT path FROM cursors WHERE is_outdated"))

    def row_under(self, key: str) -> StoredRow | None:
        query = "SELECT role, NULL FROM turns WHERE key = ?1 UNION ALL SELECT kind, failed FROM facts WHERE key = ?1"
        return next((StoredRow(*row) for row in self._database.rows(query, key)), None)

    def drop_cursor(self, path: str) -> None:
        self._database.run("DELETE FROM cursors WHERE path = ?", path)

    def append(self, *batches: Batch) -> list[Turn]:
        """Stores the rows and moves the cursors in one transaction. Returns the turns that were new."""
        added, deleted = list[Turn](), 0
        with self._database.write() as connection:
            for batch in batches:
                standing, taken_back = apply_rewinds(connection, batch)
                added += _append(connection, standing)
                deleted += taken_back + delete_turns(connection, batch.dropped_keys)
        self.generation += deleted
        self._appended_turns += len(added)
        self._appends.update(
            {each.session_id for batch in batches for rows in (batch.work, batch.results) for each in rows}
        )
        return added

    def version_of(self, session_id: str | None = None) -> tuple[int, int]:
        """Changes whenever the rows of this session do, or those of any."""
        return self.generation, self._appends[session_id] if session_id else self._appends.total()

    def comparing(self) -> AbstractContextManager["SessionIndex"]:
        """Lends the index with which sessions are ranked. It is loaded on first use."""
        from zm.store.local.session_index import SessionIndex

        self._index = self._index or SessionIndex(self._database)
        return self._index.reading(self.generation)

    def load_index(self, seconds: float) -> bool:
        """Brings that index up to date in the background. Returns whether it is ready within so many seconds."""
        if not self._index and not self._database.rows("SELECT 1 FROM turns LIMIT 1"):
            return True
        if self._index and self._index.is_nearly_current(self.generation, self._appended_turns):
            return True
        with self._starting_loader:
            if not (self._loader and self._loader.is_alive()):
                self._loader = threading.Thread(target=self._load_index, name="session index", daemon=True)
                self._loader.start()
        self._loader.join(seconds)
        return not self._loader.is_alive()

    def _load_index(self) -> None:
        appended = self._appended_turns
        with suppress(StoreError), self.comparing() as index:  # Whoever uses it next is told of the fault.
            index.appended_turns = appended

    @contextmanager
    def searching(self, project_ids: Sequence[str]) -> Iterator["TurnIndex"]:
        from zm.store.local.turn_index import LocalTurnIndex

        with self._database.read() as connection:
            yield LocalTurnIndex(connection, project_ids)

    def recent_work(self, project_id: str, since: float, limit: int, branch: str | None = None) -> list[Work]:
        """The latest comes first. Work whose branch is not known may be on any."""
        condition = "work.project_id = ?1 AND last_at >= ?2 AND ifnull(known_branch = ?3, 1)"
        return select_work(
            self._database, f"{condition} ORDER BY last_at DESC LIMIT ?4", project_id, since, branch, limit
        )

    def work_of(self, session: SessionKey, project_id: str) -> Work | None:
        return next(
            iter(select_work(self._database, f"{OF_SESSION} AND +work.project_id = ?", *session, project_id)), None
        )

    def first_turns(self, work: Work, role: str, limit: int) -> list[Turn]:
        return self._of_work(TURNS, work, "role = ? ORDER BY position LIMIT ?", role, limit)

    def last_turns(self, work: Work, role: str, limit: int) -> list[Turn]:
        """The latest comes first."""
        return self._of_work(TURNS, work, "role = ? ORDER BY position DESC LIMIT ?", role, limit)

    def turn_before(self, work: Work, role: str, position: int) -> Turn | None:
        found = self._of_work(TURNS, work, "role = ? AND position < ? ORDER BY position DESC LIMIT 1", role, position)
        return next(iter(found), None)

    def started_at(self, work: Work) -> float:
        query = "SELECT at FROM turns WHERE project_id = ? AND session_id = ? ORDER BY position LIMIT 1"
        return float(min([work.last_at, *self._database.column(query, work.project_id, work.session_id)]))

    def last_facts(self, work: Work, kinds: Sequence[str], limit: int) -> list[ToolCall]:
        """The latest comes first."""
        return self._of_work(
            TOOL_CALLS, work, f"kind IN ({slots(kinds)}) ORDER BY position DESC LIMIT ?", *kinds, limit
        )

    def count_turns(self, session: SessionKey) -> int:
        return self._database.count(f"SELECT count(*) FROM turns WHERE {OF_SESSION}", *session)

    def clients_of(self, session_id: str) -> list[str]:
        return self._database.column("SELECT DISTINCT client FROM work WHERE session_id = ?", session_id)

    def last_captured(self) -> dict[str, float]:
        """Returns the time of each client's last captured activity."""
        return dict(self._database.rows("SELECT client, max(last_at) FROM work GROUP BY client"))

    def withheld_folders(self) -> set[str]:
        return set(self._database.column("SELECT DISTINCT value FROM cursors, json_each(withheld_folders)"))

    def totals(self) -> Totals:
        return Totals(
            turns=self._database.count("SELECT count(*) FROM turns"),
            sessions=self._database.count("SELECT count(*) FROM (SELECT DISTINCT session_id, client FROM turns)"),
            skipped_lines=self._database.count("SELECT total(skipped_lines) FROM cursors"),
        )

    def without_vector(self, limit: int) -> list[tuple[int, Sequence[str]]]:
        """Those that were said last come first, in whatever order a backfill has stored them."""
        query = "SELECT number, substr(text, 1, 2000) FROM turns_to_embed CROSS JOIN turns USING (number)"
        (last,) = self._database.column("SELECT ifnull(max(number), 0) FROM turns_to_embed")
        if last > self._queued_up_to or not self._to_embed:
            in_order = "SELECT number FROM turns_to_embed CROSS JOIN turns USING (number) ORDER BY at DESC LIMIT ?"
            self._to_embed, self._queued_up_to = self._database.column(in_order, _MOST_QUEUED), last
        numbers, self._to_embed = self._to_embed[:limit], self._to_embed[limit:]
        rows = self._database.rows(f"{query} WHERE number IN {LISTED}", listed(numbers))
        return [(number, [text]) for number, text in rows] if rows or not numbers else self.without_vector(limit)

    def count_without_vector(self) -> int:
        return self._database.count("SELECT count(*) FROM turns_to_embed")

    def set_vectors(self, vectors: Sequence[tuple[int, Vector]]) -> None:
        from zm.store.index.scoring import pack

        values = [(number, pack(vector)) for number, vector in vectors]
        with self._database.write() as connection:
            # A turn may have been erased while its vector was being computed.
            connection.executemany("REPLACE INTO turn_vectors SELECT number, ?2 FROM turns WHERE number = ?1", values)
            connection.executemany("DELETE FROM turns_to_embed WHERE number = ?", [row[:1] for row in values])
        if self._index:
            self._index.put_vectors(values)

    def _of_work(self, table: Table[Record], work: Work, condition: str, *values: object) -> list[Record]:
        condition = f"{OF_SESSION} AND +project_id = ? AND {condition}"
        return self._database.records(table, condition, work.client, work.session_id, work.project_id, *values)


def select_work(database: Database, condition: str, *values: object) -> list[Work]:
    """A branch that a hook saw counts above the transcript's, which may only be the one it began on."""
    query = (
        "SELECT client, session_id, work.project_id, coalesce(sessions.branch, work.branch) AS known_branch, "
        f"last_at FROM work LEFT JOIN sessions USING (session_id, client) WHERE {condition}"
    )
    return list(map(WORK.record, database.rows(query, *values)))


def _under_known_keys(connection: sqlite3.Connection, batch: Batch) -> Batch:
    """Gives a row its former key if it was stored or erased under that one, so that it is not taken for a new row."""
    if not batch.former_keys:
        return batch
    query = (
        "SELECT 1 FROM turns WHERE key = ?1 UNION SELECT 1 FROM facts WHERE key = ?1 "
        "UNION SELECT 1 FROM erased WHERE name = ?1"
    )
    known = {key: former for key, former in batch.former_keys.items() if any(connection.execute(query, [former]))}
    return replace(
        batch,
        turns=[replace(each, key=known.get(each.key, each.key)) for each in batch.turns],
        facts=[replace(each, key=known.get(each.key, each.key)) for each in batch.facts],
    )


def _append(connection: sqlite3.Connection, batch: Batch) -> list[Turn]:
    added: list[tuple[int | None, Turn]] = []
    connection.executemany("INSERT OR IGNORE INTO erased VALUES (?, 0)", [(key,) for key in batch.barred_keys])
    batch = without_erased(connection, _under_known_keys(connection, batch))
    for turn in batch.turns:
        inserted = connection.execute(f"INSERT OR IGNORE {TURNS.into}", TURNS.row(turn))
        if inserted.rowcount:
            added.append((inserted.lastrowid, turn))
    connection.executemany(
        "INSERT INTO turn_words (rowid, text) VALUES (?, ?)",
        [(number, indexed_form(turn.text)) for number, turn in added],
    )
    connection.executemany("INSERT INTO turns_to_embed VALUES (?)", [(number,) for number, _ in added])
    if batch.is_correction:
        corrected = [(each.kind, each.subject, each.key) for each in batch.facts]
        connection.executemany("UPDATE facts SET kind = ?1, subject = ?2 WHERE key = ?3 AND kind != ?1", corrected)
    connection.executemany(
        f"INSERT {TOOL_CALLS.into} ON CONFLICT DO UPDATE SET (failed, exit_code, detail, signature) = "
        "(excluded.failed, excluded.exit_code, excluded.detail, excluded.signature) WHERE failed IS NULL",
        map(TOOL_CALLS.row, batch.facts),
    )
    connection.executemany(
        "UPDATE facts SET failed = ?, exit_code = ?, detail = ?, signature = ? WHERE key = ?",
        [(each.failed, each.exit_code, each.detail, each.signature, each.key) for each in batch.results],
    )
    connection.executemany(
        f"INSERT {WORK.into} ON CONFLICT DO UPDATE SET last_at = excluded.last_at, "
        "branch = coalesce(excluded.branch, branch) WHERE excluded.last_at >= last_at",
        map(WORK.row, batch.work),
    )
    if batch.cursor:
        connection.execute(f"REPLACE {CURSORS.into}", CURSORS.row(batch.cursor))
    return [turn for _, turn in added]
