"""File events. They are hints only: the periodic scan is the truth."""

import logging
import os
from collections.abc import Callable

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from zm.capture.transcripts import Source, may_be_transcript

log = logging.getLogger(__name__)

# Not opening and closing, or reading a file would wake its reader.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]


class _Handler(events.FileSystemEventHandler):
    def __init__(self, on_file: Callable[[str], None], on_doubt: Callable[[], None]) -> None:
        self._on_file = on_file
        self._on_doubt = on_doubt

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        path = os.fsdecode(event.dest_path or event.src_path)
        if isinstance(event, events.EventsLostEvent | events.DirMovedEvent):
            self._on_doubt()
        elif may_be_transcript(path):
            self._on_file(path)


class Watcher:
    def __init__(self, on_file: Callable[[str, Source], None], on_doubt: Callable[[], None]) -> None:
        self._on_file = on_file
        self._on_doubt = on_doubt
        self._observer = Observer()
        self._observer.start()
        self._watches: dict[str, ObservedWatch | None] = {}

    def watch(self, source: Source) -> None:
        if source.folder in self._watches or not os.path.isdir(source.folder):
            return
        handler = _Handler(lambda path: self._on_file(path, source), self._on_doubt)
        try:
            watch = self._observer.schedule(handler, source.folder, recursive=True, event_filter=_WANTED)
        except OSError as error:
            watch = None
            log.warning("Cannot watch %s (%s); it is scanned instead", source.folder, error.strerror)
        self._watches[source.folder] = watch

    @property
    def has_failed(self) -> bool:
        return None in self._watches.values() or not all(each.is_alive() for each in self._observer.emitters)

    def is_watching(self, folder: str) -> bool:
        return folder in self._watches

    def stop(self) -> None:
        self._observer.stop()
