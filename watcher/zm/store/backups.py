"""The store's backups on disk: which there are, which to keep, and putting one back."""

import os
import re
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from zm.base.errors import InvalidInput
from zm.base.paths import Paths
from zm.base.times import DAY
from zm.store.sqlite.database import fault_in
from zm.store.sqlite.salvage import carry_over, fold_log_into

_NAME = re.compile(r"memory-[\d-]+-of-([0-9a-f]+)\.db")
_DAYS_KEPT = 3
_SET_ASIDE = "before-restore"


class Backup(NamedTuple):
    made_at: float
    file: Path
    size: int
    lineage: str  # The same for all backups of one store.


def lineage_of(created_at: float) -> str:
    return f"{int(created_at * 1000):x}"


def backup_name(lineage: str, now: float) -> str:
    return f"memory-{_stamp(now)}-of-{lineage}.db"


def list_backups(paths: Paths) -> list[Backup]:
    """Newest first."""
    found = []
    for file in paths.backups.glob("*.db"):
        if name := _NAME.fullmatch(file.name):
            try:
                status = file.stat()
            except FileNotFoundError:
                continue
            found.append(Backup(status.st_mtime, file, status.st_size, name[1]))
    return sorted(found, reverse=True)


def surplus(backups: Sequence[Backup], lineage: str) -> list[Backup]:
    """All but the last of each of three days, and the last of an earlier store: a new, empty one must not oust it."""
    last_of_day = {each.made_at // DAY: each for each in reversed(backups) if each.lineage == lineage}
    kept = sorted(last_of_day.values())[-_DAYS_KEPT:] + [each for each in backups if each.lineage != lineage][:1]
    return [each for each in backups if each not in kept]


def files_set_aside(paths: Paths) -> list[Path]:
    """Earlier stores, which may be damaged and so can only be deleted whole."""
    patterns = (f"{paths.store_file.name}.{_SET_ASIDE}-*", f"{paths.store_file.name}-wal.orphaned")
    return sorted(file for pattern in patterns for file in paths.data.glob(pattern))


def prepare_restore(paths: Paths, backup: Path) -> Path:
    """A checked copy beside the store. Raises InvalidInput if the backup is no good."""
    draft = paths.store_file.with_suffix(".restoring")
    _remove(draft)
    try:
        _copy(backup, draft)
        if os.path.exists(f"{backup}-wal"):  # A store that was set aside has its last changes there.
            _copy(Path(f"{backup}-wal"), Path(f"{draft}-wal"))
            fold_log_into(draft)
        if fault := fault_in(draft):
            raise InvalidInput(f"{backup} is not a sound backup ({fault}).")
    except BaseException:
        _remove(draft)
        raise
    return draft


def swap_in(paths: Paths, draft: Path) -> list[Path]:
    """Only while no daemon runs. Returns the files of the store that was there."""
    store = paths.store_file
    aside = store.with_name(f"{store.name}.{_SET_ASIDE}-{_stamp(time.time())}")
    carry_over(store, draft)
    Path(f"{store}-shm").unlink(missing_ok=True)
    for suffix in ("-wal", ""):
        if os.path.exists(f"{store}{suffix}"):
            os.rename(f"{store}{suffix}", f"{aside}{suffix}")
    draft.rename(store)
    return sorted(paths.data.glob(f"{aside.name}*"))


def _copy(source: Path, target: Path) -> None:
    with source.open("rb") as old, open(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as new:
        shutil.copyfileobj(old, new)
        new.flush()
        os.fsync(new.fileno())


def _remove(database: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{database}{suffix}").unlink(missing_ok=True)


def _stamp(at: float) -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(at))}-{int(at % 1 * 1000):03}"
