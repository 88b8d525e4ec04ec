"""Works on copies of the store: backups and set-aside stores. An erasure and a scrub both clean them through here.

A draft of a copy is cleaned and then takes the copy's place, so a crash leaves the one or the other whole.
"""

import errno
import os
import re
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from zm.base.disk import lacks_room
from zm.base.errors import StoreError, ZmError
from zm.base.files import locked, make_private_folder
from zm.base.paths import Paths
from zm.store.backups import DRAFTS, all_copies
from zm.store.local.database import fault_in
from zm.store.local.restoring.salvage import fold_log_into, salvage
from zm.store.local.store import Store

_Answer = TypeVar("_Answer")

_CHUNK_BYTES, _OVERLAP_BYTES = 1 << 20, 1 << 12
_TEXT = re.compile(r"[^\0-\x08\x0e-\x1f\ufffd]{8,}")


class Cleaning(NamedTuple):
    # Whether a sound copy is known to need nothing. The connection is read-only, and the format may be an old one.
    is_done: Callable[[sqlite3.Connection], bool]
    clean: Callable[[Store], bool]  # Returns whether it changed anything.
    is_in: Callable[[str], bool]  # Whether a piece of a damaged file's raw text holds what must go.
    deletes_unreadable: bool


@dataclass
class Cleaned:
    files: list[Path] = field(default_factory=list)  # Each has its name and date, and can be restored.
    rebuilt: list[Path] = field(default_factory=list)  # Those among them that were damaged, and lost the damaged part.
    unreadable: list[Path] = field(default_factory=list)  # They held what must go, and no row could be read.
    failures: list[str] = field(default_factory=list)


@contextmanager
def drafts_folder(paths: Paths) -> Iterator[Path]:
    """Yields an empty folder. Whoever makes, cleans or restores a copy holds it, so that they take turns."""
    folder = paths.backups / DRAFTS
    make_private_folder(paths.backups)
    with locked(paths.backups):
        # A crash may have left drafts, of this version or of 0.2.1.
        if folder.is_dir():
            shutil.rmtree(folder)
        for suffix in ("", "-journal", "-wal", "-shm", ".moving"):
            for draft in (folder, paths.store_file.with_suffix(".restoring")):
                Path(f"{draft}{suffix}").unlink(missing_ok=True)
        folder.mkdir(0o700)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def draft_of(file: Path, draft: Path) -> str | None:
    """Copies a store's file, with the last changes that its log holds. Returns what is wrong with it, if anything."""
    _copy(file, draft)
    if _log_of(file).exists():
        _copy(_log_of(file), _log_of(draft))
        fold_log_into(draft)
    return fault_in(draft) or ("its log cannot be read" if _log_of(draft).exists() else None)


def move(draft: Path, target: Path) -> None:
    """Puts a closed draft in the target's place, in one step that survives a power cut."""
    with draft.open("rb") as file:
        os.fsync(file.fileno())
    try:
        draft.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        # The backups' folder is a link to another disk.
        move(Path(shutil.copy2(draft, target.with_name(f"{target.name}.moving"))), target)


def clean_copies(paths: Paths, cleaning: Cleaning, *, dry_run: bool = False) -> Cleaned:
    """One copy that fails does not keep the others from being cleaned."""
    cleaned = Cleaned()
    with drafts_folder(paths) as folder:
        for index, file in enumerate(all_copies(paths)):
            (drafts := folder / str(index)).mkdir()
            try:
                _clean(file, drafts, cleaning, cleaned, dry_run)
            except (ZmError, OSError, sqlite3.Error) as error:
                cause = str(getattr(error, "strerror", error)).replace(str(drafts / "copy.db"), "there")
                cleaned.failures.append(f"{file} cannot be cleaned: {cause.rstrip('.')}.")
            shutil.rmtree(drafts)
    return cleaned


def has_memory(file: Path, memory_id: str) -> bool:
    return _ask(file, lambda copy: any(copy.execute("SELECT 1 FROM memories WHERE id = ?", [memory_id]))) is True


def texts_in_copies(paths: Paths, field: str, value: str) -> dict[str, str]:
    """Returns by id the texts of the memories with this id, session or project, in whichever copies have them."""
    query, found = f"SELECT id, content FROM memories WHERE {field} = ?", dict[str, str]()
    for file in all_copies(paths):
        found |= _ask(file, lambda copy: dict(copy.execute(query, [value]))) or {}
    return found


def _ask(file: Path, question: Callable[[sqlite3.Connection], _Answer]) -> _Answer | None:
    """Reads a copy without changing it or leaving files beside it. Returns None if it cannot be read."""
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as connection:
            return question(connection)
    except (sqlite3.Error, UnicodeError):
        return None


def _clean(file: Path, drafts: Path, cleaning: Cleaning, cleaned: Cleaned, dry_run: bool) -> None:
    parts = [each for each in (file, _log_of(file)) if each.exists()]
    if parts == [file] and _ask(file, cleaning.is_done):
        return
    if lacks_room(drafts, 3 * sum(each.stat().st_size for each in parts)):
        raise StoreError("its disk is too full. Free some space")
    status, draft = file.stat(), drafts / "copy.db"
    is_damaged = draft_of(file, draft) is not None
    if is_damaged:
        # An expert might get more out of it than we can, so it stays as it is unless it holds what must go.
        if not any(cleaning.is_in(text) for each in parts for text in _raw_texts(each)):
            return
        damaged, draft = draft, drafts / "rebuilt.db"
        if salvage(damaged, draft) is None:
            for each in parts if cleaning.deletes_unreadable and not dry_run else ():
                each.unlink()
            cleaned.unreadable.append(file)
            return
    with closing(Store(draft)) as copy:
        if not (cleaning.clean(copy) or is_damaged):
            return
    if not dry_run:
        os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))
        _replace(Path(os.path.realpath(file)), draft)
    cleaned.files.append(file)
    if is_damaged:
        cleaned.rebuilt.append(file)


def _replace(file: Path, draft: Path) -> None:
    # The old log would ruin the new file. It is folded in first, so that a crash in between loses nothing.
    if _log_of(file).exists():
        fold_log_into(file)
    for suffix in ("-wal", "-shm"):
        Path(f"{file}{suffix}").unlink(missing_ok=True)
    move(draft, file)


def _raw_texts(file: Path) -> Iterator[str]:
    with file.open("rb") as opened:
        for start in range(0, file.stat().st_size, _CHUNK_BYTES):
            chunk = os.pread(opened.fileno(), _CHUNK_BYTES + _OVERLAP_BYTES, start)
            yield "\n".join(_TEXT.findall(chunk.decode(errors="replace")))


def _log_of(file: Path) -> Path:
    return Path(f"{file}-wal")


def _copy(source: Path, target: Path) -> None:
    target.touch(0o600)
    with source.open("rb") as old, target.open("wb") as new:
        shutil.copyfileobj(old, new)
