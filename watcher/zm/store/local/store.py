"""A machine's store. Every method of its parts may raise StoreError."""

from contextlib import suppress
from pathlib import Path

from zm.base import clock
from zm.base.errors import StoreError
from zm.store.local.activity import Activity
from zm.store.local.browsing import Browsing
from zm.store.local.bulk import Bulk
from zm.store.local.checkout_memories import CheckoutMemories
from zm.store.local.conversations import Conversations
from zm.store.local.database import Database
from zm.store.local.erasing.erasure import Erasing
from zm.store.local.erasing.rewriting import Rewriter
from zm.store.local.history import History
from zm.store.local.journal import UsageJournal
from zm.store.local.ledger import Ledger
from zm.store.local.lessons import Lessons
from zm.store.local.projects import Projects
from zm.store.local.sessions import Sessions
from zm.store.local.syncing.replica import Replica


class Store:
    def __init__(self, path: Path) -> None:
        self._database = Database(path)
        self.memories = CheckoutMemories(self._database)
        self.projects = Projects(self._database, self._note_change_in_bulk)
        self.conversations = Conversations(self._database)
        self.sessions = Sessions(self._database)
        self.activity = Activity(self._database)
        self.history = History(self._database)
        self.browsing = Browsing(self._database)
        self.journal = UsageJournal(self._database)
        self.lessons = Lessons(self._database, self.memories)
        self.bulk = Bulk(self._database)
        self.ledger = Ledger(self._database)
        self.replica = Replica(self._database, self.memories)
        self.rewriter = Rewriter(self._database, self.memories, self._note_change_in_bulk)
        self.erasing = Erasing(self._database, self.memories, self.rewriter, self._note_change_in_bulk)
        # It tells this store, and its copies, from any other.
        self.created_at: float = self._database.column("SELECT min(applied_at) FROM migrations")[0]

    def copy_to(self, file: Path) -> None:
        self._database.copy_to(file)

    def write_failure(self, *, retry: bool = False) -> str | None:
        """Returns why the last write failed, unless one has succeeded since."""
        if retry and self._database.write_failure:
            with suppress(StoreError):
                self.journal.set_note("writable again at", clock.now())
        return self._database.write_failure

    def verify(self) -> None:
        """Looks for damage, once. A store found damaged refuses everything from then on."""
        self._database.verify()

    def take_as_verified(self) -> None:
        self._database.take_as_verified()

    def is_known_sound(self) -> bool:
        return self._database.is_known_sound()

    def is_in_place(self) -> bool:
        """Returns False once the file was deleted or replaced from outside, after which a save would be lost."""
        return self._database.is_in_place()

    def close(self) -> None:
        self._database.close()

    def _note_change_in_bulk(self) -> None:
        self.memories.forget_index()
        self.conversations.generation += 1
