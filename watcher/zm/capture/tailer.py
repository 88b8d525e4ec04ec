"""Reads a transcript onwards from its cursor, and stores what has consent."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from zm.base.priority import Foreground
from zm.capture.consent import Consent, Permit
from zm.capture.entries import Entry, Record, TranscriptFormat, TranscriptReader
from zm.capture.lines import fingerprint, lines_from
from zm.capture.rows import BatchBuilder
from zm.memory.places import Place, locate
from zm.memory.projects import ProjectRegistry
from zm.store.protocol import Conversations
from zm.store.records import Batch, Cursor, Turn

_BATCH_BYTES = 8 << 20
_BATCH_ENTRIES = 1000
# A file's times come from a coarser clock than the records in it.
_FILE_CLOCK_SLACK_SECONDS = 0.02
MALFORMED = (AttributeError, LookupError, TypeError, ValueError)


@dataclass
class Progress:
    """What one step read."""

    turns: list[Turn] = field(default_factory=list)
    skipped_lines: int = 0
    offset: int = 0
    at_end: bool = True


class Tailer:
    """One caller at a time for any one file."""

    def __init__(
        self, stored: Conversations, consent: Consent, projects: ProjectRegistry, foreground: Foreground
    ) -> None:
        self._stored = stored
        self._consent = consent
        self._projects = projects
        self._foreground = foreground

    def step(self, path: str, form: TranscriptFormat, *, reach_back: bool = False, rewind: bool = False) -> Progress:
        """Read one bounded batch. Raises OSError if the file cannot be read."""
        cursor = self._stored.cursor(path)
        with open(path, "rb", buffering=1 << 18) as file:
            # Starting over is always safe, since rows are keyed by their source records.
            if cursor is None or rewind or fingerprint(file, cursor.offset) != cursor.fingerprint:
                cursor = Cursor(path, form.client, fingerprint=fingerprint(file, 0))
            start, began_at = cursor.offset, time.time()
            entries, progress = self._read(file, cursor, form)
            if progress.offset == start and start > 0:
                return progress
            cursor.offset, cursor.fingerprint = progress.offset, fingerprint(file, progress.offset)
            cursor.skipped_lines += progress.skipped_lines
            written_by = os.fstat(file.fileno()).st_ctime + _FILE_CLOCK_SLACK_SECONDS
        batch = self._admit(entries, cursor, written_by, reach_back)
        if progress.at_end:
            cursor.read_at = began_at
        progress.turns = self._stored.append(batch)
        return progress

    def has_consent_for_withheld(self, path: str) -> bool:
        """Whether a backfill would find anything before the cursor."""
        cursor = self._stored.cursor(path)
        folders = cursor.withheld_folders if cursor else []
        return any(self._consent.verdict(locate(folder)).capture for folder in folders)

    def _read(self, file: BinaryIO, cursor: Cursor, form: TranscriptFormat) -> tuple[list[Entry], Progress]:
        reader = form.reader(cursor.reader_state, earlier_records(cursor.path))
        entries: list[Entry] = []
        progress = Progress(offset=cursor.offset)
        for line in lines_from(file, cursor.offset):
            self._foreground.give_way()
            if line.values is None or not _read_line(reader, line.values, line.start, entries):
                progress.skipped_lines += 1
            progress.offset = line.end
            if line.end - cursor.offset > _BATCH_BYTES or len(entries) > _BATCH_ENTRIES:
                progress.at_end = False
                break
        return entries, progress

    def _admit(self, entries: list[Entry], cursor: Cursor, written_by: float, reach_back: bool) -> Batch:
        batch = Batch(cursor)
        builder = BatchBuilder(batch, cursor.client)
        permits: dict[tuple[str, str | None], tuple[Place, Permit]] = {}
        project_ids: dict[str, str] = {}
        for entry in entries:
            self._foreground.give_way()
            origin = entry.origin
            where = origin.folder, origin.session_folder
            if where not in permits:
                place = locate(*where)
                permits[where] = place, self._consent.permit(place, reach_back=reach_back)
            place, permit = permits[where]
            # A record with no time is younger than the last read that did not find it, and older than the file.
            latest = written_by if origin.at is None else min(origin.at, written_by)
            earliest = cursor.read_at if origin.at is None else latest
            at = latest if origin.at is None else origin.at
            cursor.position = max(cursor.position + 1, int(at * 1_000_000))
            if permit.covers(earliest, latest):
                if place.root not in project_ids:
                    project_ids[place.root] = self._projects.attach(place).id
                builder.add(entry, place, project_ids[place.root], cursor.position, at)
            elif place.folder not in cursor.withheld_folders:
                cursor.withheld_folders.append(place.folder)
        return batch


def _read_line(reader: TranscriptReader, values: list[object], offset: int, entries: list[Entry]) -> bool:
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


def earlier_records(path: str) -> Callable[[int], Record]:
    return lambda offset: next((record for _, record in records_of(path, offset)), {})
