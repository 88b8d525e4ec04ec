"""The files by which a folder opts out or in."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from itertools import filterfalse
from pathlib import Path

from zm.base.files import Signature, signature, start_of
from zm.consent.reach import folders_and_above
from zm.projects.git import git_output
from zm.projects.places import Place, locate
from zm.projects.registry import ProjectRegistry
from zm_shims.offline import IGNORE_MARKER, ignore_marker_in

ALLOW_MARKER = ".zero-memory-allow"
# What `zm init --storage rules-only` writes into the ignore marker.
RULES_ONLY = "rules-only: zero-memory stores nothing about this project. `zm init --storage global` ends that.\n"
# A folder's time is coarse, so a listing of one that has only just changed may miss a further change.
_SETTLED_AFTER_NANOSECONDS = 50_000_000

# By a folder's path inside its checkout, the clones in which no marker covers it.
_unmarked_clones = ContextVar[dict[str, set[str]]]("unmarked_clones")


def ignore_marker_of(folder: str) -> str | None:
    """The path of the marker that this very folder holds."""
    exact = os.path.join(folder, IGNORE_MARKER)
    try:
        os.lstat(exact)
    except (FileNotFoundError, NotADirectoryError):
        version = signature(folder)
        if version is None:
            return None
        is_settled = abs(time.time_ns() - version.changed_ns) > _SETTLED_AFTER_NANOSECONDS
        return _marker_as_listed(folder, version) if is_settled else ignore_marker_in(folder)
    except OSError:
        return exact if os.path.isdir(folder) else None  # A folder that cannot be looked into may hold one.
    return exact


def ignore_markers(place: Place) -> list[str]:
    """Returns the markers in this clone and above it that cover the place, the nearest first."""
    return list(filter(None, map(ignore_marker_of, folders_and_above(place))))


def project_ignore_markers(place: Place, projects: ProjectRegistry, found_checkouts: Iterable[str]) -> list[str]:
    """Returns the markers of this clone, or else those of one of the project's other clones."""
    if markers := ignore_markers(place):
        return markers
    unmarked = set(folders_and_above(place))
    passed = _unmarked_clones.get({}).setdefault(place.folder.removeprefix(place.root), set())
    roots = dict.fromkeys([*projects.roots(projects.find(place)), *found_checkouts])
    for root in filter(os.path.isdir, filterfalse(passed.__contains__, roots)):
        folders = [folder for folder in folders_and_above(place, [root]) if folder not in unmarked]
        markers = list(filter(None, map(refusing_marker_of, folders)))
        if not markers:
            unmarked.update(folders)
            passed.add(root)
        elif is_checkout_of(root, place, projects):
            return markers
    return []


@contextmanager
def remembering_clones() -> Iterator[Callable[[], None]]:
    """This thread looks at each other clone once, until it calls the function that is yielded.

    Otherwise a backfill would look at all of a project's clones for the transcripts of each.
    """
    token = _unmarked_clones.set({})
    try:
        yield _unmarked_clones.get().clear
    finally:
        _unmarked_clones.reset(token)


def refusing_marker_of(folder: str) -> str | None:
    """The marker of `zm init --storage rules-only` is one clone's choice of storage, and refuses no other clone."""
    marker = ignore_marker_of(folder)
    return marker if marker and not is_rules_only(marker) else None


def is_rules_only(marker: str | Path) -> bool:
    return start_of(Path(marker)).startswith(RULES_ONLY.partition(" ")[0])


def allow_markers(place: Place) -> dict[str, os.stat_result]:
    """Returns the allow markers that the user has put here. One that came with a repository does not count."""
    paths = (os.path.join(folder, ALLOW_MARKER) for folder in folders_and_above(place))
    return {path: os.lstat(path) for path in paths if (version := signature(path)) and _tracked_as(path, version) == ""}


def unchecked_allow_markers(place: Place) -> list[str]:
    """Returns those that do not count only because git will not say whether they came with the repository."""
    paths = (os.path.join(folder, ALLOW_MARKER) for folder in folders_and_above(place))
    return [path for path in paths if (version := signature(path)) and _tracked_as(path, version) is None]


def is_checkout_of(root: str, place: Place, projects: ProjectRegistry) -> bool:
    """Whether this place's project still stands at that root, which may be gone or hold another repository by now."""
    if not os.path.isdir(root):
        return False
    there = locate(root)
    return projects.find(there).id == projects.find(place).id or place.remote in (root, there.remote or root)


@lru_cache(maxsize=1024)
def _marker_as_listed(folder: str, _version: Signature) -> str | None:
    return ignore_marker_in(folder)


def _tracked_as(marker: str, version: Signature) -> str | None:
    """Returns nothing for a marker that git does not track, and None if git cannot say."""
    git_dir = locate(os.path.dirname(marker)).common_git_dir
    settings = signature(os.path.expanduser("~/.gitconfig"))  # They say whether git trusts another user's repository.
    return _git_lists(marker, version, signature(f"{git_dir}/index"), settings) if git_dir else ""


@lru_cache(maxsize=256)
def _git_lists(marker: str, *_versions: Signature | None) -> str | None:
    # The name's case is lost on macOS.
    return git_output(os.path.dirname(marker), "ls-files", "--", f":(icase){ALLOW_MARKER}", seconds=5)
