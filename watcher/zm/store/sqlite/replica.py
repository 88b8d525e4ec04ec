"""The store's side of keeping step with a team server."""

import sqlite3
import time
from collections.abc import Collection, Sequence
from dataclasses import replace

from zm.store.records import Memory, Turn
from zm.store.replication import FIELDS, Account, Incoming, Pending, Rejection
from zm.store.sqlite import outbox
from zm.store.sqlite.arrivals import take
from zm.store.sqlite.conversations import TURNS
from zm.store.sqlite.database import Database
from zm.store.sqlite.journal import LINKS
from zm.store.sqlite.memories import MEMORIES, RULES, SqliteMemories, read_memory, write_memories
from zm.store.sqlite.rows import LISTED, Table, listed

ACCOUNT = Table("account", Account, teams=dict, cursor=dict)

_USER = "(SELECT user FROM account)"
# An erasure always goes. Nothing else goes from a project that is kept here, or of a memory that must stay here.
_OWED = f"""
    FROM outbox LEFT JOIN memories ON id = outbox.memory_id LEFT JOIN replicated USING (memory_id)
    WHERE (replicated.user IS NULL OR replicated.user = {_USER}) AND (part = 'erase' OR (
        project_id IN {LISTED}
        AND (scope != 'team' OR team IS NOT NULL OR replicated.user IS NOT NULL)
        AND (replicated.user IS NOT NULL OR part = 'new' OR state = 'current')
    ))
"""


class SqliteReplica:
    def __init__(self, database: Database, memories: SqliteMemories) -> None:
        self._database = database
        self._memories = memories

    def account(self) -> Account | None:
        with self._database.read() as connection:
            row = connection.execute(ACCOUNT.select).fetchone()
        return ACCOUNT.record(row) if row else None

    def save_account(self, account: Account) -> None:
        with self._database.write() as connection:
            _save(connection, account)

    def switch_to(self, account: Account) -> None:
        before, numbers = self.account(), []
        with self._memories.changing(), self._database.write(durable=True) as connection:
            if before and before.server_id == account.server_id:
                unsent = f"SELECT DISTINCT memory_id, {_USER}, '', part = 'erase' FROM outbox"
                connection.execute(f"INSERT OR IGNORE INTO replicated {unsent}")
                account = replace(account, turns_sent=connection.execute("SELECT max(number) FROM turns").fetchone()[0])
                _save(connection, account)
            else:
                _save(connection, account)
                numbers = _start_afresh(connection)
        self._memories.note_changed(numbers)

    def offer_all_again(self) -> None:
        held = f"SELECT memory_id FROM replicated WHERE user = {_USER}"
        own = f"SELECT id FROM memories WHERE author IS NULL AND id IN ({held}) ORDER BY number"
        with self._database.write(durable=True) as connection:
            for (memory_id,) in connection.execute(own).fetchall():
                outbox.note_again(connection, memory_id, ["new", *FIELDS, "rule", "links"])
            for (memory_id,) in connection.execute(f"{held} AND is_erased").fetchall():
                outbox.note_again(connection, memory_id, ["erase"])
            connection.execute(f"DELETE FROM replicated WHERE memory_id IN ({own})")
            connection.execute("UPDATE account SET cursor = '{}', turns_sent = 0 * turns_sent")

    def want_hidden_again(self) -> None:
        hidden = "NOT is_erased AND memory_id NOT IN (SELECT id FROM memories)"
        with self._database.write() as connection:
            if connection.execute(f"DELETE FROM replicated WHERE {hidden}").rowcount:
                connection.execute("UPDATE account SET cursor = '{}'")

    def pending(self, open_projects: Collection[str], limit: int) -> list[Pending]:
        with self._database.read() as connection:
            rows = connection.execute(
                f"SELECT memory_id, replicated.user IS NOT NULL {_OWED} ORDER BY outbox.rowid LIMIT ?",
                (listed(open_projects), limit),
            )
            return [_pending(connection, memory_id, bool(known)) for memory_id, known in dict(rows).items()]

    def count_pending(self, open_projects: Collection[str]) -> int:
        with self._database.read() as connection:
            query = f"SELECT count(DISTINCT memory_id) {_OWED}"
            return int(connection.execute(query, [listed(open_projects)]).fetchone()[0])

    def acknowledge(self, pending: Pending, server_project_id: str) -> None:
        with self._database.write() as connection:
            _clear(connection, pending)
            connection.execute(
                f"INSERT INTO replicated VALUES (?1, {_USER}, ?2, ?3) ON CONFLICT DO UPDATE SET "
                "is_erased = is_erased OR ?3, server_project_id = iif(?4, ?2, server_project_id)",
                (pending.memory_id, server_project_id, pending.is_erasure, "place" in pending.stamps),
            )

    def reject(self, pending: Pending, reason: str) -> None:
        numbers = []
        with self._memories.changing(), self._database.write(durable=True) as connection:
            _clear(connection, pending)
            connection.execute("REPLACE INTO rejections VALUES (?, ?, ?, 0)", (pending.memory_id, reason, time.time()))
            if pending.is_erasure:  # So that it comes back.
                connection.execute("DELETE FROM replicated WHERE memory_id = ?", [pending.memory_id])
            memory = read_memory(connection, pending.memory_id)
            if memory and memory.team and not pending.is_replicated:
                numbers = _make_private(connection, [memory])
        self._memories.note_changed(numbers)

    def rejections(self, since: float) -> list[Rejection]:
        with self._database.read() as connection:
            rows = connection.execute("SELECT * FROM rejections WHERE at >= ? OR NOT reported ORDER BY at", [since])
            return [Rejection(memory_id, reason, at, bool(reported)) for memory_id, reason, at, reported in rows]

    def mark_reported(self) -> None:
        with self._database.write() as connection:
            connection.execute("UPDATE rejections SET reported = 1 WHERE NOT reported")

    def rename(self, memory_id: str, new_id: str) -> None:
        columns = {
            "memories": ("id", "superseded_by", "dispute_with"),
            "rules": ("memory_id",),
            "links": ("source", "target"),
            "usage": ("memory_id",),
            "outbox": ("memory_id",),
        }
        with self._memories.changing(), self._database.write(durable=True) as connection:
            for table, names in columns.items():
                for name in names:
                    connection.execute(f"UPDATE {table} SET {name} = ? WHERE {name} = ?", (new_id, memory_id))
        self._memories.note_changed([])

    def is_replicated(self, memory_id: str) -> bool:
        with self._database.read() as connection:
            query = f"SELECT 1 FROM replicated WHERE memory_id = ? AND user = {_USER}"
            return connection.execute(query, [memory_id]).fetchone() is not None

    def project_known_as(self, server_project_id: str) -> str | None:
        query = "SELECT project_id FROM replicated JOIN memories ON id = memory_id WHERE server_project_id = ? LIMIT 1"
        with self._database.read() as connection:
            return next((project_id for (project_id,) in connection.execute(query, [server_project_id])), None)

    def take(self, arrivals: Sequence[Incoming], account: Account, open_projects: Collection[str]) -> None:
        with self._memories.changing(), self._database.write() as connection:
            _save(connection, account)
            numbers = [number for arrival in arrivals for number in take(connection, arrival, open_projects)]
        if arrivals:
            self._memories.note_changed(numbers)

    def leave_teams(self, besides: Collection[str]) -> list[Memory]:
        of_others = f"{MEMORIES.select} WHERE team IS NOT NULL AND team NOT IN {LISTED}"
        never_arrived = (
            "author IS NULL AND (id NOT IN (SELECT memory_id FROM replicated) "
            "OR id IN (SELECT memory_id FROM outbox WHERE part = 'place'))"
        )
        with self._memories.changing(), self._database.write() as connection:
            rows = connection.execute(f"{of_others} AND {never_arrived}", [listed(besides)]).fetchall()
            numbers = _make_private(connection, list(map(MEMORIES.record, rows)))
            rest = list(map(MEMORIES.record, connection.execute(of_others, [listed(besides)])))
        if numbers:
            self._memories.note_changed(numbers)
        return rest

    def turns_after(self, number: int, limit: int) -> list[tuple[int, Turn]]:
        query = f"SELECT number, {TURNS.columns} FROM turns WHERE number > ? ORDER BY number LIMIT ?"
        with self._database.read() as connection:
            return [(row[0], TURNS.record(row[1:])) for row in connection.execute(query, (number, limit))]

    def erased_turns(self, limit: int) -> list[str]:
        with self._database.read() as connection:
            return [key for (key,) in connection.execute("SELECT key FROM turns_to_withdraw LIMIT ?", [limit])]

    def acknowledge_erased_turns(self, keys: Sequence[str]) -> None:
        with self._database.write() as connection:
            connection.execute(f"DELETE FROM turns_to_withdraw WHERE key IN {LISTED}", [listed(keys)])


