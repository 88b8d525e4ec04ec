"""Puts a backup in the store's place. It runs in the command's own process, since no daemon may run meanwhile."""

import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from zm.base.disk import obstacle_to_writing
from zm.base.errors import InvalidInput, NotFound, StoreError
from zm.base.paths import Paths
from zm.memory.erasing import bring_up_to_date, repeat_missed
from zm.store import erasure_record
from zm.store.backups import list_backups, set_aside_file
from zm.store.copies import draft_of, drafts_folder, has_memory, move
from zm.store.local.restoring.merging import Merged, merge
from zm.store.local.restoring.salvage import Damage, fold_log_into, salvage
from zm.store.local.store import Store
from zm_shims.offline import CACHE_FOLDER

_PRESENT = "present.db"  # The draft of the present store, which is used as it is unless it is damaged.
_CONVERSATIONS = "captured conversations, which are read again where their transcripts remain"
_SYNC = "what is owed to the team server"
_CONSENT = "the record of consent, so `zm backfill` may be needed for later conversations"
# In words, for the tables that a person would miss. Any other is listed under its own name.
_CONTENTS = {
    "memories": "memories",
    "rules": "rules",
    "links": "links",
    **dict.fromkeys(["projects", "checkouts"], "the list of projects and their folders"),
    **dict.fromkeys(["turns", "facts", "work"], _CONVERSATIONS),
    **dict.fromkeys(["sessions", "deliveries", "usage"], "the record of sessions and their briefings"),
    **dict.fromkeys(["consent_spans", "consent_claims", "ignore_spans", "pauses", "sessions_off"], _CONSENT),
    **dict.fromkeys(["account", "outbox", "replicated", "turns_to_withdraw"], _SYNC),
}
_MADE_AGAIN = ("migrations", "sqlite_sequence", "cursors", "turn_vectors", "turns_to_embed")


class Restored(NamedTuple):
    backup: Path
    made_at: float
    set_aside: list[Path]
    merged: Merged
    not_carried_over: list[str]  # Each names something whose later changes could not be read, or not all of them.


def restore(
    paths: Paths, named: Path | None, alone: AbstractContextManager[object], *, exact: bool, note: Callable[[str], None]
) -> Restored:
    """Restores the named backup, or else the newest sound one. `note` is told of those that are passed over.

    `alone` keeps every other process off the store. It is entered only once a sound backup has been found.
    """
    with drafts_folder(paths) as drafts, _in_plain_words(drafts):
        backup, draft = _first_sound(paths, named, drafts, note)
        made_at = backup.stat().st_mtime
        with alone:
            present, damage = _readable_part(paths.store_file, drafts)
            if present:
                with closing(Store(present)) as store:
                    erasure_record.add(paths.erasures_file, store.erasing.unfinished())
                    if "erased" not in damage.tables:  # Otherwise it cannot say which it has done.
                        repeat_missed(store, erasure_record.read(paths.erasures_file))
            with closing(Store(draft)) as store:
                bring_up_to_date(store, erasure_record.read(paths.erasures_file))
            merged = merge(present, draft, damage.tables, exact=exact) if present else Merged()
            lost = _losses(damage, present) if present else ["everything, since the present store cannot be read"]
            set_aside = _swap_in(paths, present or draft, is_sound=present == drafts / _PRESENT)
            shutil.rmtree(paths.state / CACHE_FOLDER, ignore_errors=True)
    return Restored(backup, made_at, set_aside, merged, lost if set_aside else [])


@contextmanager
def _in_plain_words(drafts: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        cause = obstacle_to_writing(drafts) or f"{error}. Check the disk, or move the store away"
        raise StoreError(f"Nothing was restored, and the store is as it was: {cause}, and try again.") from error


def _first_sound(paths: Paths, named: Path | None, drafts: Path, note: Callable[[str], None]) -> tuple[Path, Path]:
    if named:
        file = named if named.exists() or not (paths.backups / named).exists() else paths.backups / named
        if not file.exists():
            raise NotFound(f"{file} does not exist. `zm backup list` shows the backups.")
        return file, _checked_draft(file, drafts / "backup.db")
    for index, each in enumerate(list_backups(paths)):
        try:
            return each.file, _checked_draft(each.file, drafts / f"backup-{index}.db")
        except InvalidInput as error:
            note(str(error))
    raise NotFound(f"{paths.backups} holds no sound backup. If you have one elsewhere, name its file.")


def _checked_draft(backup: Path, draft: Path) -> Path:
    if fault := draft_of(backup, draft):
        draft.unlink()
        raise InvalidInput(f"{backup} is not a sound backup ({fault}).")
    try:
        Store(draft).close()
    except StoreError as error:  # Such as one that a newer version made.
        raise InvalidInput(str(error).replace(str(draft), str(backup))) from None
    return draft


def _readable_part(store: Path, drafts: Path) -> tuple[Path | None, Damage]:
    """Returns a sound store in today's format, or None if there is no store or nothing of it can be read."""
    if not store.is_file():
        return None, Damage()
    draft, rebuilt = drafts / _PRESENT, drafts / "rebuilt.db"
    if draft_of(store, draft) is None:
        try:
            Store(draft).close()
        except StoreError:  # A newer version wrote it. The columns that this one knows can still be read.
            pass
        else:
            return draft, Damage()
    damage = salvage(draft, rebuilt)
    return (None, Damage()) if damage is None else (rebuilt, damage)


def _losses(damage: Damage, result: Path) -> list[str]:
    contents = sorted({_CONTENTS.get(table, f"the table {table}") for table in damage.tables.difference(_MADE_AGAIN)})
    ids = [each for each in damage.memory_ids if not has_memory(result, each)]
    return [*(f"some later changes to {each}" for each in contents), *(f"the memory {each}" for each in sorted(ids))]


def _swap_in(paths: Paths, draft: Path, *, is_sound: bool) -> list[Path]:
    """Returns the files of the store that was there."""
    store, aside = paths.store_file, set_aside_file(paths, time.time())
    # Beside the store first, so that the time without one is that of two renames.
    move(draft, ready := store.with_suffix(".restoring"))
    Path(f"{store}-shm").unlink(missing_ok=True)
    for suffix in ("-wal", ""):
        if os.path.exists(f"{store}{suffix}"):
            os.rename(f"{store}{suffix}", f"{aside}{suffix}")
    ready.rename(store)
    if is_sound and aside.exists():  # It is then one file, which can be copied. A damaged one stays exactly as it was.
        fold_log_into(aside)
    return sorted(paths.data.glob(f"{aside.name}*"))
