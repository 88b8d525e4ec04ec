"""Parses transcripts in a second process while a backfill redacts and stores, to use a second core.

That process writes nothing and knows nothing of consent: what it has parsed comes back through a pipe, and is judged as
if it had been read here. Whatever it fails to deliver is read here.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

from zm.capture.entries import Entry, Result, TranscriptFormat
from zm.capture.lines import fingerprint
from zm.capture.parsing import Progress, parse_batch, reading_of
from zm.capture.rows import without_output

_LEAST_BYTES = 60 << 20
# While the other process starts, this one has time for so much.
_HEAD_START_BYTES = 40 << 20


class Parsed(NamedTuple):
    """One batch of a transcript."""

    path: str
    start: int
    entries: list[Entry]
    progress: Progress
    state: dict[str, Any]  # The reader's, afterwards.
    fingerprint: str


class ReadAhead:
    def __init__(self, paths: list[str], results: IO[bytes] | None, began_at: float) -> None:
        self._to_come = set(paths)
        self._results = results
        self.began_at = began_at  # By the consent ledger's clock. Nothing was parsed before then.

    def take(self, path: str, start: int) -> Parsed | None:
        """Transcripts must be asked for in their order, and each from its start."""
        with suppress(EOFError, pickle.UnpicklingError):
            while self._results and path in self._to_come:
                name, parsed = pickle.load(self._results)
                if parsed is None or parsed.progress.at_end:
                    self._to_come.discard(name)
                if name == path and parsed and parsed.start == start:
                    return Parsed(*parsed)
        return None


@contextmanager
def reading_ahead(unread: Mapping[str, TranscriptFormat], sizes: Mapping[str, int], now: float) -> Iterator[ReadAhead]:
    jobs, total = [], 0
    for path, form in unread.items():
        total += sizes[path]
        jobs += [(path, form.client)] if total > _HEAD_START_BYTES and not (form.bare or form.is_mirror) else []
    if total < _LEAST_BYTES or (os.cpu_count() or 1) < 2:
        yield ReadAhead([], None, now)
        return
    command = [sys.executable, "-P", "-X", "utf8", "-m", "zm.clients.parse_ahead"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, pipesize=1 << 20) as child:
        try:
            assert child.stdin
            with suppress(BrokenPipeError), child.stdin:
                pickle.dump(jobs, child.stdin)
            yield ReadAhead([path for path, _ in jobs], child.stdout, now)
        finally:
            child.kill()


def parse_for_parent(format_of: Callable[[str], TranscriptFormat]) -> None:
    for path, client in pickle.load(sys.stdin.buffer):
        try:
            for parsed in _batches(path, format_of(client)):
                pickle.dump((path, parsed), sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        except OSError:
            pickle.dump((path, None), sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _batches(path: str, form: TranscriptFormat) -> Iterator[Parsed]:
    reading, start, at_end = reading_of(path, {}), 0, False
    with open(path, "rb", buffering=1 << 18) as file:
        while not at_end:
            entries, progress = parse_batch(file, start, form, reading)
            entries = [without_output(each) if isinstance(each, Result) else each for each in entries]
            yield Parsed(path, start, entries, progress, reading.state, fingerprint(file, progress.offset))
            start, at_end = progress.offset, progress.at_end
