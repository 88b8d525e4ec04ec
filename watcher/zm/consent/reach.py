"""How far consent and refusals reach: from one folder to the same folder in every clone and worktree of its project."""

import os
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache

from zm.base import path_patterns
from zm.base.files import is_within, real_path, upwards
from zm.projects.places import Place, locate
from zm.projects.remotes import is_remote_named_by

_DEEPEST_SEARCH = 4
_MOST_FOLDERS_SEARCHED = 1000
# A search is repeated only after this many times its own duration, so that a large tree costs little.
_REST_PER_SEARCH = 200


def folders_and_above(place: Place, other_checkouts: Iterable[str] = ()) -> list[str]:
    """The folder, its counterparts in the main checkout and in the others, and all above them, the nearest first."""
    inside = place.folder.removeprefix(place.root) if is_within(place.folder, place.root) else ""
    folders: dict[str, None] = {}
    for start in (place.folder, place.named_as, *(root + inside for root in (place.main_root, *other_checkouts))):
        for folder in upwards(start):
            if folder in folders:
                break
            folders[folder] = None
    return list(folders)


class Reach:
    """Says which entries of ingest.json speak for one folder.

    `own` are the paths that stand for its project, other clones' and former ones included. `taken_over` are those where
    the project stands or stood, but where consent was given for another. `found` are further checkouts, in which
    zero-memory has never run.
    """

    def __init__(
        self, place: Place, own: Sequence[str] = (), taken_over: Sequence[str] = (), found: Sequence[str] = ()
    ) -> None:
        self.place, self.own, self.taken_over, self.found = place, own, taken_over, found
        self._own = frozenset(own)
        # Each version of the file repeats the entries of the one before, and the ledger holds every version.
        self.is_allowed_by = cache(self._is_allowed_by)
        self.is_denied_by = cache(self._is_denied_by)
        self.is_switched_off_by = cache(self._is_switched_off_by)

    @cached_property
    def folders(self) -> list[str]:
        """A refusal of any of these folders covers the place."""
        return folders_and_above(self.place, [*self.own, *self.found])

    def is_named_by(self, entry: str) -> bool:
        """Whether the entry is the plain path of one of the project's checkouts."""
        return not self._own.isdisjoint(_spellings(entry))

    def _is_allowed_by(self, glob: str) -> bool:
        """A plain path speaks for its whole project, other clones included."""
        place = self.place
        if not _spellings(glob).isdisjoint(self.taken_over):
            return False
        return self.is_named_by(glob) or _matches(glob, {place.folder, place.named_as, place.root, place.main_root})

    def _is_denied_by(self, entry: str) -> bool:
        return path_patterns.covers(entry, self.folders) or is_remote_named_by(entry, self.place.remote)

    def _is_switched_off_by(self, entry: str) -> bool:
        # A session can step down from the folder where it began into one that is a project of its own.
        folder, root = self.place.folder, self.place.root
        return self.is_named_by(entry) or any(
            is_within(folder, each) and is_within(each, root) for each in _spellings(entry)
        )


def _matches(glob: str, paths: Iterable[str]) -> bool:
    """`*` is the only wildcard, except in the path of a folder that really has one in its name."""
    names = [name for path in paths for name in (path, path.rpartition("/")[2])]
    if "*" not in glob or (os.path.isabs(glob) and os.path.isdir(glob)):
        return not _spellings(glob).isdisjoint(names)
    patterns = [spelling.replace("[", "[[]").replace("?", "[?]") for spelling in _spellings(glob)]
    return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)


@lru_cache(maxsize=4096)
def _spellings(glob: str) -> frozenset[str]:
    """Returns the entry as it is written and with symbolic links resolved, since clients report either."""
    written = glob.rstrip("/") or glob
    return frozenset([written, real_path(written)] if os.path.isabs(written) else [written])


class CheckoutFinder:
    """Finds the checkouts inside refused folders, which are mostly unknown since nothing is recorded there."""

    def __init__(self) -> None:
        self._searches: dict[str, tuple[float, list[Place]]] = {}

    def of_same_repository(self, place: Place, refused_folders: Iterable[str], *, is_urgent: bool = False) -> list[str]:
        """An urgent caller makes do with the last search of each folder, however old that is."""
        if place.common_git_dir is None:
            return []
        names = _names_of(place)
        inside = (each for folder in refused_folders for each in self.inside(folder, is_urgent=is_urgent))
        found = [each.root for each in inside if names & _names_of(each)]
        if place.remote and os.path.isabs(place.remote):  # It is a clone of a checkout on this machine.
            found.append(place.remote)
        return list(filter(os.path.isdir, found))

    def inside(self, folder: str, *, is_urgent: bool = False) -> list[Place]:
        valid_until, places = self._searches.get(folder, (0.0, []))
        if (began := time.monotonic()) >= valid_until and not (is_urgent and valid_until):
            cpu_before, places = time.thread_time(), _search(folder)
            self._searches[folder] = began + _REST_PER_SEARCH * (time.thread_time() - cpu_before), places
        return places


def _names_of(place: Place) -> set[str]:
    """Clones share a remote, worktrees share the main checkout, and a local clone's remote is its origin's folder."""
    return {place.main_root, place.remote or place.main_root}


def _search(top: str) -> list[Place]:
    if not os.path.isdir(top):
        return []
    if (around := locate(top)).common_git_dir:
        return [around]
    places, waiting = [], deque([(top, 0)])
    for _ in range(_MOST_FOLDERS_SEARCHED):
        if not waiting:
            break
        folder, depth = waiting.popleft()
        if os.path.lexists(f"{folder}/.git"):
            places.append(locate(folder))
        elif depth < _DEEPEST_SEARCH:
            with suppress(OSError), os.scandir(folder) as children:
                waiting += [(each.path, depth + 1) for each in children if each.is_dir(follow_symlinks=False)]
    return places
