"""The store's side of keeping step with a team server."""

import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import replace

from zm.base import clock
from zm.store.local.database import Database
from zm.store.local.memories import MEMORIES, SqliteMemories, read_memory, write_memories
from zm.store.local.rows import LISTED, Table, listed
from zm.store.local.syncing import outbox, owed, uploaded_turns
from zm.store.local.syncing.arrivals import take
from zm.store.local.syncing.owed import USER
from zm.store.records import Memory
from zm.store.replication import AGAIN, FIELDS, Account, Allowance, Incoming, Pending, Rejection

ACCOUNT = Table("account", Account, teams=dict, cursor=dict)


class Replica:
    def __init__(self, database: Database, memories: SqliteMemories) -> None:
        self._database = database
        self._memories = memories
        self.turns = uploaded_turns.UploadedTurns(database)

    def account(self) -> Account | None:
        return self._database.record(ACCOUNT, "TRUE")

    def save_account(self, account: Account) -> None:
        with self._database.write() as connection:
            _save(connection, account)

    def switch_to(self, account: Account) -> None:
        """A new server is offered all that is current, as private. Another user of the same one is offered nothing."""
        before, numbers = self.account(), []
        with self._memories.changing(), self._database.write(durable=True) as connection:
            uploaded_turns.start_over(connection)
            if before and before.server_id == account.server_id:
                unsent = f"SELECT DISTINCT memory_id, {USER}, '', part = 'erase' FROM outbox"
                connection.execute(f"INSERT OR IGNORE INTO replicated {unsent}")
                account = replace(account, turns_sent=connection.execute("SELECT max(number) FROM turns").fetchone()[0])
                _save(connection, account)
            else:
                if before and before.turns_sent is not None:  # The former server must hear of erasures on a return.
                    account = replace(account, turns_sent=0)
                _save(connection, account)
                numbers = _start_afresh(connection)
        self._memories.note_changed(numbers)

    def offer_all_again(self) -> None:
        """Puts back into the outbox all that the server had of the user's, since it has lost some of that."""
        held = f"SELECT memory_id FROM replicated WHERE user = {USER}"
        own = f"SELECT id FROM memories WHERE author IS NULL AND id IN ({held}) ORDER BY number"
        with self._database.write(durable=True) as connection:
            for (memory_id,) in connection.execute(f"{held} AND is_erased").fetchall():
                outbox.note_again(connection, memory_id, ["erase"])
            for (memory_id,) in connection.execute(own).fetchall():
                outbox.note_again(connection, memory_id, ["new", *FIELDS, "audience", "rule", "links"])
            connection.execute(f"INSERT OR IGNORE INTO unconfirmed SELECT id FROM memories WHERE id IN ({held})")
            connection.execute("UPDATE account SET cursor = '{}'")
            uploaded_turns.start_over(connection)

    def want_hidden_again(self) -> None:
        """Has the next pull bring back the teammates' memories that went with the erasure of a project."""
        hidden = "NOT is_erased AND memory_id NOT IN (SELECT id FROM memories)"
        with self._database.write() as connection:
            if connection.execute(f"DELETE FROM replicated WHERE {hidden}").rowcount:
                connection.execute("UPDATE account SET cursor = '{}'")

    def pending(self, allowance: Allowance, limit: int) -> list[Pending]:
        """Returns changes in the order in which they should be sent, with nothing in them that may not leave."""
        with self._database.read() as connection:
            memory_ids = owed.oldest(connection, allowance, limit)
        # A change that takes several transactions is read whole.
        with self._memories.changing(), self._database.read() as connection:
            return owed.with_heirs_first(connection, allowance, memory_ids)[:limit]

    def count_pending(self, allowance: Allowance) -> int:
        with self._database.read() as connection:
            return owed.count_pending(connection, allowance)

    def count_held(self, allowance: Allowance) -> int:
        """Counts the memories whose changes may not leave, although the server has them or would expect them."""
        with self._database.read() as connection:
            return owed.count_held(connection, allowance)

    def has_unsent_withdrawals(self) -> bool:
        """Returns whether the server still has something that was erased here, or taken back from a team."""
        return bool(
            self._database.column(
                "SELECT memory_id FROM outbox JOIN replicated USING (memory_id) LEFT JOIN memories ON id = memory_id "
                "WHERE part IN ('erase', 'audience') AND team IS NULL AND stamp NOT LIKE ? || '%' "
                "AND memory_id NOT IN (SELECT old_id FROM replacements JOIN memories ON id = new_id) "
                "UNION ALL SELECT key FROM turns_to_withdraw LIMIT 1",
                AGAIN,
            )
        )

    def spared(self) -> list[str]:
        """Returns the memories that the erasures in the outbox must not take from the server as earlier wordings.

        Those have outlived their heir here, or are teammates' that only left this machine.
        """
        return self._database.column(
            "SELECT memory_id FROM replicated LEFT JOIN memories ON id = memory_id WHERE NOT is_erased "
            "AND (id IS NULL OR superseded_by IN (SELECT memory_id FROM outbox WHERE part = 'erase'))"
        )

    def keep_retired_here(self, allowance: Allowance) -> None:
        """Takes out of the outbox the memories outside the allowance that were retired before they were ever sent."""
        with self._database.write() as connection:
            owed.keep_retired_here(connection, allowance)

    def note_unsent(self, besides: Collection[str]) -> None:
        """Notes that the server has neither the rules nor the turns of any project but these."""
        of_others, ids = f"project_id NOT IN {LISTED}", [listed(besides)]
        with self._database.write(durable=True) as connection:
            connection.execute(f"DELETE FROM turn_cursors WHERE {of_others}", ids)
            for (memory_id,) in connection.execute(f"SELECT memory_id FROM rules WHERE {of_others}", ids).fetchall():
                outbox.note(connection, memory_id, ["rule"])

    def origins(self) -> list[str]:
        """Returns the projects in which personal or core memories were saved, and the folders of unsent memories."""
        return self._database.column("SELECT DISTINCT project_id FROM origins")

    def note_origin(self, memory_id: str, project_id: str) -> None:
        with self._database.write(durable=True) as connection:
            outbox.note_origin(connection, memory_id, project_id)

    def merged_projects(self) -> dict[str, str]:
        """Returns the present id of each project that has become part of another, by its former one."""
        # A new project at the same path gets the id that a merge has set free.
        return dict(self._database.rows("SELECT * FROM merged_projects WHERE id NOT IN (SELECT id FROM projects)"))

    def count_teammates_memories(self) -> int:
        return self._database.count("SELECT count(*) FROM memories WHERE team IS NOT NULL AND author IS NOT NULL")

    def acknowledge(self, pending: Pending, server_project_id: str) -> None:
        """A change that was made after this one was read stays in the outbox."""
        memory_id = pending.memory_id
        with self._database.write() as connection:
            _clear(connection, pending)
            if pending.memory is None and not pending.is_erasure:  # The server was only told that it left its team.
                return
            connection.execute(
                f"INSERT INTO replicated VALUES (?1, {USER}, ?2, ?3) ON CONFLICT DO UPDATE SET "
                "is_erased = is_erased OR ?3, server_project_id = iif(?4, ?2, server_project_id)",
                (memory_id, server_project_id, pending.is_erasure, "place" in pending.stamps),
            )
            _confirm(connection, [memory_id])
            outbox.drop_folders(connection, memory_id)
            if pending.is_erasure and pending.is_replicated and not pending.stamps["erase"].startswith(AGAIN):
                # If the server goes back to a backup before the next pull, no cursor will show that.
                connection.execute("INSERT INTO unconfirmed VALUES (?)", [memory_id])
            if pending.memory and not pending.is_replicated:  # Links to it were left out while it had to stay here.
                sources = "SELECT source FROM links JOIN replicated ON memory_id = source WHERE target = ?"
                for (source,) in connection.execute(f"{sources} AND NOT is_erased", [memory_id]).fetchall():
                    outbox.note_again(connection, source, ["links"])

    def reject(self, pending: Pending, reason: str) -> None:
        """A team memory that never arrived becomes a private one."""
        numbers = []
        with self._memories.changing(), self._database.write(durable=True) as connection:
            _clear(connection, pending)
            connection.execute("REPLACE INTO rejections VALUES (?, ?, ?, 0)", (pending.memory_id, reason, clock.now()))
            if pending.is_erasure:  # So that it comes back.
                connection.execute("DELETE FROM replicated WHERE memory_id = ?", [pending.memory_id])
            if "place" in pending.stamps:  # So that it goes back to the project in which the server has it.
                query = "UPDATE replicated SET server_project_id = 'unknown' WHERE memory_id = ?"
                connection.execute(query, [pending.memory_id])
            memory = read_memory(connection, pending.memory_id)
            if memory and memory.team and not pending.is_replicated:
                numbers = _make_private(connection, [memory])
        self._memories.note_changed(numbers)

    def rejections(self, since: float) -> list[Rejection]:
        rows = self._database.rows("SELECT * FROM rejections WHERE at >= ? OR NOT reported ORDER BY at", since)
        return [Rejection(memory_id, reason, at, bool(reported)) for memory_id, reason, at, reported in rows]

    def mark_reported(self) -> None:
        self._database.run("UPDATE rejections SET reported = 1 WHERE NOT reported")

    def rename(self, memory_id: str, new_id: str) -> None:
        columns = {
            "memories": ("id", "superseded_by", "dispute_with"),
            "rules": ("memory_id",),
            "links": ("source", "target"),
            "usage": ("memory_id",),
            "outbox": ("memory_id",),
            "origins": ("memory_id",),
        }
        with self._memories.changing(), self._database.write(durable=True) as connection:
            for table, names in columns.items():
                for name in names:
                    connection.execute(f"UPDATE {table} SET {name} = ? WHERE {name} = ?", (new_id, memory_id))
            connection.execute(f"DELETE FROM replicated WHERE memory_id = ? AND user = {USER}", [memory_id])
            _confirm(connection, [memory_id])
        self._memories.note_changed([])

    def is_replicated(self, memory_id: str) -> bool:
        return bool(self._database.rows(f"SELECT 1 FROM replicated WHERE memory_id = ? AND user = {USER}", memory_id))

    def project_known_as(self, server_project_id: str) -> str | None:
        """Returns the project that holds that one's memories here, even if its remote has changed since."""
        query = "SELECT project_id FROM replicated JOIN memories ON id = memory_id WHERE server_project_id = ? LIMIT 1"
        return next(iter(self._database.column(query, server_project_id)), None)

    def take(self, arrivals: Sequence[Incoming], account: Account) -> None:
        """Stores them with the new cursor, in one transaction. Parts that wait in the outbox stay as they are here."""
        with self._memories.changing(), self._database.write() as connection:
            _save(connection, account)
            numbers = [number for arrival in arrivals for number in take(connection, arrival)]
            for arrival in arrivals:
                _erase_again(connection, arrival.memory)
            _confirm(connection, [arrival.memory.id for arrival in arrivals])
        if arrivals:
            self._memories.note_changed(numbers)

    def is_unconfirmed(self, memory_id: str) -> bool:
        """Returns whether the server has said nothing of the memory since it lost history."""
        return bool(self._database.column("SELECT memory_id FROM unconfirmed WHERE memory_id = ?", memory_id))

    def to_confirm(self) -> list[str]:
        """Returns unconfirmed memories that this machine cannot offer, and erasures that it has not seen hold."""
        return self._database.column(
            "SELECT memory_id FROM unconfirmed JOIN replicated USING (memory_id) LEFT JOIN memories ON id = memory_id "
            f"WHERE user = {USER} AND (author IS NOT NULL OR is_erased)"
        )

    def note_asked(self, memory_ids: Sequence[str]) -> None:
        """An erasure is asked about once. A teammate's memory is asked about until the server knows of it."""
        with self._database.write() as connection:
            _confirm(connection, [each for each in memory_ids if read_memory(connection, each) is None])

    def note_erased(self, memory_ids: Sequence[str]) -> None:
        """They were erased elsewhere. This machine will not take them again, and tells a server that forgets."""
        with self._database.write() as connection:
            connection.execute(
                f"INSERT INTO replicated SELECT value, {USER}, '', 1 FROM json_each(?) "
                "WHERE value NOT IN (SELECT id FROM memories) ON CONFLICT DO UPDATE SET is_erased = 1",
                [listed(memory_ids)],
            )
            _confirm(connection, memory_ids)

    def leave_teams(self, besides: Collection[str]) -> list[Memory]:
        """Makes private what never reached those teams. Returns the rest of their memories, to be withdrawn."""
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


