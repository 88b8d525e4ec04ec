"""Keeps up with the clients' transcripts, on a thread of its own."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from zm.base.errors import ZmError
from zm.base.files import Signature, signature
from zm.base.worker import Worker
from zm.capture.entries import TranscriptFormat
from zm.capture.tailer import Tailer
from zm.capture.transcripts import Source, transcripts_under
from zm.consent.decisions import Consent
from zm.store.local.conversations import Conversations
from zm.store.records import Turn

if TYPE_CHECKING:
    from zm.capture.watching import Watcher

log = logging.getLogger(__name__)

# A client writes several records in a row; reading them together saves transactions.
_GATHER_SECONDS = 0.1
_FEW_TRANSCRIPTS = 500
_CPU_SHARE = 0.0002
_LONGEST_PAUSE = 600
_MOST_LOOKED_AT = 32
_EVENT_SECONDS = 5  # A change that is older than this should have been reported.


class Backlog(NamedTuple):
    transcripts: int
    bytes: int


class Follower(Worker):
    def __init__(
        self,
        tailer: Tailer,
        stored: Conversations,
        consent: Consent,
        *,
        forms: Sequence[TranscriptFormat],
        sources: Callable[[], Sequence[Source]],
        scan_interval: Callable[[], float],
        on_turns: Callable[[list[Turn]], None],
    ) -> None:
        super().__init__()
        self._tailer = tailer
        self._stored = stored
        self._consent = consent
        self._forms = {form.client: form for form in forms}
        self._sources = sources
        self._scan_interval = scan_interval
        self._on_turns = on_turns
        self._watcher: Watcher | None = None
        self._unwatched: list[str] = []
        self._read_versions: dict[str, Signature] = {}
        self._changed = threading.Condition()
        self._dirty: dict[str, TranscriptFormat] = {}
        self._latest: dict[str, TranscriptFormat] = {}  # The transcripts that changed last.
        self._has_missed_events = False
        self._held: set[str] = set()
        self._scan_wanted = True
        self._working = False
        self._next_scan = 0.0
        self._waiters = 0
        self._listing_seconds = 0.0
        self.failures: dict[str, str] = {}

    def announce(self, path: str, form: TranscriptFormat) -> None:
        """This transcript may have grown."""
        with self._changed:
            self._dirty[path] = form
            self._latest.pop(path, None)
            self._latest[path] = form
            if len(self._latest) > _MOST_LOOKED_AT:
                del self._latest[next(iter(self._latest))]
            self._changed.notify_all()

    def format_of(self, path: str) -> TranscriptFormat | None:
        """Returns the format in which this transcript has just been read, if that gave anything."""
        form = self._latest.get(path)
        cursor = self._stored.cursor(path) if form else None
        return form if cursor and cursor.entries else None

    def request_scan(self) -> None:
        with self._changed:
            self._scan_wanted = True
            self._changed.notify_all()

    def catch_up(self, seconds: float) -> bool:
        """Wait, at most this long, for what is known to be unread. Returns whether all of it was read."""
        if not self.is_running:  # Then nothing has been watching either.
            self.request_scan()
            self.step()
            return True
        if any(map(os.path.isdir, self._unwatched)):
            self.request_scan()
        # macOS reports no change to a file until it is closed, and Codex keeps its transcript open.
        for path, form in list(self._latest.items()):
            if path in self._read_versions and signature(path) not in (None, self._read_versions.get(path)):
                self.announce(path, form)
        with self._changed:
            if self._is_idle():
                return True
            self._waiters += 1
            self._changed.notify_all()
            try:
                return self._changed.wait_for(self._is_idle, seconds)
            finally:
                self._waiters -= 1

    def backlog(self) -> Backlog:
        """Returns how much is unread in the files that are known to have grown."""
        with self._changed:
            paths = {*self._dirty, *self._held, *self.failures}
        unread = []
        for path in paths:
            if found := signature(path):
                cursor = self._stored.cursor(path)
                unread.append(found.size - (cursor.offset if cursor and cursor.offset <= found.size else 0))
        return Backlog(sum(map(bool, unread)), sum(unread))

    @contextmanager
    def holding(self, path: str) -> Iterator[None]:
        """Be the only reader of this transcript for a while."""
        with self._changed:
            self._changed.wait_for(lambda: path not in self._held)
            self._held.add(path)
        try:
            yield
        finally:
            with self._changed:
                self._held.remove(path)
                self._changed.notify_all()

    def step(self) -> float:
        with self._changed:
            must_scan = self._scan_wanted or time.monotonic() >= self._next_scan
            self._scan_wanted, self._working = False, True
        if must_scan:
            self._listing_seconds = 0.0
            with self._noting_failure("scan"):
                self._scan()
            self._next_scan = time.monotonic() + self._pause_between_scans()
        self._read_dirty()
        with self._changed:
            self._working = False
            self._changed.notify_all()
        return max(self._next_scan - time.monotonic(), 0)

    def wake(self) -> None:
        self.request_scan()

    def stop(self, seconds: float) -> None:
        super().stop(seconds)
        if self._watcher:
            self._watcher.stop()

    def _rest(self, seconds: float | None) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._is_idle(), seconds)
            if not self._scan_wanted:
                self._changed.wait_for(lambda: self._waiters, _GATHER_SECONDS)

    def _pause_between_scans(self) -> float:
        """Where file events work, a scan is only a safety net, and a long history makes it rarer."""
        is_needed = self.failures or self._has_missed_events or self._watcher is None or self._watcher.has_failed
        return max(self._scan_interval(), 0 if is_needed else min(self._listing_seconds / _CPU_SHARE, _LONGEST_PAUSE))

    def _is_idle(self) -> bool:
        return not (self._working or self._scan_wanted or self._dirty.keys() - self._held)

    def _scan(self) -> None:
        """Lists the transcripts, and reads those that have changed."""
        self._consent.observe()
        consent_began = self._consent.first_given_at()
        if consent_began is None:
            return  # Until someone consents, transcripts are not even listed.
        listed_at, in_force_since, sources = self._consent.now(), self._consent.in_force_since(), self._sources()
        was_watching = self._watcher is not None
        if self.is_running:
            self._watch(sources)
        began = time.thread_time()
        found = {
            path: (status, source.form)
            for source in sources
            for path, status in transcripts_under(source.folder, partial(self._watch_link, source.form))
        }
        offsets, outdated = self._stored.offsets(), self._stored.outdated()
        for path, (client, _) in offsets.items():
            if path not in found and client in self._forms:
                try:
                    found[path] = os.stat(path), self._forms[client]
                except (FileNotFoundError, NotADirectoryError):
                    self._stored.drop_cursor(path)
                except OSError:
                    continue
        self._read_versions = {path: version for path, version in self._read_versions.items() if path in found}
        self.failures = {path: failure for path, failure in self.failures.items() if path in found or path[0] != "/"}
        for path, (status, form) in sorted(found.items(), key=lambda item: item[1][0].st_mtime):
            has_changed = self._read_versions.get(path) != Signature.of(status)
            if form.bare and (has_changed or self._tailer.bare.listed_at < in_force_since):
                # All of them, however old: only their lengths at a change of consent date what they hold.
                self.announce(path, form)
            elif has_changed and (path in outdated or self._consent.clock.changed_at(status) + 1 >= consent_began):
                # The system's watches can run out at any time, and nothing says so.
                is_late = was_watching and path not in self._dirty and time.time() - status.st_ctime > _EVENT_SECONDS
                self._has_missed_events |= is_late and path not in self._latest
                self.announce(path, form)
        self._listing_seconds = time.thread_time() - began if len(found) > _FEW_TRANSCRIPTS else 0
        self._read_dirty()
        if not self.is_stopping and not any(
            form.bare and (path in self.failures or path in self._dirty) for path, (_, form) in found.items()
        ):
            self._tailer.bare.note_all_read(listed_at)

    def _watch(self, sources: Sequence[Source]) -> None:
        from zm.capture.watching import Watcher

        self._watcher = self._watcher or Watcher(
            lambda path, source: self.announce(path, source.form), self.request_scan
        )
        for source in sources:
            self._watcher.watch(source)
        self._unwatched = [source.folder for source in sources if not self._watcher.is_watching(source.folder)]

    def _watch_link(self, form: TranscriptFormat, folder: str) -> None:
        if self._watcher:
            self._watcher.watch(Source(folder, form))

    def _read_dirty(self) -> None:
        """A batch from each file in turn, so that one huge transcript cannot starve the rest."""
        while not self.is_stopping:
            with self._changed:
                path = next((path for path in self._dirty if path not in self._held), None)
                if path is None:
                    return
                form = self._dirty.pop(path)
            with self.holding(path), self._noting_failure(path):
                if not os.path.isfile(path) or self._consent.first_given_at() is None:
                    continue
                version = Signature.of(os.stat(path))
                progress = self._tailer.step(path, form)
                if progress.at_end:
                    self._read_versions[path] = version
                else:
                    self.announce(path, form)
                if progress.turns:
                    self._on_turns(progress.turns)

    @contextmanager
    def _noting_failure(self, subject: str) -> Iterator[None]:
        """The cursor has not moved, so the next scan tries again."""
        try:
            yield
        except FileNotFoundError:
            self.failures.pop(subject, None)
        except Exception as error:
            cause = error.strerror if isinstance(error, OSError) else type(error).__name__
            failure = str(error) if isinstance(error, ZmError) else f"Capture failed ({subject}): {cause}."
            if self.failures.get(subject) != failure:
                log.exception("Capture failed (%s)", subject)
            self.failures[subject] = failure
        else:
            self.failures.pop(subject, None)
