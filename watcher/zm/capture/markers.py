"""The files by which a folder opts out or in."""

import os
from functools import lru_cache

from zm.base.files import Signature, signature, upwards
from zm.memory.git import git_output
from zm.memory.places import Place, locate
from zm_shims.offline import IGNORE_MARKER

ALLOW_MARKER = ".zero-memory-allow"


def covering_folders(place: Place) -> list[str]:
    """Where a marker counts: here and above, and likewise for the main checkout of a worktree."""
    starts = (place.folder, place.named_as, place.main_root)
    return list(dict.fromkeys(above for start in starts for above in upwards(start)))


def ignored_since(folder: str) -> float | None:
    try:
        return os.lstat(os.path.join(folder, IGNORE_MARKER)).st_ctime
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return 0.0 if os.path.isdir(folder) else None  # A folder that cannot be looked into may hold one.


def ignore_markers(place: Place) -> dict[str, float]:
    """Those that cover it, the nearest first, each with the time when it was put there."""
    times = {folder: ignored_since(folder) for folder in covering_folders(place)}
    return {os.path.join(folder, IGNORE_MARKER): since for folder, since in times.items() if since is not None}


def allowed_since(place: Place) -> float | None:
    """When an allow marker was put here by the user. One that came with a repository does not count."""
    times = []
    for folder in covering_folders(place):
        marker = os.path.join(folder, ALLOW_MARKER)
        if (version := signature(marker)) and not _is_tracked(marker, version):
            times.append(os.lstat(marker).st_ctime)
    return min(times, default=None)


def _is_tracked(marker: str, version: Signature) -> bool:
    git_dir = locate(os.path.dirname(marker)).common_git_dir
    return git_dir is not None and _git_lists(marker, version, signature(f"{git_dir}/index"))


@lru_cache(maxsize=256)
def _git_lists(marker: str, *_versions: Signature | None) -> bool:
    """True too when git cannot say."""
    # The name's case is lost on macOS.
    return git_output(os.path.dirname(marker), "ls-files", "--", f":(icase){ALLOW_MARKER}", seconds=5) != ""
