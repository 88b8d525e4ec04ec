"""Captured turns, facts about tool calls, and the cursors that say how far each transcript has been read."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from zm.store.index.keywords import indexed_form
from zm.store.local.database import Database
from zm.store.local.erasing.erasure import without_erased
from zm.store.local.rows import Table, slots
from zm.store.records import Batch, Cursor, SessionKey, ToolCall, Totals, Turn, Vector, Work

if TYPE_CHECKING:
    from zm.store.index.turns import TurnIndex

TURNS = Table("turns", Turn)
FACTS = Table("facts", ToolCall)
WORK = Table("work", Work)
CURSORS = Table("cursors", Cursor, withheld_folders=list, withheld_stretches=list, reader_state=dict)

_OF_WORK = "session_id = ? AND client = ? AND +project_id = ?"


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.version = 0

    def cursor(self, path: str) -> Cursor | None:
        with self._database.read() as connection:
            row = connection.execute(f"{CURSORS.select} WHERE path = ?", [path]).fetchone()
        return CURSORS.record(row) if row else None

    def offsets(self) -> dict[str, tuple[str, int]]:
        """Client and offset, by path."""
        with self._database.read() as connection:
            rows = connection.execute("SELECT path, client, offset FROM cursors")
            return {path: (client, offset) for path, client, offset in rows}

    def drop_cursor(self, path: str) -> None:
        with self._database.write() as connection:
            connection.execute("DELETE FROM cursors WHERE path = ?", [path])

    def append(self, *batches: Batch) -> list[Turn]:
        """Store the rows and move the cursors in one transaction. Returns the turns that were new."""
        with self._database.write() as connection:
            added = [turn for batch in batches for turn in _append(connection, batch)]
        if any(batch.turns or batch.facts or batch.results for batch in batches):
            self.version += 1
        return added

    @contextmanager
    def searching(self, project_ids: Sequence[str]) -> Iterator["TurnIndex"]:
        from zm.store.local.turn_index import SqliteTurnIndex

        with self._database.read() as connection:
            yield SqliteTurnIndex(connection, project_ids)

    def recent_work(self, project_id: str, since: float, limit: int, branch: str | None = None) -> list[Work]:
        """Latest first."""
        return self._work(
            "work.project_id = ?1 AND last_at >= ?2 AND (?3 IS NULL OR known_branch = ?3) "
            "ORDER BY last_at DESC LIMIT ?4",
            (project_id, since, branch, limit),
        )

    def work_of(self, session: SessionKey, project_id: str) -> Work | None:
        found = self._work("client = ? AND session_id = ? AND +work.project_id = ?", (*session, project_id))
        return next(iter(found), None)

    def first_turns(self, work: Work, role: str, limit: int) -> list[Turn]:
        return self._turns(work, role, "ASC", limit)

    def last_turns(self, work: Work, role: str, limit: int) -> list[Turn]:
        """Latest first."""
        return self._turns(work, role, "DESC", limit)

    def last_facts(self, work: Work, kinds: Sequence[str], limit: int) -> list[ToolCall]:
        """Latest first."""
        with self._database.read() as connection:
            rows = connection.execute(
                f"{FACTS.select} WHERE {_OF_WORK} AND kind IN ({slots(kinds)}) ORDER BY position DESC LIMIT ?",
                (work.session_id, work.client, work.project_id, *kinds, limit),
            )
            return [FACTS.record(row) for row in rows]

    def count_turns(self, session: SessionKey) -> int:
        return self._number("SELECT count(*) FROM turns WHERE client = ? AND session_id = ?", session)

    def clients_of(self, session_id: str) -> list[str]:
        with self._database.read() as connection:
            rows = connection.execute("SELECT DISTINCT client FROM work WHERE session_id = ?", [session_id])
            return [client for (client,) in rows]

    def last_captured(self) -> dict[str, float]:
        """By client."""
        with self._database.read() as connection:
            return dict(connection.execute("SELECT client, max(last_at) FROM work GROUP BY client"))

    def withheld_folders(self) -> set[str]:
        with self._database.read() as connection:
            rows = connection.execute("SELECT DISTINCT value FROM cursors, json_each(withheld_folders)")
            return {folder for (folder,) in rows}

    def totals(self) -> Totals:
        return Totals(
            turns=self._number("SELECT count(*) FROM turns"),
            sessions=self._number("SELECT count(*) FROM (SELECT DISTINCT session_id, client FROM turns)"),
            skipped_lines=self._number("SELECT total(skipped_lines) FROM cursors"),
        )

    def without_vector(self, limit: int) -> list[tuple[int, Sequence[str]]]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT number, substr(text, 1, 2000) FROM turns_to_embed CROSS JOIN turns USING (number) "
                "ORDER BY number DESC LIMIT ?",
                [limit],
            )
            return [(number, [text]) for number, text in rows]

    def count_without_vector(self) -> int:
        return self._number("SELECT count(*) FROM turns_to_embed")

    def set_vectors(self, vectors: Sequence[tuple[int, Vector]]) -> None:
        from zm.store.index.scoring import pack

        values = [(number, pack(vector)) for number, vector in vectors]
        with self._database.write() as connection:
            # A turn may have been erased while its vector was being computed.
            connection.executemany("REPLACE INTO turn_vectors SELECT number, ?2 FROM turns WHERE number = ?1", values)
            connection.executemany("DELETE FROM turns_to_embed WHERE number = ?", [row[:1] for row in values])

    def _work(self, condition: str, values: Sequence[object]) -> list[Work]:
        """A branch that a hook saw counts above the transcript's, which may only be the one it began on."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT client, session_id, work.project_id, coalesce(sessions.branch, work.branch) AS known_branch, "
                f"last_at FROM work LEFT JOIN sessions USING (session_id, client) WHERE {condition}",
                values,
            )
            return [WORK.record(row) for row in rows]

    def _turns(self, work: Work, role: str, direction: str, limit: int) -> list[Turn]:
        with self._database.read() as connection:
            rows = connection.execute(
                f"{TURNS.select} WHERE {_OF_WORK} AND role = ? ORDER BY position {direction} LIMIT ?",
                (work.session_id, work.client, work.project_id, role, limit),
            )
            return [TURNS.record(row) for row in rows]

    def _number(self, query: str, values: Sequence[object] = ()) -> int:
        with self._database.read() as connection:
            return int(connection.execute(query, values).fetchone()[0])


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
    connection.executemany(
        f"INSERT {FACTS.into} ON CONFLICT DO UPDATE SET (failed, exit_code, detail, signature) = "
        "(excluded.failed, excluded.exit_code, excluded.detail, excluded.signature) WHERE failed IS NULL",
        map(FACTS.row, batch.facts),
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
