"""A few short hashes of a file's lines: enough to tell whether it was rewritten, and to recognise it elsewhere."""

import os
import stat
import zlib
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from zm.base.files import Signature, is_within

SKETCHED_FILES = 5
SKETCHED = ""  # Among the sketches of a memory file, says that they have been made, whatever came of it.

_SKETCH_LINES = 24
_BYTES_READ = 1 << 20
_MOST_FILES_WALKED = 5000
_UNWALKED = {".git", "node_modules", ".venv", "venv", "__pycache__"}


def is_glob(path: str) -> bool:
    # Not `[`, which web frameworks put in file names.
    return "*" in path or "?" in path


def covers(named: str, path: str) -> bool:
    """Returns whether a path, folder or glob names this file. `*` crosses folders, and `**/` may stand for none."""
    if not is_glob(named):
        return is_within(path, named)
    pattern = named.replace("[", "[[]")
    return fnmatchcase(path, pattern) or fnmatchcase(path, pattern.replace("**/", ""))


def sketches_of(paths: Sequence[str], checkout: str) -> dict[str, list[int]]:
    """Leaves out what does not exist. A folder or a glob is sketched by its first few files."""
    sketches = {}
    for path in paths:
        files = files_of(path, checkout, SKETCHED_FILES)
        if files is None or files or os.path.exists(os.path.join(checkout, path)):
            sketches[path] = sketch_from(set().union(*map(line_hashes, files or ())))
    return sketches


def names_something(path: str, checkout: str) -> bool:
    return files_of(path, checkout, 1) != [] if is_glob(path) else os.path.lexists(os.path.join(checkout, path))


def kept_share(sketch: Sequence[int], *files: str) -> float:
    """Returns how much of what was sketched is still in these files."""
    kept = set().union(*(_kept(tuple(sketch), file, _version(file)) for file in files))
    return len(kept) / len(sketch) if sketch else 1.0


@lru_cache(maxsize=2048)
def _kept(sketch: tuple[int, ...], file: str, _changes_with: Signature | None) -> frozenset[int]:
    return frozenset(line_hashes(file).intersection(sketch))


def line_hashes(file: str) -> set[int]:
    """The hashes ignore indentation and line ends, and are too short to recover a line from."""
    try:
        if _version(file) is None:
            return set()
        with open(file, "rb") as opened:
            return hashes_in(opened.read(_BYTES_READ))
    except OSError:
        return set()


def sketch_from(hashes: set[int]) -> list[int]:
    return sorted(hashes)[:_SKETCH_LINES]


def hashes_in(content: bytes) -> set[int]:
    lines = content[:_BYTES_READ].splitlines()
    return {zlib.crc32(bare) & 0xFFFFF for line in lines if len(bare := b"".join(line.split())) > 2}


def fixed_part(path: str) -> str:
    """Returns the folder above a glob's first wildcard, or all of a plain path."""
    return os.path.dirname(path.replace("?", "*").partition("*")[0]) if is_glob(path) else path


def files_of(path: str, checkout: str, most: int) -> list[str] | None:
    """Returns the first files that a path, folder or glob names, or None if there are too many others to tell."""
    start, found = os.path.join(checkout, fixed_part(path)), list[str]()
    if not is_glob(path) and os.path.isfile(start):
        return [start]
    for seen, file in enumerate(files_under(start)):
        if seen == _MOST_FILES_WALKED:
            return None
        if not is_glob(path) or covers(path, file.removeprefix(f"{checkout}/")):
            found.append(file)
        if len(found) == most:
            break
    return found


def files_under(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in _UNWALKED)
        yield from (os.path.join(parent, name) for name in sorted(files))


def newest_first(files: Iterable[str], since: float) -> list[str]:
    """Returns the files that were made, changed or renamed since a time."""
    changed = [(version.changed_ns, file) for file in files if (version := _version(file))]
    return [file for at, file in sorted(changed, reverse=True) if at >= since * 1e9]


def _version(file: str) -> Signature | None:
    """Returns None for anything but a regular file, since opening a pipe would hang."""
    try:
        found = os.stat(file)
    except (OSError, ValueError):
        return None
    return Signature.of(found) if stat.S_ISREG(found.st_mode) else None