def _save(connection: sqlite3.Connection, account: Account) -> None:
    connection.execute("DELETE FROM account")
    connection.execute(f"INSERT {ACCOUNT.into}", ACCOUNT.row(account))


def _confirm(connection: sqlite3.Connection, memory_ids: Sequence[str]) -> None:
    connection.execute(f"DELETE FROM unconfirmed WHERE memory_id IN {LISTED}", [listed(memory_ids)])


def _erase_again(connection: sqlite3.Connection, memory: Memory) -> None:
    """Repeats the erasure if the server still gives a memory that this user has erased."""
    erased = f"SELECT 1 FROM replicated WHERE memory_id = ?1 AND is_erased AND user = {USER}"
    by_user = " AND ?1 IN (SELECT memory_id FROM unconfirmed)" if memory.author else ""
    if connection.execute(erased + by_user, [memory.id]).fetchone():
        outbox.note_again(connection, memory.id, ["erase"])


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
    for rows in ("outbox", "replicated WHERE NOT is_erased", "rejections", "unconfirmed"):
        connection.execute(f"DELETE FROM {rows}")
    connection.execute(f"UPDATE replicated SET user = {USER}")
    connection.execute(f"INSERT INTO outbox SELECT memory_id, 'erase', ? || {outbox.STAMP} FROM replicated", [AGAIN])
    current = "FROM memories WHERE state = 'current'"
    connection.execute(f"INSERT INTO outbox SELECT id, 'new', {outbox.STAMP} {current} ORDER BY number")
    connection.execute(
        f"INSERT INTO outbox SELECT id, 'rule', {outbox.STAMP} {current} AND id IN (SELECT memory_id FROM rules)"
    )
    return numbers
