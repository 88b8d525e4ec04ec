"""How far consent and refusals reach: from one folder to the same folder in every clone and worktree of its project."""

import os
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from zm.base.files import is_within, upwards
from zm.projects.places import Place, locate

_DEEPEST_SEARCH = 4
_MOST_FOLDERS_SEARCHED = 1000
# A search is repeated only after this many times its own duration, so that a large tree costs little.
_REST_PER_SEARCH = 200


@dataclass(frozen=True)
class Reach:
    place: Place
    own: Sequence[str] = ()  # The paths that stand for its project, other clones' and former ones included.
    taken_over: Sequence[str] = ()  # Where it stands or stood, but consent was given for another project.
    found: Sequence[str] = ()  # Further checkouts, in which zero-memory has never run.

    def folders_and_above(self, checkouts: Iterable[str] | None = None) -> list[str]:
        """The folder, its counterpart in each checkout, and every folder above them, the nearest first."""
        place = self.place
        inside = place.folder.removeprefix(place.root) if is_within(place.folder, place.root) else ""
        roots = [place.main_root, *([*self.own, *self.found] if checkouts is None else checkouts)]
        starts = [place.folder, place.named_as, *(root + inside for root in roots)]
        return list(dict.fromkeys(above for start in dict.fromkeys(starts) for above in upwards(start)))


class CheckoutFinder:
    """Finds the checkouts inside refused folders, which are mostly unknown since nothing is recorded there."""

    def __init__(self) -> None:
        self._searches: dict[str, tuple[float, list[Place]]] = {}

    def of_same_repository(self, place: Place, refused_folders: Iterable[str]) -> list[str]:
        if place.common_git_dir is None:
            return []
        names = _names_of(place)
        found = [each.root for folder in refused_folders for each in self._inside(folder) if names & _names_of(each)]
        if place.remote and os.path.isabs(place.remote):  # It is a clone of a checkout on this machine.
            found.append(place.remote)
        return list(filter(os.path.isdir, found))

    def _inside(self, folder: str) -> list[Place]:
        valid_until, places = self._searches.get(folder, (0.0, []))
        if (began := time.monotonic()) >= valid_until:
            cpu_before, places = time.thread_time(), _search(folder)
            self._searches[folder] = began + _REST_PER_SEARCH * (time.thread_time() - cpu_before), places
        return places


def _names_of(place: Place) -> set[str]:
    """Clones share a remote, worktrees share the main checkout, and a local clone's remote is its origin's folder."""
    return {place.main_root, place.remote or place.main_root}


def _search(top: str) -> list[Place]:
    if (around := locate(top)).common_git_dir:
        return [around] if os.path.isdir(top) else []
    places, waiting = [], deque([(top, 0)])
    for _ in range(_MOST_FOLDERS_SEARCHED):
        if not waiting:
            break
        folder, depth = waiting.popleft()
        if os.path.lexists(os.path.join(folder, ".git")):
            places.append(locate(folder))
        elif depth < _DEEPEST_SEARCH:
            with suppress(OSError), os.scandir(folder) as children:
                waiting += [(each.path, depth + 1) for each in children if each.is_dir(follow_symlinks=False)]
    return places
