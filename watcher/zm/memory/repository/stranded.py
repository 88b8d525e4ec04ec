"""Memories whose only file went with a deleted clone or worktree, before anyone committed it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from zm.base import clock
from zm.base.redaction import REDACTED
from zm.base.times import DAY
from zm.memory.repository.folder import printed
from zm.memory.repository.record import FileRecord
from zm.memory.repository.storage import MEMORIES
from zm.projects.git import git_output
from zm.projects.places import Place
from zm.store.records import Memory

# The user's own stay until the user decides. Others may be a teammate's, in commits that were never fetched here.
DAYS_FOR_OTHERS = 14
_GIT_SECONDS = 3
_MOST_NAMED = 3


def check_stranded(record: FileRecord, current: Iterable[Memory], place: Place) -> None:
    """Lets go of those that git still has, since nothing was lost with them, and of those whose time is up."""
    stranded = [(each, record.stranded[each.id]) for each in current if each.id in record.stranded]
    oldest = clock.now() - DAYS_FOR_OTHERS * DAY
    record.settle(memory.id for memory, each in stranded if memory.author and each.is_checked and each.since < oldest)
    unchecked = [memory for memory, each in stranded if not each.is_checked]
    if not (unchecked and place.common_git_dir):
        return
    committed = _committed_lines(place, unchecked)
    for memory in unchecked:
        lines = {line.strip() for line in memory.content.splitlines() if line.strip() and REDACTED not in line}
        if lines and lines <= committed:
            record.settle([memory.id])
        else:
            record.confirm_stranded(memory.id)


def stranded_notices(record: FileRecord, current: Iterable[Memory]) -> list[str]:
    by_root = defaultdict(list)
    for memory in current:
        if (stranded := record.stranded.get(memory.id)) and stranded.is_checked:
            by_root[stranded.root].append(memory.id)
    notices = []
    for root, ids in by_root.items():
        cause = f"{printed(root)} is gone, and no commit here has" if root else "The daemon stopped before it wrote"
        notices.append(f"{cause} the file of {_listed(ids)}. `zm share ID` writes it here; `zm forget ID` lets it go.")
    return notices


def _committed_lines(place: Place, memories: Sequence[Memory]) -> set[str]:
    """Returns every line that a commit on any branch has added to their files."""
    names = {memory.source or MEMORIES for memory in memories}
    options = ["--all", "--full-history", "--patch", "--format=", "--no-color", "--no-ext-diff", "--no-textconv"]
    log = git_output(place.root, "--literal-pathspecs", "log", *options, "--", *names, seconds=_GIT_SECONDS)
    return {line[1:].lstrip("\ufeff").strip() for line in (log or "").splitlines() if line.startswith("+")}


def _listed(ids: Sequence[str]) -> str:
    more = len(ids) - _MOST_NAMED
    return ", ".join(ids[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
