"""When folders have held the ignore marker, in the time of the consent ledger."""

import math
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import orjson

from zm.base.clock import Clock
from zm.consent.ledger import ConsentLedger
from zm.consent.markers import ignore_marker_of, is_rules_only
from zm.consent.permits import Period
from zm.store.local.ledger import Ledger
from zm.store.records import IgnoreSpan
from zm_shims.offline import MARKERS_FOLDER


class MarkerHistory:
    """Not thread-safe. A folder that was deleted or moved with its marker stays ignored."""

    def __init__(
        self, stored: Ledger, spans: list[IgnoreSpan], ledger: ConsentLedger, clock: Clock, state: Path
    ) -> None:
        self._stored = stored
        self._spans = spans
        self._ledger = ledger
        self._clock = clock
        self._seen_by_hooks = state / MARKERS_FOLDER
        self._seen_at: dict[str, float] = {}

    def folders(self) -> list[str]:
        return list(dict.fromkeys(span.folder for span in self._spans))

    def note_marker(self, marker: str) -> None:
        folder, placed_at = os.path.dirname(marker), 0.0
        with suppress(OSError):
            placed_at = self._clock.changed_at(os.lstat(marker))
        self._seen_at[folder] = self._ledger.now
        self._begin(folder, placed_at)

    def add(self, span: IgnoreSpan) -> None:
        self._stored.save_ignore(span)
        self._spans[:] = [
            *(each for each in self._spans if (each.folder, each.since) != (span.folder, span.since)),
            span,
        ]

    def look_again(self, folders: Collection[str] | None = None) -> None:
        """Ends the spans of markers that have gone, in these folders or else in all."""
        self._take_sightings()
        for span in [
            span for span in self._spans if span.until is None and (folders is None or span.folder in folders)
        ]:
            self._end_if_gone(span)

    def periods(self, own: Collection[str], of_other_clones: Collection[str] = ()) -> list[Period]:
        self.look_again({*own, *of_other_clones})
        return [
            (span.since, math.inf if span.until is None else span.until)
            for span in self._spans
            if span.folder in own or (span.folder in of_other_clones and (span.until or _still_refuses(span.folder)))
        ]

    def _begin(self, folder: str, placed_at: float) -> None:
        if not any(span.folder == folder and span.until is None for span in self._spans):
            self.add(IgnoreSpan(folder, self._ledger.earliest_time(placed_at), None))

    def _take_sightings(self) -> None:
        """A hook that finds no daemon leaves a note of the marker, which may be gone before a daemon runs."""
        for file in self._seen_by_hooks.glob("*.json"):
            with suppress(ValueError, LookupError, TypeError):
                sighting = orjson.loads(file.read_bytes())
                self._begin(str(sighting["folder"]), float(sighting["since"]))
            with suppress(OSError):
                file.unlink()

    def _end_if_gone(self, span: IgnoreSpan) -> None:
        folder, now = span.folder, self._ledger.now
        if ignore_marker_of(folder):
            self._seen_at[folder] = now
        elif os.path.isdir(folder):
            # Removing the marker changed the folder, so it cannot have gone later than that.
            seen_at = max(span.since, self._seen_at.get(folder, span.since))
            until = self._ledger.latest_time(self._clock.changed_at(os.stat(folder)), after=seen_at)
            self.add(IgnoreSpan(folder, span.since, max(until, seen_at)))
        elif now > span.since and not any(each.folder == folder and each.until == span.since for each in self._spans):
            # Nobody can remove this marker any more, so for the project's other clones its time ends here.
            self.add(IgnoreSpan(folder, now, None))
            self.add(IgnoreSpan(folder, span.since, now))


def _still_refuses(folder: str) -> bool:
    marker = ignore_marker_of(folder)
    return marker is not None and not is_rules_only(marker)
