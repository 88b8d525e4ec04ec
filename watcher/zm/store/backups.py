"""The copies of the store on disk: which there are, what they are called, and which to keep."""

import os
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, cast

from zm.base.paths import Paths
from zm.base.times import DAY

# Version 0.2.1 gave both kinds the same name, so any of its backups may have been made by hand.
Kind = Literal["automatic", "manual", "unknown"]

DRAFTS = "unfinished"  # The folder among the backups in which copies are made and cleaned.
SQLITE_MAGIC = b"SQLite format 3\0"

_NAME = re.compile(r"memory-[\d-]+-(?:(automatic|manual)-)?of-([0-9a-f]+)\.db")
_DAYS_KEPT = 3
_SET_ASIDE = "before-restore"
_SET_ASIDE_NAME = re.compile(rf".*\.{_SET_ASIDE}-[\d-]+(?:-wal)?|.*-wal\.orphaned")
_SCHEMA_WITHIN_BYTES = 1 << 20


class Backup(NamedTuple):
    made_at: float
    file: Path
    size: int
    lineage: str  # The same for all backups of one store.
    kind: Kind


def lineage_of(created_at: float) -> str:
    return f"{int(created_at * 1000):x}"


def backup_name(lineage: str, kind: Kind, now: float) -> str:
    return f"memory-{_stamp(now)}-{kind}-of-{lineage}.db"


def set_aside_file(paths: Paths, now: float) -> Path:
    return paths.data / f"{paths.store_file.name}.{_SET_ASIDE}-{_stamp(now)}"


def list_backups(paths: Paths) -> list[Backup]:
    """The newest comes first."""
    found = []
    for file in paths.backups.glob("*.db"):
        if name := _NAME.fullmatch(file.name):
            try:
                status = file.stat()
            except FileNotFoundError:
                continue
            found.append(Backup(status.st_mtime, file, status.st_size, name[2], cast(Kind, name[1] or "unknown")))
    return sorted(found, reverse=True)


def surplus(backups: Sequence[Backup], lineage: str) -> list[Backup]:
    """Returns the automatic backups that can go. No other kind ever does.

    The last backup of each of three days stays, and the last of an earlier store: a new, empty one must not oust it.
    """
    last_of_day = {each.made_at // DAY: each for each in reversed(backups) if each.lineage == lineage}
    kept = sorted(last_of_day.values())[-_DAYS_KEPT:] + [each for each in backups if each.lineage != lineage][:1]
    return [each for each in backups if each.kind == "automatic" and each not in kept]


def all_copies(paths: Paths) -> list[Path]:
    """Returns the backups and the stores that were set aside, also those that the user has renamed or filed away."""
    store = paths.store_file
    # Unlike rglob, a walk does not fail when a folder of drafts is removed meanwhile.
    found = {Path(folder, name) for folder, _, names in os.walk(paths.backups) for name in names}
    found.update(paths.data.glob(f"{store.stem}*"))
    found -= {Path(f"{file}{suffix}") for file in (store, *found) for suffix in ("-wal", "-shm")}
    return sorted(file for file in found if paths.backups / DRAFTS not in file.parents and _is_copy(file, store))


def _is_copy(file: Path, store: Path) -> bool:
    """A name of ours is enough, since the file may be damaged. Other files, such as an export, are the user's."""
    try:
        # The store must not even be opened here, since closing a file gives up all of the process's locks on it.
        if not file.is_file() or (store.exists() and file.samefile(store)):
            return False
        if _NAME.fullmatch(file.name) or _SET_ASIDE_NAME.fullmatch(file.name):
            return True
        with file.open("rb") as opened:
            start = opened.read(_SCHEMA_WITHIN_BYTES)
    except OSError:
        return False
    return (start.startswith(SQLITE_MAGIC) or file.suffix == ".db") and b"CREATE TABLE turns_to_embed" in start


def _stamp(at: float) -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(at))}-{int(at % 1 * 1000):03}"
