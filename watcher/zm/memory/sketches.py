"""A few short hashes of a file's lines: enough to tell whether it was rewritten, and to recognise it elsewhere."""

import os
import stat
import zlib
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice

from zm.base.files import Signature, is_within

_SKETCH_LINES = 24
_BYTES_READ = 1 << 20
_MOST_FILES_WALKED = 5000
_UNWALKED = {".git", "node_modules", ".venv", "venv", "__pycache__"}


def is_glob(path: str) -> bool:
    # Not `[`, which web frameworks put in file names.
    return "*" in path or "?" in path


def covers(named: str, path: str) -> bool:
    """Whether a memory's path, folder or glob names this file. `*` crosses folders, and `**/` may stand for none."""
    if not is_glob(named):
        return is_within(path, named)
    pattern = named.replace("[", "[[]")
    return fnmatchcase(path, pattern) or fnmatchcase(path, pattern.replace("**/", ""))


def sketches_of(paths: Sequence[str], checkout: str) -> dict[str, list[int]]:
    """Leaves out what does not exist. A folder or a glob has an empty sketch: all it has to do is exist."""
    sketches = {}
    for path in paths:
        if exists(path, checkout):
            sketches[path] = [] if is_glob(path) else sorted(line_hashes(os.path.join(checkout, path)))[:_SKETCH_LINES]
    return sketches


def kept_share(sketch: Sequence[int], file: str) -> float:
    """How much of the sketched file is still in this one."""
    return _kept_share(tuple(sketch), file, _version(file)) if sketch else 1.0


@lru_cache(maxsize=2048)
def _kept_share(sketch: tuple[int, ...], file: str, _changes_with: Signature | None) -> float:
    return len(line_hashes(file).intersection(sketch)) / len(sketch)


def line_hashes(file: str) -> set[int]:
    """Blind to indentation and line ends, and too short to recover a line from."""
    try:
        if _version(file) is None:
            return set()
        with open(file, "rb") as opened:
            lines = opened.read(_BYTES_READ).splitlines()
    except OSError:
        return set()
    return {zlib.crc32(bare) & 0xFFFFF for line in lines if len(bare := b"".join(line.split())) > 2}


def exists(path: str, checkout: str) -> bool:
    if not is_glob(path):
        return os.path.exists(os.path.join(checkout, path))
    fixed_part = os.path.dirname(path.replace("?", "*").partition("*")[0])
    seen = 0
    for file in islice(files_under(os.path.join(checkout, fixed_part)), _MOST_FILES_WALKED):
        seen += 1
        if covers(path, file.removeprefix(f"{checkout}/")):
            return True
    return seen == _MOST_FILES_WALKED  # Too many to tell, so it has the benefit of the doubt.


def files_under(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in _UNWALKED]
        yield from (os.path.join(parent, name) for name in files)


def newest_first(files: Iterable[str], since: float) -> list[str]:
    """Those made, changed or renamed since a time."""
    changed = [(version.changed_ns, file) for file in files if (version := _version(file))]
    return [file for at, file in sorted(changed, reverse=True) if at >= since * 1e9]


def _version(file: str) -> Signature | None:
    """None for anything but a regular file: opening a pipe would hang."""
    try:
        found = os.stat(file)
    except (OSError, ValueError):
        return None
    return Signature(found.st_ino, found.st_size, found.st_ctime_ns) if stat.S_ISREG(found.st_mode) else None
