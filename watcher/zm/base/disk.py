"""Says why a folder cannot be written, since SQLite and the system often name only a symptom."""

import os
from pathlib import Path

_NEARLY_FULL_BYTES = 256 << 10


def free_bytes(folder: Path) -> int:
    space = os.statvfs(folder)
    return space.f_bavail * space.f_frsize


def obstacle_to_writing(*paths: Path) -> str | None:
    """The cause and its remedy."""
    for path in filter(os.path.exists, paths):
        if not os.access(path, os.W_OK):
            return f"{path} is read-only. Make it writable"
        # Some network file systems report no size at all.
        if os.statvfs(path).f_blocks and free_bytes(path) < _NEARLY_FULL_BYTES:
            return f"the disk of {path} is full. Free some space"
    return None
