"""What ingest.json says, in the original zero-memory's format: an `allowlist` or a `denylist` of globs.

One key is ours. `excluded` holds the refusals that the format cannot: those beside an allowlist, or with no list.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from zm.base import jsonc
from zm.base.errors import InvalidInput
from zm.base.files import upwards
from zm.memory.places import Place

LISTS = ("allowlist", "denylist", "excluded")
CAPTURING_REASONS = ("allowlisted", "denylist")


class Roots(NamedTuple):
    """The paths that stand for a project, other clones' and former ones included."""

    own: Sequence[str]
    taken_over: Sequence[str]  # Where it stands or stood, but consent was given for another project.


@dataclass(frozen=True)
class Policy:
    allowlist: Sequence[str] | None = None
    denylist: Sequence[str] | None = None
    excluded: Sequence[str] | None = None

    @property
    def is_off(self) -> bool:
        return self.allowlist is None and self.denylist is None

    def reason(self, place: Place, roots: Roots, *, allow_marker: bool) -> str:
        """Why capture is on or off here. A plain path speaks for its whole project, other clones included."""
        if self.is_off:
            return "mode-off"
        if self.refusals(place, roots):
            return "denylisted"
        if self.allowlist is None:
            return "denylist"
        here = {place.folder, place.named_as, place.root, place.main_root}
        globs = [glob for glob in self.allowlist if not names_a_root(glob, roots.taken_over)]
        if allow_marker or any(_matches(glob, here) or names_a_root(glob, roots.own) for glob in globs):
            return "allowlisted"
        return "not-allowlisted"

    def refusals(self, place: Place, roots: Roots) -> list[str]:
        globs = [*(self.denylist or ()), *(self.excluded or ())]
        if not globs:
            return []
        here_and_above = {above for each in (place.folder, place.named_as, place.main_root) for above in upwards(each)}
        # `~` is literal in this format, but someone who wrote it in a refusal meant their home.
        return [
            glob
            for glob in globs
            if _matches(os.path.expanduser(glob), here_and_above) or names_a_root(glob, roots.own)
        ]


def read_policy(file: Path) -> Policy:
    """Raises InvalidInput, naming the file and the fault."""
    return policy_from(jsonc.read_object(file), file)


def policy_from(content: dict[str, Any], file: Path) -> Policy:
    lists = {name: content[name] for name in LISTS if name in content}
    for name, globs in lists.items():
        if not isinstance(globs, list) or not all(isinstance(glob, str) and glob.isprintable() for glob in globs):
            raise InvalidInput(f"{file}: {name} must be a list of paths or globs")
    for key in content.keys() - lists.keys():
        if meant := get_close_matches(key.lower(), LISTS, 1, 0.8):  # A misspelt refusal must not be passed over.
            raise InvalidInput(f"{file}: {key} should be {meant[0]}")
    if "allowlist" in lists and "denylist" in lists:
        raise InvalidInput(f"{file}: holds both an allowlist and a denylist, and can have only one")
    return Policy(**{name: tuple(globs) for name, globs in lists.items()})


def names_a_root(glob: str, roots: Sequence[str]) -> bool:
    return any(spelling in roots for spelling in _spellings(glob))


def _matches(glob: str, paths: Iterable[str]) -> bool:
    # `*` is the only wildcard.
    patterns = [spelling.replace("[", "[[]").replace("?", "[?]") for spelling in _spellings(glob)]
    return any(
        fnmatchcase(name, each) for path in paths for name in (path, os.path.basename(path)) for each in patterns
    )


@lru_cache(maxsize=4096)
def _spellings(glob: str) -> frozenset[str]:
    """As written and with symbolic links resolved, since clients report either."""
    written = glob.rstrip("/") or glob
    return frozenset([written, os.path.realpath(written)] if os.path.isabs(written) else [written])
