"""Says why a folder cannot be written, since SQLite and the system often name only a symptom."""

import os
from pathlib import Path

_NEARLY_FULL_BYTES = 256 << 10


def lacks_room(path: Path, size: int) -> bool:
    space = os.statvfs(path)
    # Some network file systems report no size at all.
    return space.f_blocks > 0 and space.f_bavail * space.f_frsize < size


def obstacle_to_writing(*paths: Path) -> str | None:
    """Returns the cause and its remedy, if any of the paths cannot be written."""
    for path in filter(os.path.exists, paths):
        if not os.access(path, os.W_OK):
            return f"{path} is read-only. Make it writable"
        if lacks_room(path, _NEARLY_FULL_BYTES):
            return f"the disk of {path} is full. Free some space"
    return None
