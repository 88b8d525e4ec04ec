"""What git says of a checkout now."""

import os
import re
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from zm.base.files import signature
from zm.base.text import storable
from zm.projects.git import git_output
from zm.projects.places import Place, git_dir_of

_UNDERWAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
}
_AHEAD = re.compile(r"\[ahead (\d+)")
_REUSED_SECONDS = 10


class CheckoutState(NamedTuple):
    changed: list[str]  # An untracked folder ends in a slash.
    unpushed: int
    underway: str | None

    def has_changed(self, path: str) -> bool:
        return any(path == each or (each.endswith("/") and path.startswith(each)) for each in self.changed)


def state_of(place: Place, watched: Sequence[str] | None = None) -> CheckoutState | None:
    """Returns None outside a repository, and when git is too slow.

    Hooks come in bursts, and git takes longer than all the rest of one. So with `watched`, an answer serves for a few
    seconds, unless one of those files, the top folder or git's own records change.
    """
    git_dir = git_dir_of(place.root) if place.common_git_dir else None
    if git_dir is None:
        return None
    if watched is None:
        return _ask(place.root, git_dir, seconds=5)
    paths = [place.root, git_dir, f"{git_dir}/logs/HEAD", *(os.path.join(place.root, each) for each in watched[:30])]
    return _reused(place.root, git_dir, tuple(map(signature, paths)), time.monotonic() // _REUSED_SECONDS)


@lru_cache(maxsize=8)
def _reused(root: str, git_dir: str, *_versions: object) -> CheckoutState | None:
    return _ask(root, git_dir, seconds=0.15)


def _ask(root: str, git_dir: str, seconds: float) -> CheckoutState | None:
    arguments = "--no-optional-locks", "status", "--porcelain", "--branch", "--no-renames", "--ignore-submodules", "-z"
    output = git_output(root, *arguments, seconds=seconds)
    if output is None:
        return None
    heading, *entries = storable(output.replace("\0", "\n")).splitlines()
    underway = next((name for file, name in _UNDERWAY.items() if os.path.exists(f"{git_dir}/{file}")), None)
    return CheckoutState(
        [each[3:] for each in entries], int(ahead[1]) if (ahead := _AHEAD.search(heading)) else 0, underway
    )
