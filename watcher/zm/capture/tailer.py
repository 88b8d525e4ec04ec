"""Reads a transcript onwards from its cursor, and stores what has consent."""

import math
import os
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from typing import Any, BinaryIO

from zm.base.clock import FILE_CLOCK_SLACK_SECONDS
from zm.base.priority import Foreground
from zm.capture.bare import UNKNOWN_FOLDER, BareTranscripts
from zm.capture.dating import Dating
from zm.capture.entries import Entry, Message, Origin, Reading, TranscriptFormat
from zm.capture.lines import fingerprint, lines_from
from zm.capture.parsing import Progress, parse_batch, read_line, reading_of
from zm.capture.reading_ahead import ReadAhead
from zm.capture.rereading import corrections
from zm.capture.rows import BatchBuilder, hides_something, is_summary
from zm.consent.decisions import Consent
from zm.consent.permits import ANY_TIME, Permit, Standing
from zm.projects.places import Place, locate, with_remote_if_gone
from zm.projects.registry import ProjectRegistry
from zm.store.local.store import Store
from zm.store.records import Batch, Cursor, SessionKey

_MOST_SCRATCHES = 8
# A client may round a record's time up.
_ROUNDING_SECONDS = 0.002


class Tailer:
    """Only one caller at a time may read any one file."""

    def __init__(self, store: Store, consent: Consent, projects: ProjectRegistry, foreground: Foreground) -> None:
        self._stored = store.conversations
        self._sessions = store.sessions
        self._consent = consent
        self._projects = projects
        self._foreground = foreground
        self._scratches: dict[tuple[str, int, str], dict[str, Any]] = {}  # By path, offset and fingerprint.
        self.bare = BareTranscripts(store, consent)

    def step(self, path: str, form: TranscriptFormat) -> Progress:
        """Read one bounded batch, and store it. Raises OSError if the file cannot be read."""
        progress = self.read(path, form, reach_back=False, rewind=False)
        if progress.batch:
            progress.turns = self._stored.append(progress.batch)
        return progress

    def read(
        self, path: str, form: TranscriptFormat, *, reach_back: bool, rewind: bool, ahead: ReadAhead | None = None
    ) -> Progress:
        """The batch must be stored before this file is read again."""
        stored, origin = self._stored.cursor(path), self.bare.origin(path, form, by_path=reach_back)
        if stored and stored.client != form.client:  # It was taken for another client's, and so gave nothing.
            stored = None
        if form.bare and origin is None:
            return Progress()
        cursor = stored or Cursor(path, form.client, read_at=self.bare.listed_at if origin else 0)
        # What has no time is judged by the last read, so the first read under a new consent counts even if it is empty.
        is_overtaken = origin is not None and cursor.read_at < self._consent.in_force_since()
        if origin and origin.folder == UNKNOWN_FOLDER and not is_overtaken:
            return Progress(None if stored else Batch(cursor))
        with open(path, "rb", buffering=1 << 18) as file:
            # Starting over is always safe, since rows are keyed by their source records.
            survivors = None
            if rewind:
                cursor = Cursor(path, form.client, withheld_stretches=cursor.withheld_stretches)
            elif fingerprint(file, cursor.offset) != cursor.fingerprint:
                before, cursor = cursor, Cursor(path, form.client, withheld_up_to=cursor.withheld_up_to)
                if origin:  # Nothing else dates the records of a bare transcript.
                    cursor.read_at, cursor.withheld_stretches = before.read_at, before.withheld_stretches
                survivors = self._survivors(file, form, reading_of(path, {}, origin)) if form.is_cut_to_rewind else None
            elif cursor.is_outdated:
                return Progress(self._reread(file, form, cursor), offset=cursor.offset, at_end=False)
            start, scanned_at, began_at = cursor.offset, self.bare.listed_at, self._consent.now()
            reading = reading_of(path, cursor.reader_state, origin)
            reading.scratch.update(self._scratches.pop((path, start, cursor.fingerprint), {}))
            is_placed = origin is not None and origin.folder != UNKNOWN_FOLDER
            copied_length = self.bare.copied_length(path, form) if is_placed and os.path.getsize(path) > start else 0
            parsed = ahead and ahead.take(path, start)
            if ahead and parsed and parsed.fingerprint == fingerprint(file, parsed.progress.offset):
                entries, progress, cursor.reader_state = parsed.entries, parsed.progress, parsed.state
                # What the file has gained since then is left to the next read, and is younger than this.
                began_at = ahead.began_at
                progress.at_end &= progress.offset == os.fstat(file.fileno()).st_size
            else:
                entries, progress = parse_batch(file, start, form, reading, copied_length, self._foreground.give_way)
            end_mark = fingerprint(file, progress.offset)
            self._keep_scratch((path, progress.offset, end_mark), reading.scratch)
            if progress.offset == start and start > 0 and not is_overtaken:
                return progress
            cursor.offset, cursor.fingerprint = progress.offset, end_mark
            cursor.skipped_lines += progress.skipped_lines
            status = os.fstat(file.fileno())
        changed_at = self._consent.time_of_change(status, after=cursor.read_at) + FILE_CLOCK_SLACK_SECONDS
        now, wall_clock = self._consent.now() + _ROUNDING_SECONDS, self._consent.clock.now() + _ROUNDING_SECONDS
        dating = Dating(cursor, scanned_at, changed_at, now, wall_clock, reach_back)
        if progress.copied_entries:
            cursor.entries += progress.copied_entries
            cursor.withheld_up_to = max(cursor.withheld_up_to, cursor.entries)
        # A copy or a change of mode makes an old file's ctime new.
        file_time = min(status.st_mtime, status.st_ctime) if reach_back else status.st_ctime
        progress.batch = self._admit(entries[progress.copied_entries :], dating, file_time + FILE_CLOCK_SLACK_SECONDS)
        progress.batch.survivors = survivors
        if progress.at_end:
            cursor.read_at = began_at
        return progress

    def has_consent_for_withheld(self, path: str, form: TranscriptFormat) -> bool:
        """Whether a backfill would find anything before the cursor."""
        cursor, origin = self._stored.cursor(path), self.bare.origin(path, form, by_path=True)
        folders = cursor.withheld_folders if cursor else []
        if cursor and cursor.withheld_up_to and origin and origin.folder != UNKNOWN_FOLDER:
            folders = [origin.folder]
        # Only the transcript says which project a folder that is gone belonged to.
        return any(not os.path.isdir(folder) or self._consent.verdict(locate(folder)).capture for folder in folders)

    def _reread(self, file: BinaryIO, form: TranscriptFormat, cursor: Cursor) -> Batch:
        """Adds what today's reader finds before the cursor, where that still has consent. The cursor stays there."""
        batch, reading = Batch(cursor, is_correction=True), reading_of(cursor.path, {})
        builder, position = BatchBuilder(batch, cursor.client), 0
        permit_for = cache(lambda origin: self._permit(origin, cursor.client, reach_back=True))
        entries = self._all_entries(file, form, reading, cursor.offset)
        for entry in corrections(entries, cursor, lambda key: self._stored.row_under(builder.row_key(key))):
            origin = entry.origin
            place, permit = permit_for(origin._replace(at=None, branch=None))
            if isinstance(entry, Message) and not entry.text:
                batch.dropped_keys.append(builder.row_key(entry.key))
            elif origin.at is not None and permit.admits(origin.at, ANY_TIME):
                position = max(position + 1, int(origin.at * 1_000_000))
                builder.add(entry, place, self._projects.attach(place).id, position, origin.at)
        cursor.reader_state, cursor.is_outdated = reading.state, False
        return batch

    def _survivors(
        self, file: BinaryIO, form: TranscriptFormat, reading: Reading
    ) -> tuple[SessionKey, list[str]] | None:
        builder, session_id, keys = BatchBuilder(Batch(None), form.client), None, list[str]()
        for entry in self._all_entries(file, form, reading, math.inf):
            session_id, former_key = entry.origin.session_id, getattr(entry, "former_key", None)
            keys += map(builder.row_key, filter(None, [entry.key, former_key]))
        return (SessionKey(form.client, session_id), keys) if session_id else None

    def _all_entries(self, file: BinaryIO, form: TranscriptFormat, reading: Reading, end: float) -> Iterator[Entry]:
        reader = form.reader(reading)
        for line in takewhile(lambda line: line.end <= end, lines_from(file, 0, form.is_bulk)):
            self._foreground.give_way()
            entries: list[Entry] = []
            read_line(reader, line.values or [], line.start, entries)
            yield from entries

    def _keep_scratch(self, place: tuple[str, int, str], scratch: dict[str, Any]) -> None:
        if scratch:
            self._scratches[place] = scratch
            for old in list(self._scratches)[:-_MOST_SCRATCHES]:
                self._scratches.pop(old, None)

    def _admit(self, entries: list[Entry], dating: Dating, file_time: float) -> Batch:
        cursor = dating.cursor
        batch = Batch(cursor)
        builder = BatchBuilder(batch, cursor.client)
        permits: dict[tuple[str, str, str | None], tuple[Place, Permit]] = {}
        project_ids: dict[str, str] = {}
        for entry in entries:
            self._foreground.give_way()
            origin = entry.origin
            cursor.entries += 1
            if origin.folder == UNKNOWN_FOLDER:
                dating.withhold(None, None)
                continue
            if cursor.has_gaps and is_summary(entry):
                continue
            where = origin.session_id, origin.folder, origin.session_folder
            if where not in permits:
                permits[where] = self._permit(origin, cursor.client, reach_back=dating.reaches_back)
            place, permit = permits[where]
            roughly_at = origin.roughly_at if dating.reaches_back else None
            at = min(roughly_at or file_time, file_time) if origin.at is None else origin.at
            cursor.position = max(cursor.position + 1, int(at * 1_000_000))
            if permit.admits(origin.at, dating.period(origin.at)):
                if place.root not in project_ids:
                    project_ids[place.root] = self._projects.attach(place).id
                builder.add(entry, place, project_ids[place.root], cursor.position, at)
                cursor.has_gaps |= hides_something(entry)
                continue
            cursor.has_gaps = True
            if permit.is_session_off:
                builder.bar(entry)
            is_refused = permit.standing(origin.at, dating.withhold(origin.at, permit)) == Standing.REFUSED
            if not is_refused and place.folder not in cursor.withheld_folders:
                cursor.withheld_folders.append(place.folder)
        return batch

    def _permit(self, origin: Origin, client: str, *, reach_back: bool) -> tuple[Place, Permit]:
        place = place_of(origin)
        session = self._sessions.get(SessionKey(client, origin.session_id))
        other_folders = session.other_folders if session else ()
        return place, self._consent.permit(
            place, reach_back=reach_back, other_folders=other_folders, session_id=origin.session_id
        )


def place_of(origin: Origin) -> Place:
    place = locate(origin.folder, origin.session_folder)
    return with_remote_if_gone(place, origin.remote) if origin.remote else place
