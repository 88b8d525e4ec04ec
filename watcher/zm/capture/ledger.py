"""When each version of consent was in force. Time that it cannot vouch for belongs to no span, and so counts as off."""

import math
import os
import time
from dataclasses import asdict

from zm.capture.markers import ignored_since
from zm.capture.policy import Policy
from zm.store.protocol import Ledger
from zm.store.records import ConsentSpan, IgnoreSpan

Period = tuple[float, float]


class ConsentLedger:
    """Not thread-safe. The last span is the open one; its `until` is when it was last seen to hold."""

    def __init__(self, stored: Ledger) -> None:
        self._stored = stored
        self._spans, self._ignores = stored.spans()

    @property
    def version(self) -> str | None:
        return self._spans[-1].version if self._spans else None

    @property
    def since(self) -> float:
        return self._spans[-1].since

    def confirm(self, at: float) -> None:
        self._spans[-1].until = max(self._spans[-1].until, at)

    def begin(self, version: str, policy: Policy, since: float) -> None:
        previous = self._spans[-1:]
        if previous:
            since = max(since, previous[0].until, math.nextafter(previous[0].since, math.inf))
        span = ConsentSpan(since, since, version, asdict(policy))
        self._stored.save_consent([*previous, span])
        self._spans.append(span)

    def persist(self) -> None:
        self._stored.save_consent(self._spans[-1:])

    def policies(self) -> list[tuple[Period, Policy]]:
        """Those under which anything could be captured."""
        periods = [
            ((span.since, math.inf if span is self._spans[-1] else span.until), Policy(**span.policy))
            for span in self._spans
        ]
        return [(period, policy) for period, policy in periods if not policy.is_off]

    def note_ignored(self, folder: str, since: float) -> None:
        if not any(span.folder == folder and span.until is None for span in self._ignores):
            span = IgnoreSpan(folder, since, None)
            self._stored.save_ignore(span)
            self._ignores.append(span)

    def ignored_periods(self, folders: list[str]) -> list[Period]:
        spans = [span for span in self._ignores if span.folder in folders]
        for span in spans:
            # A folder that was deleted with its marker stays ignored.
            if span.until is None and os.path.isdir(span.folder) and ignored_since(span.folder) is None:
                # Removing the marker changed the folder, so it cannot have gone later than that.
                span.until = min(time.time(), os.stat(span.folder).st_ctime)
                self._stored.save_ignore(span)
        return [(span.since, math.inf if span.until is None else span.until) for span in spans]
