"""When folders have held the ignore marker, in the time of the consent ledger."""

import math
import os
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path

import orjson

from zm.base.clock import Clock
from zm.base.files import is_within, upwards
from zm.consent.ledger import ConsentLedger
from zm.consent.markers import ALLOW_MARKER, ignore_marker_of, refusing_marker_of
from zm.consent.permits import AllowMarker, Period
from zm.consent.reach import Reach, folders_and_above
from zm.projects.places import Place
from zm.store.local.ledger import Ledger
from zm.store.records import IgnoreSpan
from zm_shims.offline import MARKERS_FOLDER


class MarkerHistory:
    """The history is not thread-safe. A folder that was deleted or moved with its marker stays ignored."""

    def __init__(
        self, stored: Ledger, spans: list[IgnoreSpan], ledger: ConsentLedger, clock: Clock, state: Path
    ) -> None:
        self._stored = stored
        self._spans = {(span.folder, span.since): span for span in spans}
        self._ledger = ledger
        self._clock = clock
        self._seen_by_hooks = state / MARKERS_FOLDER
        self._seen_at: dict[str, float] = {}

    def folders(self) -> list[str]:
        """Returns the folders that have ever held a marker. Hooks call this without the lock, hence the copy."""
        return list(dict.fromkeys(folder for folder, _ in list(self._spans)))

    def open_folders(self) -> list[str]:
        """Returns the folders that still held their marker when they were last looked at."""
        return [span.folder for span in self._spans.values() if span.until is None]

    def note_marker(self, marker: str) -> None:
        folder, placed_at = os.path.dirname(marker), 0.0
        with suppress(OSError):
            placed_at = self._clock.changed_at(os.lstat(marker))
        self._seen_at[folder] = self._ledger.now
        self._begin(folder, placed_at)

    def allow_marker(self, place: Place, present: Mapping[str, os.stat_result]) -> AllowMarker:
        """Notes when each allow marker was first there, as an empty span under the file's own path.

        Removing the marker switches capture off, and that could not be told later from never having had one.
        """
        paths = {os.path.join(folder, ALLOW_MARKER) for folder in folders_and_above(place)}
        first = {path: since for path, since in self._spans if path in paths}
        times = {path: self._ledger.latest_time(self._clock.changed_at(status)) for path, status in present.items()}
        for path in times.keys() - first.keys():
            self.add(IgnoreSpan(path, times[path], times[path]))
        since = min(times.values(), default=math.inf)
        return AllowMarker(min([since, *first.values()]), since)

    def add(self, span: IgnoreSpan) -> None:
        self._stored.save_ignore(span)
        self._spans[span.folder, span.since] = span

    def look_again(self, folders: Collection[str] | None = None) -> None:
        """Ends the spans of markers that have gone, in these folders or else in all."""
        self._take_sightings()
        self._end_those_gone(folders)

    def periods(self, reach: Reach, is_checkout: Callable[[str], bool]) -> list[Period]:
        """Returns the periods in which a marker covered the folder, in any checkout of its project."""
        self._take_sightings()
        if not self._spans:  # Listing the folders of a project with many clones is slow.
            return []
        folders, own = set(reach.folders), folders_and_above(reach.place)
        self._end_those_gone(folders)
        periods = []
        for span in [span for span in self._spans.values() if span.folder in folders]:
            if span.until is not None:
                periods.append((span.since, span.until))
            elif span.folder in own:
                periods.append((span.since, math.inf))
            elif refusing_marker_of(span.folder):
                periods.append((span.since, self._end_for_other_checkouts(span, reach, is_checkout)))
        return periods

    def _end_for_other_checkouts(self, span: IgnoreSpan, reach: Reach, is_checkout: Callable[[str], bool]) -> float:
        """A marker that stays in place refuses a project only until its last checkout there is moved or deleted.

        That time is stored as a span of the remaining checkout, since the folders' times that show it will move on.
        """
        checkouts = (*reach.own, *reach.found)
        covered = [root for root in checkouts if is_within(root, span.folder) or is_within(span.folder, root)]
        key = reach.place.main_root, math.nextafter(span.since, -math.inf)
        until = (self._spans[key].until or 0.0) if key in self._spans else 0.0
        if any(map(is_checkout, covered)):
            if until >= span.since:  # A checkout has come back, so the stored end no longer holds.
                self.add(IgnoreSpan(*key, key[1]))
            return math.inf
        if until < span.since:
            changes = [self._last_change(path) for root in covered for path in (f"{root}/.git", os.path.dirname(root))]
            until = max([span.since, *changes])
            self.add(IgnoreSpan(*key, until))
        return until

    def _last_change(self, path: str) -> float:
        """Removing a path changes the folder above it, so that folder's time stands for one that is gone."""
        status = os.stat(next(filter(os.path.exists, upwards(path))))
        return self._ledger.latest_time(self._clock.changed_at(status))

    def _begin(self, folder: str, placed_at: float) -> None:
        if folder not in self.open_folders():
            self.add(IgnoreSpan(folder, self._ledger.earliest_time(placed_at), None))

    def _take_sightings(self) -> None:
        """A hook that finds no daemon leaves a note of the marker, which may be gone before a daemon runs."""
        for file in self._seen_by_hooks.glob("*.json"):
            with suppress(ValueError, LookupError, TypeError):
                sighting = orjson.loads(file.read_bytes())
                self._begin(str(sighting["folder"]), float(sighting["since"]))
            with suppress(OSError):
                file.unlink()

    def _end_those_gone(self, folders: Collection[str] | None) -> None:
        for span in list(self._spans.values()):
            if span.until is None and (folders is None or span.folder in folders):
                self._end_if_gone(span)

    def _end_if_gone(self, span: IgnoreSpan) -> None:
        folder, now = span.folder, self._ledger.now
        if ignore_marker_of(folder):
            self._seen_at[folder] = now
        elif os.path.isdir(folder):
            # Removing the marker changed the folder, so it cannot have gone later than that.
            seen_at = max(span.since, self._seen_at.get(folder, span.since))
            until = self._ledger.latest_time(self._clock.changed_at(os.stat(folder)), after=seen_at)
            self.add(IgnoreSpan(folder, span.since, max(until, seen_at)))
        elif now > span.since and not any(
            each.folder == folder and each.until == span.since for each in self._spans.values()
        ):
            # Nobody can remove this marker any more, so for the project's other clones its time ends here.
            self.add(IgnoreSpan(folder, now, None))
            self.add(IgnoreSpan(folder, span.since, now))
