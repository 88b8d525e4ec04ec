"""The one place where consent is decided, for every client and every route."""

import math
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from zm.base import jsonc
from zm.base.errors import Forbidden, InvalidInput
from zm.base.files import read_text_file, signature, write_atomically
from zm.base.json_patch import patch_json
from zm.base.paths import Paths
from zm.base.settings import load_settings
from zm.capture import markers
from zm.capture.ledger import ConsentLedger, Period
from zm.capture.policy import CAPTURING_REASONS, Policy, Roots, policy_from, read_policy
from zm.memory.places import Place, locate
from zm.memory.projects import ProjectRegistry
from zm.store.protocol import Ledger
from zm.store.records import Project

_BROKEN_CONFIG = "broken config"


class Verdict(NamedTuple):
    reason: str
    marker: str | None = None

    @property
    def capture(self) -> bool:
        return self.reason in CAPTURING_REASONS


@dataclass(frozen=True)
class Permit:
    """When a folder's conversation may be kept."""

    allowed: list[Period]
    ignored: list[Period]

    def covers(self, earliest: float, latest: float) -> bool:
        """For a record that is known to have been written between these times."""
        for since, until in self.allowed:
            if since <= earliest and latest <= until:
                return not (
                    self.ignored and any(since <= latest and earliest <= until for since, until in self.ignored)
                )
        return False


