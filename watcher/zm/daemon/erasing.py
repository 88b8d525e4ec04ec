"""Removes a memory, a session or a project from every file that zero-memory writes."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from zm.base.errors import StoreError, ZmError
from zm.briefing.cache import BriefingCache
from zm.capture.learning import turn_that_taught
from zm.daemon.backing_up import BackupMaker
from zm.memory.memories import MemoryService
from zm.store.protocol import Store
from zm.store.records import Erased, Erasure


@dataclass
class Eraser:
    _store: Store
    _memories: MemoryService
    _cache: BriefingCache
    _backups: BackupMaker
    _empty_mirrors: Callable[[], None]
    _lock: threading.RLock = field(default_factory=threading.RLock)

    def erase(self, erasure: Erasure) -> Erased:
        self._store.verify()  # The backups are about to go.
        with self._lock:
            memories = self._store.erasing.memories_in(erasure)
            for memory in memories:
                self._memories.prepare_to_erase(memory)
            sources = list(filter(None, map(turn_that_taught, memories)))
            erased = self._store.erasing.delete(erasure, memories, sources)
            self.finish()
        return erased

    def finish(self) -> None:
        """Also for an erasure that a crash or a full disk cut short."""
        with self._lock:
            if not self._store.erasing.is_unfinished():
                return
            try:
                self._cache.drop_all()
                self._empty_mirrors()
                self._store.verify()
                self._store.erasing.wipe()
                self._backups.discard_all()
            except (ZmError, OSError) as error:
                raise StoreError(f"What was erased has left traces, which go once this is fixed: {error}") from error
            self._store.erasing.finish()
