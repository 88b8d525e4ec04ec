"""Puts the parts together."""

from contextlib import suppress
from pathlib import Path

from zm.base import clock
from zm.base.errors import StoreError
from zm.store.local.activity import SqliteActivity
from zm.store.local.browsing import SqliteBrowsing
from zm.store.local.checkout_memories import CheckoutMemories
from zm.store.local.conversations import SqliteConversations
from zm.store.local.database import Database
from zm.store.local.erasing.erasure import SqliteErasure
from zm.store.local.journal import SqliteJournal
from zm.store.local.ledger import SqliteLedger
from zm.store.local.projects import SqliteProjects
from zm.store.local.sessions import SqliteSessions
from zm.store.local.syncing.replica import SqliteReplica


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self._database = Database(path)
        self.memories = CheckoutMemories(self._database)
        self.projects = SqliteProjects(self._database, self._note_change_in_bulk)
        self.conversations = SqliteConversations(self._database)
        self.sessions = SqliteSessions(self._database)
        self.activity = SqliteActivity(self._database)
        self.browsing = SqliteBrowsing(self._database)
        self.journal = SqliteJournal(self._database)
        self.ledger = SqliteLedger(self._database)
        self.replica = SqliteReplica(self._database, self.memories)
        self.erasing = SqliteErasure(self._database, self.memories, self._note_change_in_bulk)
        with self._database.read() as connection:
            self.created_at: float = connection.execute("SELECT min(applied_at) FROM migrations").fetchone()[0]

    def copy_to(self, file: Path) -> None:
        self._database.copy_to(file)

    def write_failure(self, *, retry: bool = False) -> str | None:
        if retry and self._database.write_failure:
            with suppress(StoreError):
                self.journal.set_note("writable again at", clock.now())
        return self._database.write_failure

    def verify(self) -> None:
        self._database.verify()

    def is_in_place(self) -> bool:
        return self._database.is_in_place()

    def close(self) -> None:
        self._database.close()

    def _note_change_in_bulk(self) -> None:
        self.memories.forget_index()
        self.conversations.version += 1