class Consent:
    def __init__(self, paths: Paths, stored: Ledger, projects: ProjectRegistry) -> None:
        self._paths = paths
        self._projects = projects
        self._stored = stored
        self._ledger = ConsentLedger(stored)
        self._lock = threading.RLock()
        self._policy = Policy()
        self._version: str | None = None
        self.fault: str | None = None

    def refresh(self) -> Policy:
        """The policy in force. Looks at the files every time, and records any change."""
        with self._lock:
            now = time.time()
            version = self._current_version()
            if version != self._version:
                try:
                    self._policy, self.fault = read_policy(self._paths.ingest_file), None
                except InvalidInput as error:
                    self._policy, self.fault = Policy(), str(error)
                if version == _BROKEN_CONFIG:
                    self._policy = Policy()
                if version != self._ledger.version:
                    self._ledger.begin(version, self._policy, min(self._changed_at(version), now))
                self._version = version
            self._ledger.confirm(now)
            return self._policy

    def persist(self) -> None:
        with self._lock:
            self.refresh()
            self._ledger.persist()

    def ignore_marker(self, place: Place) -> str | None:
        for marker, since in markers.ignore_markers(place).items():
            with self._lock:
                self._ledger.note_ignored(os.path.dirname(marker), since)
            return marker
        return None

    def is_or_was_left_ignored(self, place: Place) -> bool:
        """Also if the folder has since been moved or deleted with its marker."""
        if self.ignore_marker(place):
            return True
        with self._lock:
            return any(until == math.inf for _, until in self._ledger.ignored_periods(markers.covering_folders(place)))

    def is_refused(self, place: Place) -> bool:
        """Whether the user has said no to this folder in any way, or may have in a file that cannot be read."""
        refusals = self.refresh().refusals(place, self.project_roots(place))
        return bool(refusals or self.fault) or self.is_or_was_left_ignored(place)

    def is_project_ignored(self, project: Project) -> bool:
        """Whether an ignore marker covers any of its checkouts."""
        return any(self.is_or_was_left_ignored(locate(root)) for root in self._projects.roots(project))

    def is_project_denied(self, project: Project) -> bool:
        """Whether ingest.json refuses any of its checkouts. A file that cannot be read counts as refusing."""
        policy, places = self.refresh(), map(locate, self._projects.roots(project))
        return bool(self.fault) or any(policy.refusals(place, self.project_roots(place)) for place in places)

    def refuse_if_ignored(self, place: Place) -> None:
        if marker := self.ignore_marker(place):
            raise Forbidden(f"zero-memory is switched off here by {marker}. Remove that file to use it.")

    def verdict(self, place: Place) -> Verdict:
        if marker := self.ignore_marker(place):
            return Verdict("project-ignored", marker)
        return Verdict(self.reason_under(self.refresh(), place))

    def reason_under(self, policy: Policy, place: Place) -> str:
        has_marker = policy.allowlist is not None and markers.allowed_since(place) is not None
        return policy.reason(place, self.project_roots(place), allow_marker=has_marker)

    def project_roots(self, place: Place) -> Roots:
        project_id, claims = self._projects.find(place).id, self._stored.claims()
        roots = [place.root, place.main_root, *self._projects.former_roots(project_id)]
        taken_over = [root for root in roots if claims.get(root, project_id) != project_id]
        return Roots([root for root in roots if root not in taken_over], taken_over)

    def claim(self, place: Place) -> list[str] | None:
        """From now on this path stands for this project. Returns the other paths of any that it stood for."""
        project_id, before = self._projects.attach(place).id, self._stored.claims().get(place.main_root)
        self._stored.save_claim(place.main_root, project_id)
        if before in (None, project_id):
            return None
        return [root for root in self._projects.former_roots(before or "") if root != place.main_root]

    def permit(self, place: Place, *, reach_back: bool) -> Permit:
        """Ask after reading the records, so that a withdrawal made meanwhile counts."""
        verdict = self.verdict(place)
        if verdict.marker:
            return Permit([], [])
        with self._lock:
            policies = self._ledger.policies()
            ignored = self._ledger.ignored_periods(markers.covering_folders(place))
        if reach_back:
            still_ignored = any(until == math.inf for _, until in ignored)
            return Permit([(-math.inf, math.inf)] if verdict.capture and not still_ignored else [], [])
        roots, marked_since = self.project_roots(place), markers.allowed_since(place)
        allowed: list[Period] = []
        for (since, until), policy in policies:
            if policy.reason(place, roots, allow_marker=False) not in CAPTURING_REASONS:
                if marked_since is None or policy.reason(place, roots, allow_marker=True) not in CAPTURING_REASONS:
                    continue
                since = max(since, marked_since)
            if allowed and allowed[-1][1] >= since:
                since = allowed.pop()[0]
            allowed.append((since, until))
        return Permit(allowed, ignored)

    def first_given_at(self) -> float | None:
        """No record older than this can be captured without a backfill."""
        with self._lock:
            self.refresh()
            return next((since for (since, _), policy in self._ledger.policies() if not policy.is_off), None)

    def in_force_since(self) -> float:
        with self._lock:
            self.refresh()
            return self._ledger.since

    def edit(self, change: Callable[[dict[str, Any]], None]) -> None:
        """Change ingest.json, leaving no gap in the ledger for the projects that it does not concern."""
        file = self._paths.ingest_file
        with self._lock:
            self.refresh()
            saved = read_text_file(file)
            content = jsonc.parse_object(saved.text, file)
            before = policy_from(content, file)
            change(content)
            policy = policy_from(content, file)
            if policy == before:
                return
            write_atomically(file, patch_json(saved.text, content).encode(saved.encoding))
            now, version = time.time(), self._current_version()
            if version != _BROKEN_CONFIG:
                self._ledger.confirm(now)
                self._ledger.begin(version, policy, now)
            self.refresh()

    def _current_version(self) -> str:
        if load_settings(self._paths.config_file, {}).file_fault:
            return _BROKEN_CONFIG
        return str(signature(self._paths.ingest_file))

    def _changed_at(self, version: str) -> float:
        files = [self._paths.ingest_file]
        if _BROKEN_CONFIG in (version, self._ledger.version):
            files.append(self._paths.config_file)
        try:
            # A link may have been pointed at a file that is older than the change.
            return max(max(os.stat(file).st_ctime, os.lstat(file).st_ctime) for file in files)
        except OSError:
            return time.time()
