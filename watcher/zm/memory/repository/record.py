"""Which checkout holds which memory files, and which texts were erased.

The record holds ids, folders and digests, and no memory's text. It lies outside the store, so that an erased text
stays out of a restored or a new store too.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from zm.base import clock
from zm.base.errors import StoreError
from zm.base.files import write_atomically
from zm.memory.drafts import digest_of
from zm.memory.repository.set_aside import SetAsideFiles
from zm.projects.marks import marks_of
from zm.projects.places import Place

RECORD_NAME = "memory-files.json"


class _Holding(NamedTuple):
    mark: str  # Tells the checkout from a later one at the same path.
    ids: frozenset[str]


class Stranded(NamedTuple):
    """A memory whose only file was in a checkout that is gone."""

    root: str  # Empty if the file was never written.
    since: float
    is_checked: bool = False  # Git has been asked, and has no commit with its text.


class Unshared(NamedTuple):
    """Ties a memory that has become private to the files that other checkouts may still have of it."""

    project_id: str
    wording_ids: list[str]


class FileRecord:
    """Changes stay in RAM until `save`. Callers take turns at changing it."""

    def __init__(self, data_folder: Path) -> None:
        self._file = data_folder / RECORD_NAME
        self._holdings: dict[str, _Holding] = {}
        self._erased: set[str] = set()
        self.stranded: dict[str, Stranded] = {}
        self.unshared: dict[str, Unshared] = {}  # By memory id, as is `stranded`.
        # The branch on which each of the user's own memories was shared, until its file has reached the trunk.
        self.shared_on: dict[str, str] = {}
        self.set_aside = SetAsideFiles(data_folder)
        self.version = self._saved_version = 0
        # Without the record, each checkout is recorded anew when it is next read.
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            saved = orjson.loads(self._file.read_bytes())
            self._erased = set(saved["erased"])
            self._holdings = {root: _Holding(mark, frozenset(ids)) for root, (mark, ids) in saved["holdings"].items()}
            self.stranded = {memory_id: Stranded(*each) for memory_id, each in saved["stranded"].items()}
            self.unshared = {memory_id: Unshared(*each) for memory_id, each in saved["unshared"].items()}
            self.shared_on = dict(saved["shared_on"])

    def save(self) -> None:
        if self.version == self._saved_version:
            return
        content = {
            "holdings": {root: [mark, sorted(ids)] for root, (mark, ids) in self._holdings.items()},
            "stranded": {memory_id: list(each) for memory_id, each in self.stranded.items()},
            "shared_on": self.shared_on,
            "erased": sorted(self._erased),
            "unshared": {memory_id: list(each) for memory_id, each in self.unshared.items()},
        }
        try:
            write_atomically(self._file, orjson.dumps(content))
        except OSError as error:
            raise StoreError(f"{self._file} cannot be written: {error.strerror}.") from None
        self._saved_version = self.version

    def held_in(self, root: str) -> frozenset[str]:
        holding = self._holdings.get(root)
        return holding.ids if holding else frozenset()

    def holders_of(self, memory_id: str) -> list[str]:
        return [root for root, holding in self._holdings.items() if memory_id in holding.ids]

    def hold(self, root: str, memory_ids: Iterable[str]) -> None:
        """Records that these are all the memories whose files the checkout has."""
        self.notice_departures([root])
        ids = frozenset(memory_ids)
        if ids == self.held_in(root):
            return
        self._holdings[root] = _Holding(_mark_of(root), ids)
        if not ids:
            del self._holdings[root]
        self.settle(ids)
        self.version += 1

    def has_departed(self, root: str) -> bool:
        holding = self._holdings.get(root)
        return holding is not None and (not os.path.lexists(f"{root}/.git") or holding.mark != _mark_of(root))

    def notice_departures(self, roots: Iterable[str]) -> None:
        """Strands what was held only by those of the checkouts that are gone."""
        for root in filter(self.has_departed, roots):
            for memory_id in self._holdings.pop(root).ids:
                if not self.holders_of(memory_id):
                    self.stranded[memory_id] = Stranded(root, clock.now())
            self.version += 1

    def note_unwritten(self, memory_id: str) -> None:
        self.stranded[memory_id] = Stranded("", clock.now(), is_checked=True)
        self.version += 1

    def confirm_stranded(self, memory_id: str) -> None:
        if stranded := self.stranded.get(memory_id):
            self.stranded[memory_id] = stranded._replace(is_checked=True)
            self.version += 1

    def settle(self, memory_ids: Iterable[str]) -> None:
        """Records that these memories are no longer stranded."""
        for memory_id in memory_ids:
            if self.stranded.pop(memory_id, None):
                self.version += 1

    def note_shared_on(self, memory_id: str, branch: str | None) -> None:
        if self.shared_on.get(memory_id) != branch:
            self.shared_on = {key: each for key, each in (self.shared_on | {memory_id: branch or ""}).items() if each}
            self.version += 1

    def note_unshared(self, memory_id: str, project_id: str, wording_ids: Iterable[str]) -> None:
        self.unshared[memory_id] = Unshared(project_id, sorted(set(wording_ids)))
        self.version += 1

    def is_erased(self, project_id: str, text: str) -> bool:
        return bool(self._erased) and _erasure_key(project_id, text) in self._erased

    def note_erased(self, project_id: str, text: str) -> None:
        self._erased.add(_erasure_key(project_id, text))
        self.version += 1

    def allow_again(self, project_id: str, text: str) -> None:
        if self.is_erased(project_id, text):
            self._erased.remove(_erasure_key(project_id, text))
            self.version += 1


def _erasure_key(project_id: str, text: str) -> str:
    return digest_of(f"{project_id} {text.casefold()}")


def _mark_of(root: str) -> str:
    """Returns the folder's birth or, on a file system that keeps none, the making of its repository."""
    return next(iter(marks_of(Place(root, root, root, root, f"{root}/.git"))), "")
