"""Keeps a project's memories in step with the notes that a client writes for itself, so that other clients get them."""

import threading
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from zm.base.errors import ZmError
from zm.base.files import signature
from zm.consent.decisions import Consent
from zm.memory.curation import Curator
from zm.memory.imports.formats import Reading, files_in
from zm.memory.imports.importer import Importer
from zm.memory.memories import MemoryService
from zm.projects.places import Place
from zm.store.local.store import Store

_MOST_BYTES = 1 << 20  # They are read while a hook waits.


class FollowedNotes:
    def __init__(
        self,
        store: Store,
        memories: MemoryService,
        curator: Curator,
        consent: Consent,
        folders: Callable[[Place], Iterable[Path]],
        on_imported: Callable[[], None],
    ) -> None:
        """`folders` gives those that exist for a checkout."""
        self._store = store
        self._importer = Importer(store, memories, curator, lambda *_: None)
        self._consent = consent
        self._folders = folders
        self._on_imported = on_imported
        self._lock = threading.Lock()
        self.failures: dict[Path, str] = {}

    def read(self, place: Place, project_id: str) -> None:
        """The notes are drawn from conversations, so they need the consent that those do."""
        for folder in self._folders(place):
            with self._lock:
                try:
                    self._follow(folder, place, project_id)
                    self.failures.pop(folder, None)
                except (ZmError, OSError) as error:
                    self.failures[folder] = f"The notes in {folder} are not followed: {error}"

    def _follow(self, folder: Path, place: Place, project_id: str) -> None:
        versions = {file: found for file in files_in(folder) if file.suffix == ".md" and (found := signature(file))}
        note, version = f"followed {project_id} {zlib.crc32(bytes(folder))}", zlib.crc32(repr(versions).encode())
        if self._store.journal.note(note) == version or not self._consent.verdict(place).capture:
            return
        if sum(each.size for each in versions.values()) > _MOST_BYTES:
            raise ZmError(f"they take more than {_MOST_BYTES >> 20} MiB. `zm import` reads them.")
        permit = self._consent.permit(place, reach_back=True)
        reading = Reading(project_id, place.root, list, lambda *_: None, folders=[folder])
        for file in versions:
            written_at = self._consent.time_of_change(file.stat(), 0)
            if permit.admits(None, (written_at, written_at)):
                reading.read_file(file, with_rules=False)
        self._importer.run(reading, dry_run=False)
        self._store.journal.set_note(note, version)
        self._on_imported()
