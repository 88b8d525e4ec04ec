"""Finds a compaction in Gemini CLI's transcript, since no hook announces one."""

import os
import re
import threading

from zm.base.times import from_iso
from zm.memory.fence import SESSION_MARK

ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
_COMPACTION = f'"type":"gemini","content":[{{"text":"{ACKNOWLEDGEMENT}"}}]'.encode()
_BRIEFING = f"<hook_context>{SESSION_MARK}".encode()
_TIME_BEFORE = re.compile(rb'"timestamp":"([^"]+)",\Z')
_MOST_BYTES = 4 << 20
_OVERLAP = 200
_MOST_FILES = 32

_lock = threading.Lock()
_read_so_far: dict[str, tuple[int, float | None]] = {}


def briefing_lost_at(path: str) -> float | None:
    """The time of the last compaction, unless a briefing is among the turns that it kept or that followed."""
    with _lock:
        offset, lost_at = _read_so_far.pop(path, (0, None))
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            size = os.fstat(descriptor).st_size
            start = max(offset - _OVERLAP if offset <= size else 0, size - _MOST_BYTES, 0)
            news = os.pread(descriptor, size - start, start)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    compaction = news.rfind(_COMPACTION)
    if news.rfind(_BRIEFING) > compaction:
        lost_at = None
    elif compaction > 0 and (time := _TIME_BEFORE.search(news[max(compaction - 60, 0) : compaction])):
        lost_at = from_iso(time[1].decode(errors="replace"))
    with _lock:
        _read_so_far[path] = size, lost_at
        for old in list(_read_so_far)[:-_MOST_FILES]:
            del _read_so_far[old]
    return lost_at
