"""When each version of consent was in force. Time that it cannot vouch for belongs to no span, and so counts as off.

The ledger keeps a time of its own, which never runs backwards. It equals the wall clock until that is set back. From
then on it is ahead by a span's `clock_offset`, and one reading of the wall clock can stand for several of its times.
"""

import math
from dataclasses import asdict
from typing import NamedTuple

from zm.base.clock import FILE_CLOCK_SLACK_SECONDS, Clock
from zm.consent.policy import Policy
from zm.store.local.ledger import Ledger
from zm.store.records import ConsentSpan

# The version in force while a file that consent depends on cannot be read.
BROKEN = "broken config"
_LEAST_STEP_BACK_SECONDS = 0.5


class Version(NamedTuple):
    since: float
    until: float
    clock_offset: float
    policy: Policy | None  # None where the ledger does not know what the user wanted.


class ConsentLedger:
    """The ledger is not thread-safe. The last span is the open one; its `until` is when it was last seen to hold."""

    def __init__(self, stored: Ledger, spans: list[ConsentSpan], clock: Clock) -> None:
        self._stored = stored
        self._clock = clock
        self._spans = spans
        self._policies = [_policy_in(span) for span in spans]
        self._observed_at: float | None = None  # By the monotonic clock.

    @property
    def version(self) -> str | None:
        return self._spans[-1].version if self._spans else None

    @property
    def since(self) -> float:
        return self._spans[-1].since

    @property
    def now(self) -> float:
        """The present, as of the last call to `observe`."""
        return self._spans[-1].until

    def observe(
        self, version: str, policy: Policy, changed_at: float | None, looked_at: tuple[float, float] | None = None
    ) -> None:
        """This version is in force now. A new one has been since `changed_at` by the wall clock, or else begins now.

        `looked_at` is what the wall clock and the monotonic one showed, if that was a moment ago.
        """
        wall, monotonic = looked_at or (self._clock.now(), self._clock.monotonic())
        elapsed = 0.0 if self._observed_at is None else monotonic - self._observed_at
        if not self._spans:
            self._begin(version, policy, wall if changed_at is None else min(changed_at, wall), 0.0)
        last = self._spans[-1]
        has_held = version == last.version or changed_at is None
        offset, expected = last.clock_offset, last.until + elapsed
        if wall + offset < expected - _LEAST_STEP_BACK_SECONDS:
            # The clock was set back at some moment since the last look. Both readings get the whole of that time.
            offset = expected + elapsed - wall
            if has_held:
                last.until = expected
                self._begin(last.version, self._policies[-1], expected, offset)
            else:
                self._begin(version, policy, expected + elapsed, offset)
        now = max(wall + offset, self._spans[-1].until)
        if version != self.version:
            if changed_at is None:
                self._spans[-1].until = now
            is_plausible = changed_at is not None and self._spans[-1].since <= changed_at + offset <= now
            self._begin(version, policy, changed_at + offset if changed_at and is_plausible else now, offset)
        self._spans[-1].until = max(now, self._spans[-1].until)
        self._observed_at = monotonic

    def persist(self) -> None:
        self._stored.save_consent(self._spans[-1:])

    def versions(self) -> list[Version]:
        """The versions cover all time, in order. Before the first span nothing was allowed and nothing refused."""
        versions = [Version(-math.inf, self._spans[0].since, 0.0, Policy())]
        for span, policy in zip(self._spans, self._policies, strict=True):
            if versions[-1].until < span.since:
                versions.append(Version(versions[-1].until, span.since, versions[-1].clock_offset, None))
            until = math.inf if span is self._spans[-1] else span.until
            versions.append(Version(span.since, until, span.clock_offset, None if span.version == BROKEN else policy))
        return versions

    def denials(self) -> list[str]:
        """Every entry that has denied a folder at some time."""
        return list(dict.fromkeys(entry for policy in self._policies for entry in policy.denials))

    def earliest_time(self, wall: float) -> float:
        """The first time at which the wall clock showed this. A time that it has not shown yet is in doubt."""
        return min(self._times_of(wall), default=self.since)

    def latest_time(self, wall: float, after: float = -math.inf) -> float:
        """The last time at which the wall clock showed this, or the present if that cannot be right."""
        return max(
            (time for time in self._times_of(wall) if time >= after - FILE_CLOCK_SLACK_SECONDS), default=self.now
        )

    def _times_of(self, wall: float) -> list[float]:
        times = ((each, wall + each.clock_offset) for each in self.versions())
        return [time for each, time in times if each.since <= time <= min(each.until, self.now)]

    def _begin(self, version: str, policy: Policy, since: float, offset: float) -> None:
        previous = self._spans[-1:]
        if previous:
            since = max(since, previous[0].until, math.nextafter(previous[0].since, math.inf))
        span = ConsentSpan(since, since, version, asdict(policy), offset)
        self._stored.save_consent([*previous, span])
        self._spans.append(span)
        self._policies.append(policy)


def _policy_in(span: ConsentSpan) -> Policy:
    return Policy(**{name: tuple(globs) for name, globs in span.policy.items() if globs is not None})
