"""Asks git what has become of a branch's work: whether it has landed, even squashed, or has been deleted."""

import os
import re
import time
from pathlib import Path
from typing import NamedTuple

from zm.base.files import signature
from zm.projects.git import git_output
from zm.projects.places import TRUNKS, Place

_LANDED_SHARE = 0.9  # Of the changed lines. A squash may have been touched up, or have had a conflict.
_MOST_COMMITS = "--max-count=300"
_MOST_FILES = 200
_LOG_BYTES = 1 << 20
_DIFF = ("--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--unified=0", "--full-index")
_OWN_COMMIT = re.compile(r"commit|cherry-pick|am\b|revert")


class Unknown(Exception):
    """Git is absent or too slow, so nothing can be said."""


class Move(NamedTuple):
    """A line of a reflog."""

    old: str
    new: str
    at: int
    message: str


def version_of(place: Place, branch: str) -> tuple[object, ...]:
    """Changes whenever this branch or one that work lands on does, and costs no run of git."""
    names = ("packed-refs", "reftable", "refs/heads", "refs/remotes/origin", "refs/remotes/upstream")
    own = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
    return tuple(signature(f"{place.common_git_dir}/{name}") for name in (*names, *own))


class Repository:
    """Serves one look. Its methods raise Unknown."""

    def __init__(self, place: Place, deadline: float) -> None:
        self._place, self._deadline = place, deadline
        listed = self._git("for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/heads", "refs/remotes")
        rows = [line.split(" ") for line in listed.splitlines()]
        self._tips = {name: commit for name, commit, _ in rows}
        self._trunk_names = {*TRUNKS, *(_branch_of(target) for name, _, target in rows if name.endswith("/HEAD"))}
        self._trunks = list({commit for name, commit in self._tips.items() if _branch_of(name) in self._trunk_names})

    @property
    def has_trunk(self) -> bool:
        return bool(self._trunks)

    def tip_of(self, branch: str) -> str | None:
        """A branch that only a remote has still exists."""
        remote = (commit for name, commit in self._tips.items() if _branch_of(name) == branch)
        return self._tips.get(f"refs/heads/{branch}") or next(remote, None)

    def last_commit_on(self, branch: str, since: float) -> str | None:
        """Returns the latest commit that was made on it since then, by the reflogs, which outlast the branch."""
        found = [each for each in self._moves(f"logs/refs/heads/{branch}") if _OWN_COMMIT.match(each.message)]
        logs = Path(self._place.common_git_dir or "").glob("worktrees/*/logs/HEAD")
        for log in ("logs/HEAD", *map(str, logs)):
            stay: list[Move] = []
            for move in self._moves(log):
                if switch := re.fullmatch(r"checkout: moving from (\S+) to \S+", move.message):
                    # What was rebased before leaving has another id by then.
                    found += [stay[-1]._replace(new=move.old)] if stay and switch[1] == branch else []
                    stay = []
                elif _OWN_COMMIT.match(move.message):
                    stay.append(move)
        latest = max(reversed(found), key=lambda each: each.at, default=None)
        return latest.new if latest and latest.at >= int(since) else None

    def has(self, commit: str) -> bool:
        return bool(self._git("rev-list", "--ignore-missing", "--no-walk", commit, "--"))

    def is_merged(self, commit: str) -> bool:
        return not self._git("rev-list", "--max-count=1", commit, "--not", *self._trunks, "--")

    def was_merged_by_name(self, branch: str, since: float) -> bool:
        """Finds the merge of a branch that came and went between two looks."""
        merges = [each for each in self._moves("logs/HEAD") if each.message.startswith(f"merge {branch}:")]
        subjects = self._git("log", "--merges", f"--since={int(since)} +0000", "--format=%s", *self._trunks, "--")
        is_named = re.search(rf"(?:branch '(?:\w+/)?| from [\w.-]+/){re.escape(branch)}(?:'|$)", subjects, re.MULTILINE)
        return bool(is_named) or any(each.at >= int(since) and self.is_merged(each.new) for each in merges)

    def was_squashed(self, commit: str) -> bool:
        """Returns whether the trunk has since made nearly all the same changes, in commits of its own."""
        base = git_output(self._place.root, "merge-base", commit, *self._trunks, seconds=self._seconds_left())
        own = _changes(self._git("diff", *_DIFF, base.strip(), commit, "--")) if base else set()
        if not (base and own):
            return False
        files = self._git("diff", "--name-only", "--no-renames", "-z", base.strip(), commit, "--").split("\0")[:-1]
        later = (*self._trunks, "--not", base.strip(), "--", *(files if len(files) <= _MOST_FILES else ()))
        theirs = _changes(self._git("log", "--patch", "--format=", _MOST_COMMITS, *_DIFF, *later))
        return len(own & theirs) >= _LANDED_SHARE * len(own)

    def successor_of(self, branch: str, commit: str | None) -> str | None:
        """Returns the branch that this one was renamed to, or that has taken over its work."""
        local = [name for name in self._tips if name.startswith("refs/heads/")]
        renaming = f"Branch: renamed refs/heads/{branch} to "
        found = [
            name for name in local if any(each.message.startswith(renaming) for each in self._moves(f"logs/{name}"))
        ]
        if commit and not found:
            found = self._git("for-each-ref", "--format=%(refname)", f"--contains={commit}", "refs/heads").split()
        return _branch_of(found[0]) if found else None

    def _moves(self, log: str) -> list[Move]:
        try:
            with open(os.path.join(self._place.common_git_dir or "", log), "rb") as file:
                file.seek(max(os.fstat(file.fileno()).st_size - _LOG_BYTES, 0))
                text = file.read().decode(errors="replace")
        except OSError:
            return []
        lines = re.findall(r"^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) .*> (\d+) [+-]\d+\t(.*)$", text, re.MULTILINE)
        return [Move(old, new, int(at), message) for old, new, at, message in lines]

    def _git(self, *arguments: str) -> str:
        output = git_output(self._place.root, "--literal-pathspecs", *arguments, seconds=self._seconds_left())
        if output is None:
            raise Unknown
        return output

    def _seconds_left(self) -> float:
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise Unknown
        return seconds


def _branch_of(reference: str) -> str:
    return reference.split("/", 2 if reference.startswith("refs/heads/") else 3)[-1]


def _changes(patch: str) -> set[tuple[str, str]]:
    """Returns each changed line with its file. A change that has no lines, as to an image, is known by its blob."""
    changes = set()
    for part in f"\n{patch}".split("\ndiff --git ")[1:]:
        header, _, hunks = part.partition("\n@@")
        file, lines = header.partition("\n")[0], re.findall(r"^[+-].*\S", hunks, re.MULTILINE)
        changes |= {(file, line) for line in lines or re.findall(r"\.\.([0-9a-f]{40,})", header) or [""]}
    return changes
