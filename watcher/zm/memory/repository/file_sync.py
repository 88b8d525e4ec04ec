"""Keeps the store and the checkouts' memory files in step. The files are the truth, and the store is their index.

A memory is current in the store while any checkout has its file. Each request sees only its own checkout's.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from zm.base.errors import ZmError
from zm.memory.drafts import digest_of
from zm.memory.memories import in_state
from zm.memory.repository import erasing
from zm.memory.repository.arrivals import FILE_GONE, Comparison, compare, has_had_file, view_of
from zm.memory.repository.checkouts import Checkouts
from zm.memory.repository.folder import NOTHING, Contents
from zm.memory.repository.record import FileRecord
from zm.memory.repository.storage import chosen_storage, uses_files
from zm.memory.repository.stranded import check_stranded
from zm.memory.repository.writer import FileWriter, Request
from zm.projects.places import Place, is_default_branch
from zm.projects.registry import ProjectRegistry
from zm.store.checkout_view import (
    CheckoutView,
    all_checkouts,
    belongs_in_files,
    collecting_changes,
    note_changing,
    set_view,
)
from zm.store.protocol import Memories
from zm.store.records import Memory, NewMemory

_MOST_READINGS_CACHED = 200


class _Reading(NamedTuple):
    """What a checkout sees, and the state of things for which that holds."""

    view: CheckoutView
    problems: tuple[str, ...]
    contents: Contents
    storage: str
    record_version: int
    store_version: int | None  # None where the project has no memory files, so that no change in the store matters.


class MemoryFileSync:
    def __init__(
        self,
        stored: Memories,
        projects: ProjectRegistry,
        on_changed: Callable[[str], None],
        on_added: Callable[[], None],
        data_folder: Path,
    ) -> None:
        self._stored = stored
        self._on_changed = on_changed
        self._on_added = on_added
        self._checkouts = Checkouts(projects)
        self._record = FileRecord(data_folder)
        self._record.set_aside.tidy(stored.get)
        self._readings: dict[tuple[str, str], _Reading] = {}  # By project and checkout.
        self._requests: dict[int, Request] = {}  # By thread.

    def read(self, place: Place, project_id: str) -> tuple[str, ...]:
        """Indexes the checkout's files, and has the running request see them. Returns any problems, as sentences."""
        self._checkouts.last_read[project_id] = place
        if request := self._requests.get(threading.get_ident()):
            request.checkouts[project_id] = place
        reading = self._readings.get((project_id, place.root))
        if reading is None or not self._still_holds(reading, place):
            with self._alone():
                reading = self._read_anew(place, project_id)
        set_view(reading.view)
        return reading.problems

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Wraps what a person or an agent asks for. Hooks and background work never change a file. Raises ZmError."""
        request = self._requests[threading.get_ident()] = Request()
        try:
            with collecting_changes(request.changes):
                yield
        finally:
            try:
                if request.changes:
                    with self._alone():
                        FileWriter(request, self._stored, self._checkouts, self._record, self._on_changed).write_all()
            finally:
                del self._requests[threading.get_ident()]

    def takes_share(self, project_id: str, *, has_server: bool) -> bool:
        """Whether what is about to be shared goes into files. A folder that came by git never wins over a server."""
        if not (request := self._requests.get(threading.get_ident())):
            return False
        place = request.checkouts.get(project_id) or self._checkouts.any_in_use(project_id)
        if not (place and uses_files(place)) or (has_server and chosen_storage(place) != "local"):
            return False
        request.shares_in[project_id] = place
        return True

    def lacks_file(self, memory: Memory) -> bool:
        """Whether the memory is shared by file, and the running request's checkout has no file for it yet."""
        request = self._requests.get(threading.get_ident())
        place = request.checkouts.get(memory.project_id) if request and belongs_in_files(memory) else None
        return place is not None and uses_files(place) and not self._checkouts.contents(place).names_of(memory)

    def note_change(self, memory_id: str) -> None:
        note_changing(memory_id, self._stored.get)

    def other_wordings(self, memories: Sequence[Memory]) -> list[Memory]:
        return erasing.other_wordings(memories, self._stored, self._record)

    def remove(self, memories: Sequence[Memory], *, only_own: bool = False) -> None:
        """Deletes the files of memories that are being erased. Raises ZmError after doing all that it can.

        With `only_own`, the files that other people wrote stay in the checkouts, and only our copies of them go.
        """
        with self._alone():
            erasing.remove_files(memories, self._stored, self._checkouts, self._record, only_own=only_own)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Inside this block, queries see every checkout, and what is saved is no change for a request to write."""
        with self._stored.changing(), all_checkouts(), collecting_changes(None):
            yield

    def _still_holds(self, reading: _Reading, place: Place) -> bool:
        return (
            reading.contents == self._checkouts.contents(place)
            and reading.record_version == self._record.version
            and (reading.store_version, reading.storage) in ((None, ""), (self._stored.version, chosen_storage(place)))
            and not any(map(self._record.has_departed, self._checkouts.roots_ever(reading.view.project_id)))
        )

    def _read_anew(self, place: Place, project_id: str) -> _Reading:
        record, contents, storage = self._record, self._checkouts.contents(place), chosen_storage(place)
        # Indexing would undo the changes that have yet to reach their files.
        pending = {memory_id for request in list(self._requests.values()) for memory_id in list(request.changes)}
        record.notice_departures(self._checkouts.roots_ever(project_id))
        versions = self._stored.version, record.version
        comparison, faults = compare(contents, self._stored, project_id, record), []
        self._note_holdings(comparison, contents, place, pending, is_global=storage == "global")
        if record.stranded:
            check_stranded(record, comparison.current, place)
        try:
            self._index(comparison, place, pending, is_global=storage == "global")
            record.save()
        except ZmError as error:  # A store that cannot be written can still brief.
            faults.append(f"The repository's memories may be out of date. {error}")
        if versions != (self._stored.version, record.version):
            comparison = compare(contents, self._stored, project_id, record)
        view = view_of(comparison, record, is_global=storage == "global")
        reading = _Reading(view, (*faults, *comparison.problems), contents, "", record.version, None)
        if comparison.current or contents is not NOTHING:
            reading = reading._replace(storage=storage, store_version=self._stored.version)
        if not (pending or faults):
            if len(self._readings) >= _MOST_READINGS_CACHED:
                self._readings.clear()
            self._readings[project_id, place.root] = reading
        return reading

    def _note_holdings(
        self, comparison: Comparison, contents: Contents, place: Place, pending: set[str], *, is_global: bool
    ) -> None:
        """A file that is merely not read, for a fault or by the user's choice of storage, is still held."""
        before = self._record.held_in(place.root)
        unread = {each.id for each in comparison.current if contents.skips(each.source)}
        if is_global:
            unread = {each.id for each in comparison.current if not each.author}
        held = {each.memory.id for each in comparison.filed} | (before & (unread | pending))
        self._record.hold(place.root, held)
        for memory_id, branch in list(self._record.shared_on.items()):
            has_landed = memory_id in held and is_default_branch(place)
            if has_landed or (branch == place.branch and memory_id in before - held):  # Or the user has deleted it.
                self._record.note_shared_on(memory_id, None)
        for memory_id in before - held:  # It may be in this checkout's cached briefing.
            self._on_changed(memory_id)

    def _index(self, comparison: Comparison, place: Place, pending: set[str], *, is_global: bool) -> None:
        added, changed, record = [], [], self._record
        for memory, stored in comparison.filed:
            if stored is None:
                added.append(NewMemory(memory, digest_of(memory.content), None))
            elif memory != stored and (stored.state != "current" or record.holders_of(memory.id) == [place.root]):
                changed.append(memory)
        for memory in comparison.current:
            is_kept = memory.id in record.stranded or memory.id in record.shared_on or (is_global and not memory.author)
            if is_kept or record.holders_of(memory.id):
                continue
            if has_had_file(memory):
                changed.append(in_state("forgotten", memory, FILE_GONE))
            elif memory.id not in pending:  # The daemon stopped between saving a share and writing its file.
                record.note_unwritten(memory.id)
        changed = [memory for memory in changed if memory.id not in pending]
        if added or changed:
            self._stored.save(added, changed, sync=False)
            self._on_added()
        for memory in changed:
            self._on_changed(memory.id)
