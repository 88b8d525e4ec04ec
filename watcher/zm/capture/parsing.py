"""Turns a transcript's lines into entries, by way of its client's reader."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, BinaryIO

from zm.capture.entries import Entry, Origin, Reading, Record, TranscriptFormat, TranscriptReader
from zm.capture.lines import lines_from
from zm.store.records import Batch, Turn

_BATCH_BYTES = 8 << 20
_BATCH_ENTRIES = 1000
MALFORMED = (AttributeError, LookupError, TypeError, ValueError)


@dataclass
class Progress:
    """What one step read."""

    batch: Batch | None = None
    turns: list[Turn] = field(default_factory=list)  # Those that were new, once it is stored.
    skipped_lines: int = 0
    copied_entries: int = 0  # This many, at the start, repeat another transcript.
    offset: int = 0
    at_end: bool = True


def parse_batch(
    file: BinaryIO,
    start: int,
    form: TranscriptFormat,
    reading: Reading,
    copied_length: int = 0,
    give_way: Callable[[], None] = lambda: None,
) -> tuple[list[Entry], Progress]:
    reader = form.reader(reading)
    entries: list[Entry] = []
    progress = Progress(offset=start)
    for line in lines_from(file, start, form.is_bulk):
        give_way()
        if form.bare and line.values is not None and _is_provisional(form.bare.is_provisional, line.values):
            continue
        if line.values is None or not read_line(reader, line.values, line.start, entries):
            progress.skipped_lines += 1
        if line.end <= copied_length:
            progress.copied_entries = len(entries)
        progress.offset = line.end
        if line.end - start > _BATCH_BYTES or len(entries) > _BATCH_ENTRIES:
            progress.at_end = False
            break
    return entries, progress


def _is_provisional(is_provisional: Callable[[Record], bool], values: list[object]) -> bool:
    return all(isinstance(value, dict) and is_provisional(value) for value in values)


def read_line(reader: TranscriptReader, values: list[object], offset: int, entries: list[Entry]) -> bool:
    understood = True
    for value in values:
        try:
            found = reader.read(value, offset) if isinstance(value, dict) else None
        except MALFORMED:
            found = None
        if found is None:
            understood = False
        else:
            entries += found
    return understood


def records_of(path: str, offset: int = 0) -> Iterator[tuple[int, Record]]:
    with open(path, "rb") as file:
        for line in lines_from(file, offset):
            yield from ((line.start, value) for value in line.values or () if isinstance(value, dict))


def reading_of(path: str, state: dict[str, Any], origin: Origin | None = None) -> Reading:
    return Reading(state, partial(records_of, path), origin, {}, path)
