"""Applies today's redaction to every file that zero-memory has written."""

import logging
import sqlite3
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from zm.base.errors import StoreError
from zm.base.ids import derived_id
from zm.base.paths import Paths
from zm.base.priority import Foreground
from zm.base.redaction import REDACTED, RULES_VERSION, redact
from zm.capture.mirror import mirror_folder
from zm.capture.parsing import records_of
from zm.memory.drafts import digest_of
from zm.store.copies import Cleaned, Cleaning, clean_copies
from zm.store.local.store import Store
from zm.store.records import COPIES_SCRUBBED, SCRUBBED, Memory, Rewriting, Wording
from zm.upkeep.secret_search import holds_secret
from zm_shims.offline import CACHE_FOLDER

log = logging.getLogger(__name__)

_BEGUN = -1  # It stands in the place of a version, from the first change until the file is wiped.


class Scrubbed(NamedTuple):
    rows: Counter[str]  # Of the store, by table.
    files: list[Path]  # Mirror files and cached briefings.
    copies: Cleaned


@dataclass
class Scrubber:
    _paths: Paths
    _store: Store
    _foreground: Foreground
    _empty_mirrors: Callable[[], None]
    _renew_briefings: Callable[[], None]  # Those in the cache and in clients' files.

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._redaction = Rewriting(redact, REDACTED, self._foreground.give_way, _wording)

    def is_due(self) -> bool:
        """Returns whether the rules have improved since the last scrub, or an older backup was restored."""
        return not all(self._has_todays_rules(note) for note in (SCRUBBED, COPIES_SCRUBBED))

    def note_scrubbed(self) -> None:
        for note in (SCRUBBED, COPIES_SCRUBBED):
            self._store.journal.set_note(note, RULES_VERSION)

    def scrub_if_due(self) -> None:
        with self._lock:
            copies = self._scrub(again=False).copies if self.is_due() else Cleaned()
        for line in notes_on_damaged_copies(copies):
            log.error("A copy of the store held a secret. %s", line)  # `zm status` shows it.

    def scrub(self) -> Scrubbed:
        with self._lock:
            return self._scrub(again=True)

    def preview(self) -> Scrubbed:
        def secrets_in(store: Store) -> Counter[str]:
            return store.rewriter.rewrite(self._redaction, dry_run=True)

        cleaning = Cleaning(lambda _: False, lambda copy: bool(secrets_in(copy)), _is_in, deletes_unreadable=False)
        copies = clean_copies(self._paths, cleaning, dry_run=True)
        return Scrubbed(secrets_in(self._store), self._files_with_secrets(), copies)

    def _has_todays_rules(self, note: str) -> bool:
        return (self._store.journal.note(note) or 0) >= RULES_VERSION

    def _scrub(self, *, again: bool) -> Scrubbed:
        """With `again`, it also looks at what counts as scrubbed already."""
        self._store.verify()
        self._store.journal.set_note(COPIES_SCRUBBED, 0)  # So that a crash from here on is made good later.
        files = self._files_with_secrets()
        rows = self._scrub_store(self._store) if again or not self._has_todays_rules(SCRUBBED) else Counter()
        if rows or files:
            self._renew_briefings()
        if any(file.suffix == ".jsonl" for file in files):
            self._empty_mirrors()

        def is_done(copy: sqlite3.Connection) -> bool:
            query = "SELECT 1 FROM notes WHERE key = ? AND value >= ?"
            return not again and any(copy.execute(query, (SCRUBBED, RULES_VERSION)))

        cleaning = Cleaning(is_done, lambda copy: bool(self._scrub_store(copy)), _is_in, deletes_unreadable=False)
        copies = clean_copies(self._paths, cleaning)
        if copies.failures:
            raise StoreError(
                f"The store is scrubbed, and its copies will be once this is fixed: {' '.join(copies.failures)}"
            )
        self.note_scrubbed()
        return Scrubbed(rows, files, copies)

    def _scrub_store(self, store: Store) -> Counter[str]:
        """Returns how many rows changed, by table. If it is cut short, the store counts as not scrubbed."""
        was_cut_short = store.journal.note(SCRUBBED) == _BEGUN
        store.journal.set_note(SCRUBBED, _BEGUN)
        changed = store.rewriter.rewrite(self._redaction)
        if changed or was_cut_short:
            store.erasing.wipe()
        store.journal.set_note(SCRUBBED, RULES_VERSION)
        return changed

    def _files_with_secrets(self) -> list[Path]:
        state, found = self._paths.state, []
        for file in (*state.glob(f"{mirror_folder(Path(), '*')}/*.jsonl"), *state.glob(f"{CACHE_FOLDER}/*")):
            with suppress(FileNotFoundError):
                if any(holds_secret(record, self._foreground.give_way) for _, record in records_of(str(file))):
                    found.append(file)
        return found


def notes_on_damaged_copies(copies: Cleaned) -> list[str]:
    """A guess at a secret in raw bytes is too weak a reason to delete a file."""
    return [
        *(f"{file} is damaged, so only the rows that can be read are kept." for file in copies.rebuilt),
        *(f"{file} is too damaged to be scrubbed or restored. Delete it." for file in copies.unreadable),
    ]


def _is_in(raw_text: str) -> bool:
    return redact(raw_text) != raw_text


def _wording(memory: Memory) -> Wording:
    # The id is derived, so that every copy of the store and each of the user's machines arrives at the same one.
    new_id = derived_id("mem", f"{memory.id} {memory.content} {memory.cues}")
    return Wording(digest_of(memory.content), digest_of(memory.content.casefold()), new_id)
