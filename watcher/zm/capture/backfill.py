"""Reads earlier transcripts: the only route that reaches back before consent."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from zm.base.errors import InvalidInput, NotFound
from zm.base.files import is_within
from zm.capture.bare import UNKNOWN_FOLDER
from zm.capture.entries import Origin, TranscriptFormat
from zm.capture.follower import Follower
from zm.capture.parsing import Progress
from zm.capture.reading_ahead import ReadAhead, reading_ahead
from zm.capture.tailer import Tailer, place_of
from zm.capture.transcripts import first_origin, recognise, transcripts_under
from zm.consent.decisions import Consent
from zm.consent.markers import remembering_clones
from zm.store.local.conversations import Conversations
from zm.store.records import Batch

Transcripts = Mapping[str, TranscriptFormat]

# Several files share a transaction, since each rewrites much of every index. Hooks wait for the end of one.
_WEIGHT_OF_A_TRANSACTION = 1000


@dataclass
class Report:
    sessions: set[tuple[str, str]] = field(default_factory=set)
    turns: int = 0
    skipped_lines: int = 0
    without_consent: int = 0
    unplaced: Counter[str] = field(default_factory=Counter)  # By client, the transcripts whose folder is not known.
    unreadable: list[str] = field(default_factory=list)


class Backfill:
    def __init__(self, tailer: Tailer, follower: Follower, stored: Conversations, consent: Consent) -> None:
        self._tailer = tailer
        self._follower = follower
        self._stored = stored
        self._consent = consent
        self._running = threading.Lock()  # Two would wait for each other's files.

    def run(self, transcripts: Transcripts, on_progress: Callable[[int, int], None]) -> Report:
        """`on_progress` gets the bytes done and their total."""
        report = Report()
        if self._consent.refresh().is_off:
            report.without_consent = len(transcripts)
            return report
        sizes = {path: _size(path) for path in transcripts}
        done, total = 0, sum(sizes.values())
        waiting: list[Batch] = []

        def store() -> None:
            turns = self._stored.append(*waiting)
            waiting.clear()
            forget_clones()
            report.sessions.update((turn.client, turn.session_id) for turn in turns)
            report.turns += len(turns)

        known = self._stored.offsets()
        with remembering_clones():  # This only chooses what to parse ahead. Consent is asked again at each read.
            unread = {path: form for path, form in transcripts.items() if path not in known or self._is_due(path, form)}
        with (
            self._running,
            reading_ahead(unread, sizes, self._consent.now()) as ahead,
            remembering_clones() as forget_clones,
            ExitStack() as held,
        ):
            for path, form in transcripts.items():
                held.enter_context(self._follower.holding(path))
                for progress in self._read(path, form, report, ahead):
                    waiting += filter(None, [progress.batch])
                    if not progress.at_end:
                        store()
                    on_progress(done + min(progress.offset, sizes[path]), total)
                done += sizes[path]
                if sum(map(_weight, waiting)) > _WEIGHT_OF_A_TRANSACTION:
                    store()
                if not waiting:
                    held.close()
            store()
        for path, form in transcripts.items():
            origin = self._tailer.bare.origin(path, form, by_path=True)
            report.unplaced.update([form.client] if origin and origin.folder == UNKNOWN_FOLDER else [])
        cursors = map(self._stored.cursor, transcripts)
        report.without_consent = sum(bool(cursor and cursor.withheld_folders) for cursor in cursors)
        return report

    def _is_due(self, path: str, form: TranscriptFormat) -> bool:
        """Whether a transcript that the follower has passed over will now be read from its start."""
        with suppress(OSError):
            return self._tailer.has_consent_for_withheld(path, form)
        return False

    def _read(self, path: str, form: TranscriptFormat, report: Report, ahead: ReadAhead) -> Iterator[Progress]:
        try:
            rewind, at_end = self._tailer.has_consent_for_withheld(path, form), False
            while not at_end:
                progress = self._tailer.read(path, form, reach_back=True, rewind=rewind, ahead=ahead)
                rewind, at_end = False, progress.at_end
                report.skipped_lines += progress.skipped_lines
                yield progress
        except (FileNotFoundError, PermissionError) as error:
            report.unreadable.append(f"{path}: {error.strerror}")

    def begun_in(self, transcripts: Transcripts, name: str) -> dict[str, TranscriptFormat]:
        """Returns those whose sessions began in this folder or below it, or in a checkout of this remote."""
        found = {}
        for path, form in transcripts.items():
            origin = self._first_origin(path, form)
            place = place_of(origin) if origin else None
            if place and (
                name in (place.main_root, place.remote) or (is_within(place.root, name) and not place.common_git_dir)
            ):
                found[path] = form
        return found

    def count_waiting(self, transcripts: Transcripts) -> int:
        """The sessions that a run would add to, judged by where each began."""
        waiting = set()
        capturing: dict[str, bool] = {}
        for path, form in transcripts.items():
            cursor = self._stored.cursor(path)
            if cursor and not cursor.withheld_folders:
                continue
            if origin := self._first_origin(path, form):
                if origin.folder not in capturing:
                    capturing[origin.folder] = self._consent.verdict(place_of(origin)).capture
                if capturing[origin.folder]:
                    waiting.add((form.client, origin.session_id))
        return len(waiting)

    def _first_origin(self, path: str, form: TranscriptFormat) -> Origin | None:
        origin = self._tailer.bare.origin(path, form, by_path=True) if form.bare else first_origin(path, form)
        return origin if origin and origin.folder != UNKNOWN_FOLDER else None


def transcripts_at(paths: Sequence[str], forms: Sequence[TranscriptFormat]) -> dict[str, TranscriptFormat]:
    """In a folder, other files are passed over; a file that is named must be a transcript."""
    found = {}
    for path in map(os.path.realpath, paths):
        if not os.path.exists(path):
            raise NotFound(f"{path} does not exist. Name a transcript, or a folder of them.")
        is_folder = os.path.isdir(path)
        inside = sorted((status.st_mtime, each) for each, status in transcripts_under(path))
        for each in [each for _, each in inside] if is_folder else [path]:
            try:
                form = recognise(each, forms) if os.path.isfile(each) else None
            except OSError as error:
                raise InvalidInput(f"{each} cannot be read: {error.strerror}.") from None
            if form:
                found[each] = form
            elif not is_folder:
                raise InvalidInput(f"{path} is not a transcript of a known client.")
    return found


def _weight(batch: Batch) -> int:
    """Returns what storing the batch costs, counted in ordinary rows."""
    return 10 + len(batch.facts) + sum(1 + len(turn.text) // 1000 for turn in batch.turns)


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0
