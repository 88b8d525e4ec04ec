"""Finding transcripts on disk, and telling whose they are."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from zm.base.files import is_within
from zm.capture.entries import Message, Origin, TranscriptFormat
from zm.capture.parsing import MALFORMED, reading_of, records_of

_RECORDS_TO_PEEK = 200
_DOCUMENT = re.compile(r"/chats/session-[^/]*\.json\Z")


class Source(NamedTuple):
    """A folder in which a client keeps transcripts."""

    folder: str
    form: TranscriptFormat


def may_be_transcript(path: str) -> bool:
    return (path.endswith(".jsonl") or bool(_DOCUMENT.search(path))) and path.isprintable()


def transcripts_under(
    folder: str, on_link: Callable[[str], None] | None = lambda _folder: None
) -> Iterator[tuple[str, os.stat_result]]:
    """Yields real paths. `on_link` is told of each linked folder, in which no further link is followed."""
    try:
        with os.scandir(folder) as listing:
            children = list(listing)
    except OSError:
        return
    for child in children:
        with suppress(OSError):
            if child.is_dir(follow_symlinks=False):
                yield from transcripts_under(child.path, on_link)
            elif child.is_dir():
                if on_link and not is_within(folder, target := os.path.realpath(child.path)):
                    on_link(target)
                    yield from transcripts_under(target, None)
            elif may_be_transcript(child.path) and child.is_file():
                yield os.path.realpath(child.path) if child.is_symlink() else child.path, child.stat()


def recognise(path: str, forms: Sequence[TranscriptFormat]) -> TranscriptFormat | None:
    for _, record in islice(records_of(path), _RECORDS_TO_PEEK):
        for form in forms:
            if form.recognises(record):
                return form
    return None


def first_origin(path: str, form: TranscriptFormat) -> Origin | None:
    """Returns where and when a transcript's conversation began, or None if it has none, as a subagent's has not."""
    reader = form.reader(reading_of(path, {}))
    with suppress(OSError):
        for offset, record in islice(records_of(path), _RECORDS_TO_PEEK):
            with suppress(*MALFORMED):
                for entry in reader.read(record, offset) or ():
                    if isinstance(entry, Message) and entry.text:
                        return entry.origin
    return None


def oldest_first(sources: Iterable[Source]) -> dict[str, TranscriptFormat]:
    """In that order, a turn that a fork has copied is credited to the session where it was said."""
    found = [
        (status.st_mtime, path, source.form) for source in sources for path, status in transcripts_under(source.folder)
    ]
    return {path: form for _, path, form in sorted(found, key=lambda each: each[:2])}
