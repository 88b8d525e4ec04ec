"""Sees in Gemini CLI's transcript that the briefing has left the conversation, since no hook announces that."""

import os
import re
import threading
from typing import NamedTuple

from zm.memory.fence import SESSION_MARK

ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
_COMPACTION = f'"type":"gemini","content":[{{"text":"{ACKNOWLEDGEMENT}"}}]'.encode()
_BRIEFING = rf"{SESSION_MARK}\nPROJECT: ".encode()
_MESSAGE_ID = re.compile(rb'\{"id":("[^"]+")')
_MOST_BYTES = 4 << 20
_MOST_FILES = 32


class _Seen(NamedTuple):
    up_to: int = 0
    holder: bytes | None = None  # The id of the message that has the briefing.
    lost_at: float | None = None


_lock = threading.Lock()
_seen: dict[str, _Seen] = {}


def briefing_lost_at(path: str) -> float | None:
    """Returns when a compaction, or a turn that was taken back, dropped the briefing. None means that it is there."""
    with _lock:
        seen = _seen.pop(path, _Seen())
    try:
        seen = _read_on(path, seen)
    except OSError:
        return None
    with _lock:
        _seen[path] = seen
        for old in list(_seen)[:-_MOST_FILES]:
            del _seen[old]
    return seen.lost_at


def _read_on(path: str, seen: _Seen) -> _Seen:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        file = os.fstat(descriptor)
        up_to, holder, lost_at = seen if seen.up_to <= file.st_size else _Seen()
        start = max(up_to, file.st_size - _MOST_BYTES)
        *lines, unfinished = os.pread(descriptor, file.st_size - start, start).split(b"\n")
    finally:
        os.close(descriptor)
    for line in lines:
        message = _MESSAGE_ID.match(line)
        if message and _BRIEFING in line:
            holder, lost_at = message[1], None
        elif _COMPACTION in line if message else holder and holder in line.partition(b'"removeIds":')[2]:
            holder, lost_at = None, file.st_mtime
    return _Seen(file.st_size - len(unfinished), holder, lost_at)