def _save(connection: sqlite3.Connection, account: Account) -> None:
    connection.execute("DELETE FROM account")
    connection.execute(f"INSERT {ACCOUNT.into}", ACCOUNT.row(account))


def _pending(connection: sqlite3.Connection, memory_id: str, is_replicated: bool) -> Pending:
    stamps = outbox.stamps(connection, memory_id)  # First, so that no stamp is newer than the values that go with it.
    rule = connection.execute(f"{RULES.select} WHERE memory_id = ?", [memory_id]).fetchone()
    links = list(map(LINKS.record, connection.execute(f"{LINKS.select} WHERE source = ?", [memory_id])))
    memory = read_memory(connection, memory_id)
    if memory is None:  # It may have been erased just now.
        stamps = outbox.stamps(connection, memory_id)
    return Pending(memory_id, stamps, memory, rule and RULES.record(rule), links, is_replicated)


def _clear(connection: sqlite3.Connection, pending: Pending) -> None:
    connection.execute(
        f"DELETE FROM outbox WHERE memory_id = ? AND stamp IN {LISTED}",
        (pending.memory_id, listed(pending.stamps.values())),
    )


def _make_private(connection: sqlite3.Connection, memories: Sequence[Memory]) -> list[int]:
    for memory in memories:
        outbox.note(connection, memory.id, ["new", "place"])
    return write_memories(connection, [], [replace(memory, scope="project", team=None) for memory in memories])


def _start_afresh(connection: sqlite3.Connection) -> list[int]:
    """Erasures are kept and sent again, since this may be a server that the machine has used before."""
    shared = connection.execute(f"{MEMORIES.select} WHERE team IS NOT NULL AND author IS NULL").fetchall()
    numbers = _make_private(connection, list(map(MEMORIES.record, shared)))
    for rows in ("outbox", "replicated WHERE NOT is_erased", "rejections", "turns_to_withdraw"):
        connection.execute(f"DELETE FROM {rows}")
    connection.execute(f"UPDATE replicated SET user = {_USER}")
    connection.execute(f"INSERT INTO outbox SELECT memory_id, 'erase', {outbox.STAMP} FROM replicated")
    connection.execute(
        f"INSERT INTO outbox SELECT id, 'new', {outbox.STAMP} FROM memories WHERE state = 'current' ORDER BY number"
    )
    return numbers
