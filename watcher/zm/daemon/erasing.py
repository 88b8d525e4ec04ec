"""Removes a memory, a session or a project from every file that zero-memory writes."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson

from zm.base.errors import StoreError, ZmError
from zm.base.files import write_atomically
from zm.briefing.cache import BriefingCache
from zm.capture.learning import turn_that_taught
from zm.capture.tailer import records_of
from zm.daemon.backing_up import BackupMaker
from zm.memory.memories import MemoryService
from zm.store.protocol import Store
from zm.store.records import Erased, Erasure, Memory


@dataclass
class Eraser:
    _record: Path  # Outside the store, so that it holds for a restored or a new one too.
    _store: Store
    _memories: MemoryService
    _cache: BriefingCache
    _backups: BackupMaker
    _empty_mirrors: Callable[[], None]

    def __post_init__(self) -> None:
        self._lock = threading.RLock()

    def erase(self, erasure: Erasure) -> Erased:
        self._store.verify()  # The backups are about to go.
        with self._lock:
            memories = self._store.erasing.memories_in(erasure)
            erasure = erasure._replace(turn_keys=list(filter(None, map(turn_that_taught, memories))))
            erased = self._delete(erasure, memories)
            try:
                self._write_down(erasure)
            finally:
                self.finish()
        return erased

    def repeat_missed(self) -> bool:
        """Returns whether the store had missed any."""
        missed = [erasure for erasure in self._recorded() if not self._store.erasing.has_done(erasure)]
        for erasure in missed:
            self._delete(erasure, self._store.erasing.memories_in(erasure))
        return bool(missed)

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

    def _delete(self, erasure: Erasure, memories: list[Memory]) -> Erased:
        for memory in memories:
            self._memories.prepare_to_erase(memory)
        return self._store.erasing.delete(erasure, memories)

    def _write_down(self, erasure: Erasure) -> None:
        lines = (orjson.dumps(each._asdict()) + b"\n" for each in (*self._recorded(), erasure))
        write_atomically(self._record, b"".join(lines))

    def _recorded(self) -> Iterator[Erasure]:
        if self._record.exists():
            for _, record in records_of(str(self._record)):
                match record:
                    case {"field": "id" | "session_id" | "project_id" as field, "value": str(value), "at": float(at)}:
                        yield Erasure(field, value, at, record.get("turn_keys", ()))
