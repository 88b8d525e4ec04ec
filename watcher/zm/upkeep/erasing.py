"""Removes a memory, a session or a project from every file that zero-memory writes."""

import logging
import os
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from zm.base import clock
from zm.base.errors import StoreError, ZmError
from zm.base.paths import Paths
from zm.base.priority import Foreground
from zm.base.times import DAY
from zm.memory import erasing
from zm.memory.repository.file_sync import MemoryFileSync
from zm.store import erasure_record
from zm.store.checkout_view import all_checkouts
from zm.store.copies import Cleaned, Cleaning, clean_copies, texts_in_copies
from zm.store.local.erasing.erasure import has_finished
from zm.store.local.store import Store
from zm.store.quotations import Quotations, fingerprints_of
from zm.store.records import Erased, Erasure, Memory

log = logging.getLogger(__name__)

_AGED_AT = "old sessions erased at"


@dataclass
class Finished:
    quotations: int = 0  # Rows of the store from which one was cut.
    copies: Cleaned = field(default_factory=Cleaned)

    def notes_on_damaged_copies(self) -> list[str]:
        rebuilt, deleted = self.copies.rebuilt, self.copies.unreadable
        return [
            *(f"{file} was damaged, so it was rebuilt from the rows that could be read." for file in rebuilt),
            *(f"{file} was too damaged to be cleaned or restored, so it was deleted." for file in deleted),
        ]


class Outcome(NamedTuple):
    memories: list[Memory]
    erased: Erased
    finished: Finished


@dataclass
class Eraser:
    _paths: Paths
    _store: Store
    _repository: MemoryFileSync
    _foreground: Foreground
    _empty_mirrors: Callable[[], None]
    _renew_briefings: Callable[[], None]  # Those in the cache and in clients' files.

    def __post_init__(self) -> None:
        self._lock = threading.RLock()
        self._has_checked_copies = False
        # While only a copy keeps these from being finished, the store is not rewritten in every round.
        self._gone_from_store: list[Erasure] | None = None

    def erase(self, erasure: Erasure) -> Outcome:
        self._store.verify()
        erasure, file_fault = erasure._replace(token=os.urandom(8).hex()), None
        with self._lock:
            erasure = erasure._replace(fingerprints=self._fingerprints_from_copies(erasure))
            with all_checkouts(), self._store.memories.changing():
                memories = self._memories_taken_by(erasure)
                try:  # First, since after a crash a file would bring its memory back.
                    self._repository.remove(memories, only_own=erasure.field == "project_id")
                except ZmError as error:
                    file_fault = error
                erased = erasing.delete(self._store, erasure, memories)
            finished = self._finish()
        if file_fault:
            raise ZmError(f"It is erased, but not from every memory file. {file_fault}")
        return Outcome(memories, erased, finished)

    def erase_sessions(self, session_ids: Collection[str]) -> Outcome:
        """Keeps the memories that they made."""
        return self.erase(Erasure("old_sessions", min(session_ids), clock.now(), session_ids=sorted(session_ids)))

    def erase_old_if_due(self, days: int | None) -> None:
        """An erasure rewrites the store and its backups, so this is done once a day."""
        last = self._store.journal.note(_AGED_AT) if days else None
        if days and (last is None or abs(clock.now() - last) >= DAY):
            old = self._store.history.sessions_before(clock.now() - days * DAY, None)
            if old:
                self.erase_sessions(old)
                self._store.journal.set_note(_AGED_AT, clock.now())

    def repeat_missed(self) -> bool:
        """Returns whether the store now has any erasure to finish."""
        erasing.repeat_missed(self._store, erasure_record.read(self._paths.erasures_file))
        return self._store.erasing.is_unfinished()

    def finish(self) -> None:
        """Finishes withdrawals that came by sync, and erasures that a crash or a full disk cut short."""
        for line in self._finish().notes_on_damaged_copies():
            log.error("A copy of the store held something that was erased. %s", line)  # `zm status` shows it.
        # Once in each run of the daemon, for copies that version 0.2.1 left as they were, or that the user put back.
        recorded = [] if self._has_checked_copies else erasure_record.read(self._paths.erasures_file)
        if recorded and (failures := clean_copies(self._paths, self._cleaning(recorded, [])).failures):
            raise StoreError(f"A copy of the store may hold something that was erased. {' '.join(failures)}")
        self._has_checked_copies = True

    def _fingerprints_from_copies(self, erasure: Erasure) -> list[str]:
        """After a restore with --exact, the store may still quote a memory that only a copy has."""
        texts = {} if erasure.field == "project_id" else texts_in_copies(self._paths, erasure.field, erasure.value)
        lost = (text for memory_id, text in texts.items() if self._store.memories.get(memory_id) is None)
        return sorted({each for text in lost for each in fingerprints_of(text)})

    def _memories_taken_by(self, erasure: Erasure) -> list[Memory]:
        memories = erasing.memories_taken_by(self._store, erasure)
        return memories + (self._repository.other_wordings(memories) if erasure.field == "id" else [])

    def _finish(self) -> Finished:
        finished, faults, record = Finished(), list[str](), self._paths.erasures_file
        with self._lock:
            if not self._store.erasing.is_unfinished():
                return finished
            unfinished = self._store.erasing.unfinished()
            # A step that fails does not hold up the others, and is tried again in the next round.
            with _collecting(faults):
                erasure_record.add(record, unfinished)
            with _collecting(faults):
                self._empty_mirrors()
            with _collecting(faults):
                if unfinished != self._gone_from_store:
                    try:
                        self._store.verify()
                        finished.quotations = self._store.erasing.cut_quotations(unfinished, self._foreground.give_way)
                        self._store.erasing.wipe()
                    finally:
                        self._renew_briefings()
                    self._gone_from_store = unfinished
            with _collecting(faults):
                finished.copies = clean_copies(self._paths, self._cleaning(erasure_record.read(record), unfinished))
            if faults := [*faults, *finished.copies.failures]:
                said = " ".join([*dict.fromkeys(faults), *finished.notes_on_damaged_copies()])
                raise StoreError(f"What was erased has left traces, which go once this is fixed: {said}")
            self._store.erasing.finish(unfinished)
            self._gone_from_store = None
        return finished

    def _cleaning(self, recorded: Sequence[Erasure], unfinished: Sequence[Erasure]) -> Cleaning:
        erasures = [*recorded, *unfinished]
        # Not those of finished erasures: a copy lists their ids when it holds nothing else of them.
        names = {name for each in unfinished for name in (each.value, *each.memory_ids, *each.session_ids)}
        quotations = Quotations({each for erasure in unfinished for each in erasure.fingerprints})
        return Cleaning(
            lambda copy: has_finished(copy, erasures),
            lambda copy: erasing.bring_up_to_date(copy, erasures, self._foreground.give_way),
            lambda raw: any(name in raw for name in names) or quotations.are_in(raw),
            deletes_unreadable=True,
        )


@contextmanager
def _collecting(faults: list[str]) -> Iterator[None]:
    try:
        yield
    except ZmError as error:
        faults.append(str(error))
    except OSError as error:
        faults.append(f"{error.filename}: {error.strerror}.")
