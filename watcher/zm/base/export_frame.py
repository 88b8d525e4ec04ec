"""The first and last line of a whole export, by which a damaged or newer one is known."""

import hashlib
import json

from zm import __version__

FORMAT = 1
OPENING, CLOSING = "zero-memory-export", "zero-memory-export-end"
_NAMES = (OPENING, "project", "memory", "work", "turn", "fact", "saying", "link")


class Frame:
    """Takes the lines between the two. Line ends and blank lines do not count, since a copy may change those."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._lines = 0

    def add(self, line: bytes) -> None:
        self._hash.update(line.strip() + b"\n")
        self._lines += 1

    def closing(self) -> dict[str, object]:
        return {CLOSING: {"lines": self._lines, "sha256": self._hash.hexdigest()}}


def opening() -> bytes:
    return json.dumps({OPENING: {"format": FORMAT, "version": __version__}}).encode()


def is_whole_export(start: bytes) -> bool:
    """One whose first line is damaged still shows itself by the next ones."""
    lines = [
        line.strip().removeprefix(b"\xef\xbb\xbf").replace(b" ", b"") for line in start.splitlines() if line.strip()
    ]
    return any(
        line.startswith(tuple(f'{{"{name}":{{'.encode() for name in _NAMES)) and b'},"content":' not in line
        for line in lines[:3]
    )
