"""Marks by which a checkout is recognised after a move, without writing anything into it."""

import os
import struct
import sys
from collections.abc import Callable
from functools import cache

from zm.projects.places import Place

_AT_FDCWD = -100
_STATX_BTIME = 0x800


def marks_of(place: Place) -> tuple[str, ...]:
    marks = []
    try:
        # File systems hand a deleted folder's inode to the next one, so the inode alone would join strangers.
        if born := _birth_time(place.main_root):
            marks.append(f"born:{os.stat(place.main_root).st_ino}:{born}")
        if place.common_git_dir:
            # Git writes this file once. Its time survives a move to another disk; a round one came from an archive.
            made = os.stat(f"{place.common_git_dir}/description").st_mtime_ns
            if made % 10**9:
                marks.append(f"init:{made}")
    except OSError:
        pass
    return tuple(marks)


def has_repository_mark(marks: tuple[str, ...]) -> bool:
    return any(mark.startswith("init:") for mark in marks)


def _birth_time(path: str) -> str | None:
    if sys.platform != "linux":
        return str(getattr(os.stat(path), "st_birthtime", "")) or None
    import ctypes

    statx, result = _statx(), ctypes.create_string_buffer(256)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, result) != 0:
        return None
    (filled,) = struct.unpack_from("I", result, 0)
    seconds, nanoseconds = struct.unpack_from("qI", result, 80)
    return f"{seconds}.{nanoseconds}" if filled & _STATX_BTIME else None


@cache
def _statx() -> Callable[..., int] | None:
    import ctypes

    return getattr(ctypes.CDLL(None), "statx", None)
