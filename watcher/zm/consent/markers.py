"""The files by which a folder opts out or in."""

import os
import time
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from zm.base.files import Signature, signature, start_of
from zm.consent.reach import CheckoutFinder, Reach
from zm.projects.git import git_output
from zm.projects.places import Place, locate
from zm.projects.registry import ProjectRegistry
from zm_shims.offline import IGNORE_MARKER, ignore_marker_in

ALLOW_MARKER = ".zero-memory-allow"
# What `zm init --storage rules-only` writes into the ignore marker.
RULES_ONLY = "rules-only: zero-memory stores nothing about this project. `zm init --storage global` ends that.\n"
# A folder's time is coarse, so a listing of one that has only just changed may miss a further change.
_SETTLED_AFTER_NANOSECONDS = 50_000_000


def covering_folders(place: Place) -> list[str]:
    """Where a marker counts in this clone: here and above, and likewise in the main checkout of a worktree."""
    return Reach(place).folders_and_above()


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
    """Those of this clone that cover the place, the nearest first."""
    return list(filter(None, map(ignore_marker_of, covering_folders(place))))


def project_ignore_markers(
    place: Place, projects: ProjectRegistry, finder: CheckoutFinder, marked_folders: Iterable[str]
) -> list[str]:
    """Those of this clone, or else those of the project's other clones. `marked_folders` have held a marker before."""
    if markers := ignore_markers(place):
        return markers
    project, here = projects.find(place), set(covering_folders(place))
    for root in dict.fromkeys([*projects.roots(project), *finder.of_same_repository(place, marked_folders)]):
        folders = [folder for folder in Reach(place).folders_and_above([root]) if folder not in here]
        # The marker of `zm init --storage rules-only` is one clone's choice of storage, and not a refusal.
        markers = [each for each in map(ignore_marker_of, folders) if each and not is_rules_only(each)]
        if markers and _is_checkout_of(root, project.id, place, projects):
            return markers
        if not markers:
            here.update(folders)
    return []


def is_rules_only(marker: str | Path) -> bool:
    return start_of(Path(marker)).startswith(RULES_ONLY.partition(" ")[0])


def allow_markers(place: Place) -> list[os.stat_result]:
    """Those that the user has put here. One that came with a repository does not count."""
    paths = (os.path.join(folder, ALLOW_MARKER) for folder in covering_folders(place))
    return [os.lstat(path) for path in paths if (version := signature(path)) and not _is_tracked(path, version)]


def _is_checkout_of(root: str, project_id: str, place: Place, projects: ProjectRegistry) -> bool:
    """It may be gone, or another repository may have taken its place."""
    there = locate(root)
    is_same = projects.find(there).id == project_id or place.remote in (root, there.remote or root)
    return os.path.isdir(root) and is_same


@lru_cache(maxsize=1024)
def _marker_as_listed(folder: str, _version: Signature) -> str | None:
    return ignore_marker_in(folder)


def _is_tracked(marker: str, version: Signature) -> bool:
    git_dir = locate(os.path.dirname(marker)).common_git_dir
    return git_dir is not None and _git_lists(marker, version, signature(f"{git_dir}/index"))


@lru_cache(maxsize=256)
def _git_lists(marker: str, *_versions: Signature | None) -> bool:
    """True too when git cannot say."""
    # The name's case is lost on macOS.
    return git_output(os.path.dirname(marker), "ls-files", "--", f":(icase){ALLOW_MARKER}", seconds=5) != ""
