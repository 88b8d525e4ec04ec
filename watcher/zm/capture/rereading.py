"""Picks, from a transcript that an earlier version has read, the details which that version did not keep.

Nothing records which of its lines had consent then, but the store does: a detail is taken only if it belongs to a row
that is stored, or lies between two.
"""

from collections.abc import Callable, Iterable, Iterator

from zm.capture.commits import commit_lines
from zm.capture.details import is_detail
from zm.capture.entries import Entry, Result
from zm.capture.rows import hides_something, is_summary
from zm.store.records import DETAIL_KEY, Cursor


def covered_details(entries: Iterable[Entry], cursor: Cursor, is_stored: Callable[[str], bool]) -> Iterator[Entry]:
    """`is_stored` takes an entry's key. The cursor learns whether the transcript has gaps."""
    waiting: list[Entry] = []
    follows_stored_row, cursor.has_gaps = True, False
    for entry in entries:
        if isinstance(entry, Result) and is_stored(entry.key):
            yield from [entry] if commit_lines(entry.output) else []
        elif is_detail(entry):
            if is_summary(entry) and cursor.has_gaps:
                continue
            if is_stored(entry.key.partition(DETAIL_KEY)[0]):
                yield entry
            elif follows_stored_row:
                waiting.append(entry)
        elif not isinstance(entry, Result):
            follows_stored_row = is_stored(entry.key)
            cursor.has_gaps |= not follows_stored_row or hides_something(entry)
            yield from waiting if follows_stored_row else ()
            waiting.clear()
    yield from waiting
