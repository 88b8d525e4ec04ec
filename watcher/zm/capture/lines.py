"""Reads a JSON Lines file that is still being written."""

import hashlib
import os
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple

from zm.base.formats import fastjson

MAX_LINE_BYTES = 32 << 20
_MAX_DOCUMENT_BYTES = 128 << 20
_FINGERPRINT_BYTES = 1024


class Line(NamedTuple):
    start: int
    end: int
    values: list[Any] | None  # None if it is broken or too long. A faulty writer may put several on one line.


def lines_from(file: BinaryIO, offset: int, is_bulk: Callable[[bytes], bool] | None = None) -> Iterator[Line]:
    """Stops before a last line with no newline, unless that parses whole."""
    if is_document(str(file.name)):
        yield from _document(file) if offset == 0 else ()
        return
    file.seek(offset)
    while raw := file.readline(MAX_LINE_BYTES):
        end = offset + len(raw)
        values = None
        if len(raw) == MAX_LINE_BYTES and not raw.endswith(b"\n"):
            while not raw.endswith(b"\n") and (raw := file.readline(1 << 20)):
                end += len(raw)
        elif is_bulk and is_bulk(raw):
            values = []
        else:
            try:  # noqa: SIM105 (this runs for every line, and `suppress` is slower)
                values = fastjson.load_all(raw)
            except ValueError:
                pass
        if not raw.endswith(b"\n") and not (values and isinstance(values[-1], dict)):
            return
        yield Line(offset, end, values)
        offset = end


def is_document(path: str) -> bool:
    """Whether the transcript is one JSON value, which its client writes anew at each change."""
    return path.endswith(".json")


def _document(file: BinaryIO) -> Iterator[Line]:
    """One that does not parse may be half written, and is read again when it changes."""
    file.seek(0)
    raw = file.read(_MAX_DOCUMENT_BYTES)
    try:
        yield Line(0, len(raw), [fastjson.load(raw)])
    except ValueError:
        yield from [Line(0, os.fstat(file.fileno()).st_size, None)] if len(raw) == _MAX_DOCUMENT_BYTES else []


def fingerprint(file: BinaryIO, offset: int) -> str:
    """Changes if the file is cut short of the offset or replaced, even by one that starts the same."""
    size = min(offset, _FINGERPRINT_BYTES)
    head, tail = os.pread(file.fileno(), size, 0), os.pread(file.fileno(), size, offset - size)
    return hashlib.blake2b(head + tail, digest_size=8).hexdigest()
