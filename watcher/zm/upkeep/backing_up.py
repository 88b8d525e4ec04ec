"""Backs the store up."""

import os
import time
from pathlib import Path

from zm.base.disk import lacks_room
from zm.base.errors import StoreError
from zm.base.paths import Paths
from zm.store.backups import Backup, Kind, backup_name, lineage_of, list_backups, surplus
from zm.store.copies import drafts_folder, move
from zm.store.local.store import Store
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

    def own(self) -> list[Backup]:
        return [each for each in list_backups(self._paths) if each.lineage == self._lineage]

    def of_earlier_stores(self) -> list[Backup]:
        return [each for each in list_backups(self._paths) if each.lineage != self._lineage]

    def make_if_due(self, *, stopping: bool = False) -> None:
        changed_at, size = self._last_change_and_size()
        # One that is dated in the future, by a clock that was wrong, must not put off all others until then.
        last = next((each.made_at for each in self.own() if each.made_at <= time.time()), 0)
        if stopping:
            is_time = size < _QUICK_TO_COPY_BYTES
        else:
            is_time = time.time() - last > min(size / _BYTES_PER_SECOND_OF_WAIT, _LONGEST_WAIT_SECONDS)
        # Without a record of an ignore marker, a restored store would read what was said under it.
        is_time = is_time or any(last < span.since <= time.time() for span in self._store.ledger.spans()[1])
        if is_time and changed_at >= last and (last or not self._is_empty()):
            self.make("automatic")

    def make(self, kind: Kind) -> Path:
        with drafts_folder(self._paths) as drafts:
            if lacks_room(drafts, 2 * self._last_change_and_size()[1]):
                raise StoreError(f"The disk of {self._paths.backups} is too full for a backup. Free some space.")
            began, draft = time.time(), drafts / "backup.db"
            self._store.copy_to(draft)
            os.utime(draft, (began, began))  # So that a change made while it was copied counts as later.
            made = self._paths.backups / backup_name(self._lineage, kind, began)
            move(draft, made)
            # Those from the future would count as the latest days, and oust this one.
            past = [each for each in list_backups(self._paths) if each.made_at <= time.time()]
            for each in surplus(past, self._lineage):
                each.file.unlink(missing_ok=True)
        return made

    def _last_change_and_size(self) -> tuple[float, int]:
        files = [self._paths.store_file, Path(f"{self._paths.store_file}-wal")]
        found = [status for file in files if file.exists() and (status := file.stat()).st_size]
        return max(each.st_mtime for each in found), sum(each.st_size for each in found)

    def _is_empty(self) -> bool:
        return not (self._store.memories.count(View(None)) or self._store.conversations.last_captured())
