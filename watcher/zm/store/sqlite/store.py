"""Puts the parts together."""

from pathlib import Path

from zm.store.sqlite.activity import SqliteActivity
from zm.store.sqlite.conversations import SqliteConversations
from zm.store.sqlite.database import Database
from zm.store.sqlite.journal import SqliteJournal
from zm.store.sqlite.ledger import SqliteLedger
from zm.store.sqlite.memories import SqliteMemories
from zm.store.sqlite.projects import SqliteProjects
from zm.store.sqlite.sessions import SqliteSessions


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self._database = Database(path)
        self.memories = SqliteMemories(self._database)
        self.projects = SqliteProjects(self._database, self.memories.forget_index)
        self.conversations = SqliteConversations(self._database)
        self.sessions = SqliteSessions(self._database)
        self.activity = SqliteActivity(self._database)
        self.journal = SqliteJournal(self._database)
        self.ledger = SqliteLedger(self._database)

    def verify(self) -> None:
        self._database.verify()

    def is_in_place(self) -> bool:
        return self._database.is_in_place()

    def close(self) -> None:
        self._database.close()
