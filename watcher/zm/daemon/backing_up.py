"""Backs the store up."""

import os
import threading
import time
from pathlib import Path

from zm.base.disk import lacks_room
from zm.base.errors import StoreError
from zm.base.files import make_private_folder
from zm.base.paths import Paths
from zm.store.backups import Backup, backup_name, lineage_of, list_backups, surplus
from zm.store.protocol import Store
from zm.store.records import View

# The wait grows with the store, so that backing up writes little.
_BYTES_PER_SECOND_OF_WAIT = (1 << 20) / 60
_LONGEST_WAIT_SECONDS = 3600
_QUICK_TO_COPY_BYTES = 8 << 20


class BackupMaker:
    def __init__(self, paths: Paths, store: Store) -> None:
        self._paths = paths
        self._store = store
        self._lineage = lineage_of(store.created_at)
        self._lock = threading.RLock()

    def own(self) -> list[Backup]:
        return [each for each in list_backups(self._paths) if each.lineage == self._lineage]

    def of_earlier_stores(self) -> list[Backup]:
        return [each for each in list_backups(self._paths) if each.lineage != self._lineage]

    def make_if_due(self, *, stopping: bool = False) -> None:
        changed_at, size = self._last_change_and_size()
        last = next((each.made_at for each in self.own()), 0)
        if stopping:
            is_time = size < _QUICK_TO_COPY_BYTES
        else:
            is_time = abs(time.time() - last) > min(size / _BYTES_PER_SECOND_OF_WAIT, _LONGEST_WAIT_SECONDS)
        if is_time and changed_at >= last and (last or not self._is_empty()):
            self.make()

    def make(self) -> Path:
        folder = self._paths.backups
        draft = folder / "unfinished"
        with self._lock:
            make_private_folder(folder)
            self._remove_drafts()
            if lacks_room(folder, 2 * self._last_change_and_size()[1]):
                raise StoreError(f"The disk of {folder} is too full for a backup. Free some space.")
            try:
                began = time.time()
                self._store.copy_to(draft)
                os.utime(draft, (began, began))  # So that a change made while it was copied counts as later.
                made = draft.rename(folder / backup_name(self._lineage, began))
            finally:
                self._remove_drafts()
            for each in surplus(list_backups(self._paths), self._lineage):
                each.file.unlink(missing_ok=True)
        return made

    def discard_all(self) -> None:
        with self._lock:
            self._remove_drafts()
            for each in self.own():
                each.file.unlink(missing_ok=True)

    def _remove_drafts(self) -> None:
        for file in self._paths.backups.glob("unfinished*"):
            file.unlink()

    def _last_change_and_size(self) -> tuple[float, int]:
        files = [self._paths.store_file, Path(f"{self._paths.store_file}-wal")]
        found = [status for file in files if file.exists() and (status := file.stat()).st_size]
        return max(each.st_mtime for each in found), sum(each.st_size for each in found)

    def _is_empty(self) -> bool:
        return not (self._store.memories.count(View(None)) or self._store.conversations.last_captured())
