"""Picks, from a transcript that an earlier version has read, what that version did not keep or got wrong.

Nothing records which of its lines had consent then, but the store does: an entry is taken only if it belongs to a row
that is stored, or is a detail that lies between two.
"""

from collections.abc import Callable, Iterable, Iterator

from zm.capture.commits import commit_lines
from zm.capture.details import is_detail
from zm.capture.entries import Action, Entry, Message, Result
from zm.capture.rows import hides_something, is_summary
from zm.store.records import DETAIL_KEY, Cursor, StoredRow


def corrections(entries: Iterable[Entry], cursor: Cursor, stored: Callable[[str], StoredRow | None]) -> Iterator[Entry]:
    """`stored` takes an entry's key. The cursor learns whether the transcript has gaps."""
    waiting: list[Entry] = []
    follows_stored_row, cursor.has_gaps = True, False
    for entry in entries:
        row = stored(entry.key)
        if isinstance(entry, Result) and row:
            is_news = row.failed != entry.failed or commit_lines(entry.output)
            yield from [entry] if is_news else []
        elif is_detail(entry):
            if is_summary(entry) and cursor.has_gaps:
                continue
            if stored(entry.key.partition(DETAIL_KEY)[0]):
                yield entry
            elif follows_stored_row:
                waiting.append(entry)
        elif isinstance(entry, Message) and not entry.text:
            yield from [entry] if row else []
        elif not isinstance(entry, Result):
            follows_stored_row = row is not None
            cursor.has_gaps |= not follows_stored_row or hides_something(entry)
            yield from waiting if follows_stored_row else ()
            waiting.clear()
            if row and isinstance(entry, Action) and row.kind != entry.kind:
                yield entry
    yield from waiting
