"""The one place where consent is decided, for every client and every route."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from zm.base import path_patterns
from zm.base.clock import Clock
from zm.base.errors import Forbidden, InvalidInput
from zm.base.files import locked, read_text_file, signature, write_atomically
from zm.base.formats import jsonc
from zm.base.formats.json_patch import patch_json
from zm.base.paths import Paths
from zm.base.settings import load_settings
from zm.consent import markers
from zm.consent.ledger import BROKEN, ConsentLedger
from zm.consent.marker_history import MarkerHistory
from zm.consent.pauses import Pauses
from zm.consent.permits import ANY_TIME, Period, Permit, Standing, eras_of, with_refusals
from zm.consent.policy import CAPTURING_REASONS, Policy, policy_from, read_policy
from zm.consent.reach import CheckoutFinder, Reach, folders_and_above
from zm.projects.places import Place, locate
from zm.projects.registry import ProjectRegistry
from zm.store.local.ledger import Ledger
from zm.store.records import IgnoreSpan, Project
from zm_shims.offline import IGNORE_MARKER, is_switched_off

# In place of a project's id, for a folder that is gone and no longer speaks for any.
_RELEASED = ""


class Verdict(NamedTuple):
    reason: str
    marker: str | None = None

    @property
    def capture(self) -> bool:
        return self.reason in CAPTURING_REASONS


class Consent:
    def __init__(self, paths: Paths, stored: Ledger, projects: ProjectRegistry, clock: Clock | None = None) -> None:
        self._paths = paths
        self._projects = projects
        self._stored = stored
        self.clock = clock or Clock()
        consent_spans, ignore_spans = stored.spans()
        self._ledger = ConsentLedger(stored, consent_spans, self.clock)
        self._markers = MarkerHistory(stored, ignore_spans, self._ledger, self.clock, paths.state)
        self._pauses = Pauses(stored, self._ledger, self.clock, paths.state)
        self._finder = CheckoutFinder()
        self._lock = threading.RLock()
        self._files: tuple[object, ...] = ()
        self._policy, self._version = Policy(), BROKEN
        self.fault: str | None = None

    def refresh(self) -> Policy:
        """The policy in force. Looks at the files and the clock every time, and records any change."""
        with self._lock:
            # Before the files, so that a change made while they are read does not count as made later.
            looked_at = self.clock.now(), self.clock.monotonic()
            self._read_files()
            if self._version == self._ledger.version:
                self._ledger.observe(self._version, self._policy, None, looked_at)
            else:
                self._ledger.observe(self._version, self._policy, self._changed_at())
            return self._policy

    def observe(self) -> None:
        """Takes note of the clock and of markers that have gone. The sooner that is done, the less time is in doubt."""
        with self._lock:
            self.refresh()
            self._markers.look_again()

    def persist(self) -> None:
        with self._lock:
            self.observe()
            self._ledger.persist()

    def search_ignored_folders(self) -> None:
        """Looks for new checkouts in them, so that the next hook need not."""
        for folder in self._markers.folders():
            self._finder.inside(folder)

    def now(self) -> float:
        """The present in the ledger's time, in which a permit wants to be told when a record was written."""
        with self._lock:
            self.refresh()
            return self._ledger.now

    def time_of_change(self, file: os.stat_result, after: float) -> float:
        """The latest time in the ledger at which a file can have changed, given that it did so after that time."""
        with self._lock:
            self.refresh()
            return self._ledger.latest_time(self.clock.changed_at(file), after)

    def pause_for(self, seconds: float) -> None:
        """Zero ends a pause, and infinity begins one that only the user ends."""
        with self._lock:
            self.persist()
            self._pauses.last_for(seconds)

    def pause_left(self) -> float:
        """Returns the seconds for which a pause goes on. Every hook asks, so outside a pause it takes no lock."""
        if not self._pauses.has_open_pause():
            return 0
        with self._lock:
            self.refresh()
            return self._pauses.seconds_left()

    def is_paused(self, variables: Mapping[str, str] | None = None) -> bool:
        """Whether a caller with these variables is to get no briefing, and have nothing captured."""
        return is_switched_off(variables or {}) or self.pause_left() > 0

    def switch_session_off(self, session_id: str) -> None:
        """From now on nothing of this session is captured, whenever it was said."""
        with self._lock:
            self._pauses.switch_off(session_id)

    def ignore_marker(self, place: Place, *, is_urgent: bool = False) -> str | None:
        """The marker that switches zero-memory off here, which may lie in another clone.

        A hook's question is urgent: it does not wait for ignored folders to be searched for new checkouts again.
        """
        checkouts = self._finder.of_same_repository(place, self._markers.folders(), is_urgent=is_urgent)
        found = markers.project_ignore_markers(place, self._projects, checkouts)
        if found:
            with self._lock:
                self.refresh()
                for marker in found:
                    self._markers.note_marker(marker)
        return next(iter(found), None)

    def is_or_was_left_ignored(self, place: Place) -> bool:
        """A folder that has been moved or deleted with its marker counts as ignored too."""
        return bool(self.ignore_marker(place) or self._vanished_marker(place))

    def is_refused(self, place: Place) -> bool:
        """Whether the user has said no to this folder in any way, or may have in a file that cannot be read."""
        refusals = self.refresh().refusals(self.reach(place))
        return bool(refusals) or self._version == BROKEN or self.is_or_was_left_ignored(place)

    def was_ever_refused(self, place: Place) -> bool:
        """Whether there is a time that no backfill reads here."""
        return any(era.standing == Standing.REFUSED for era in self.permit(place, reach_back=True).eras)

    def is_project_ignored(self, project: Project) -> bool:
        return self._project_marker(project) is not None

    def refuse_if_project_ignored(self, project: Project) -> None:
        if marker := self._project_marker(project):
            raise Forbidden(f"zero-memory is switched off in the project {project.name} by {marker}.")

    def is_project_denied(self, project: Project) -> bool:
        """Whether ingest.json denies the folder of any of its checkouts, or cannot be read and so might."""
        policy, places = self.refresh(), map(locate, self._projects.roots(project))
        if self._version == BROKEN:
            return True
        reaches = map(self.reach, places) if policy.denials else ()
        return any(policy.denials_of(each) for each in reaches if each.place.root not in each.taken_over)

    def refuse_if_ignored(self, place: Place) -> None:
        if marker := self.ignore_marker(place):
            raise Forbidden(f"zero-memory is switched off here by {marker}. Remove that file to use it.")

    def verdict(self, place: Place) -> Verdict:
        if marker := self.ignore_marker(place):
            return Verdict("project-ignored", marker)
        return Verdict(self.reason_under(self.refresh(), place))

    def reason_under(self, policy: Policy, place: Place) -> str:
        has_marker = policy.allowlist is not None and bool(markers.allow_markers(place))
        return policy.reason(self.reach(place), allow_marker=has_marker)

    def reach(self, place: Place) -> Reach:
        project_id, claims = self._projects.find(place).id, self._stored.claims()
        roots = list(dict.fromkeys([place.root, place.main_root, *self._projects.former_roots(project_id)]))
        taken_over = [
            root
            for root in roots
            if claims.get(root, project_id) != project_id and not (claims[root] == _RELEASED and os.path.isdir(root))
        ]
        with self._lock:
            denials = self._ledger.denials()
        refused = [folder for entry in denials for folder in path_patterns.fixed_folders(entry)]
        found = self._finder.of_same_repository(place, [*refused, *self._markers.folders()])
        return Reach(place, [root for root in roots if root not in taken_over], taken_over, found)

    def claim(self, place: Place) -> list[str] | None:
        """From now on this path stands for this project. Returns the other paths of any that it stood for."""
        project_id, before = self._projects.attach(place).id, self._stored.claims().get(place.main_root)
        self._stored.save_claim(place.main_root, project_id)
        if before is None or before in (_RELEASED, project_id):
            return None
        return [root for root in self._projects.former_roots(before) if root != place.main_root]

    def release_vanished_checkouts(self, place: Place) -> None:
        """Ends a denial that reaches this project only from checkouts that are gone. The past stays refused."""
        policy, reach = self.refresh(), self.reach(place)
        gone = [root for root in reach.own if not os.path.isdir(root)]
        remaining = Reach(place, [root for root in reach.own if root not in gone], reach.taken_over, reach.found)
        if not policy.denials_of(reach) or policy.denials_of(remaining):
            return
        with self._lock:
            for since, until in self._refused_periods(reach):
                self._markers.add(IgnoreSpan(place.main_root, since, min(until, self.now())))
        for root in gone:
            if policy.denials_of(Reach(place, [root])):
                self._stored.save_claim(root, _RELEASED)

    def permit(
        self, place: Place, *, reach_back: bool, other_folders: Sequence[str] = (), session_id: str | None = None
    ) -> Permit:
        """Ask after reading the records, so that a withdrawal made meanwhile counts.

        A refusal in one of the workspace's `other_folders` keeps the conversation out too, and so does one of a
        repository that the session has stepped into.
        """
        inner = locate(place.folder) if place.folder != place.root else place
        others = [*map(locate, other_folders), *([inner] if inner.common_git_dir != place.common_git_dir else [])]
        policy, reach = self.refresh(), self.reach(place)
        is_ignored = any(map(self.is_or_was_left_ignored, [place, *others]))
        reaches, allow_markers = [self.reach(each) for each in others], markers.allow_markers(place)
        with self._lock:
            self.refresh()
            refused = [period for each in reaches for period in self._refused_periods(each)]
            for each in (reach, *reaches):
                refused += self._markers.periods(
                    each, partial(markers.is_checkout_of, place=each.place, projects=self._projects)
                )
            eras = eras_of(reach, self._ledger.versions(), self._markers.allow_marker(place, allow_markers), refused)
            is_on = eras[-1].standing == Standing.ALLOWED and not policy.is_off
            if session_id is not None and self._pauses.is_off(session_id):
                return Permit(with_refusals(eras, [ANY_TIME]), None, is_session_off=True)
            eras = with_refusals(eras, self._pauses.periods())
        if is_ignored:
            return Permit(eras, None)
        if reach_back:
            return Permit(eras, Standing.UNASKED if is_on else None)
        return Permit(eras, Standing.ALLOWED)

    def first_given_at(self) -> float | None:
        """No record older than this time, which is the wall clock's, can be captured without a backfill."""
        with self._lock:
            self.refresh()
            consenting = (each for each in self._ledger.versions() if each.policy and not each.policy.is_off)
            return min((each.since - each.clock_offset for each in consenting), default=None)

    def in_force_since(self) -> float:
        with self._lock:
            self.refresh()
            return self._ledger.since

    def edit(self, change: Callable[[dict[str, Any]], None]) -> None:
        """Change ingest.json, leaving no gap in the ledger for the projects that it does not concern."""
        file = self._paths.ingest_file
        with self._lock, locked(file.parent):
            self.refresh()
            saved = read_text_file(file)
            content = jsonc.parse_object(saved.text, file, unique_keys=True)
            before = policy_from(content, file)
            change(content)
            if policy_from(content, file) != before:
                write_atomically(file, patch_json(saved.text, content).encode(saved.encoding))
                self._read_files()
                self._ledger.observe(self._version, self._policy, None)

    def _project_marker(self, project: Project) -> str | None:
        """Returns a marker that covers any of its checkouts or, if they are all gone, one that went with them."""
        places = [locate(root) for root in self._projects.roots(project)]
        present = [each for each in places if os.path.isdir(each.root) and self._projects.find(each).id == project.id]
        found = map(self.ignore_marker, present) if present else map(self._vanished_marker, places)
        return next(filter(None, found), None)

    def _vanished_marker(self, place: Place) -> str | None:
        """A folder that has been moved or deleted with its marker stays ignored."""
        with self._lock:
            self.refresh()
            covering = folders_and_above(place)
            self._markers.look_again(covering)
            return next(
                (os.path.join(each, IGNORE_MARKER) for each in self._markers.open_folders() if each in covering), None
            )

    def _refused_periods(self, reach: Reach) -> list[Period]:
        versions = self._ledger.versions()
        refusing = {policy for policy in {each.policy for each in versions} if policy and policy.refusals(reach)}
        return [(each.since, each.until) for each in versions if each.policy in refusing]

    def _read_files(self) -> None:
        is_config_broken = bool(load_settings(self._paths.config_file, {}).file_fault)
        files = signature(self._paths.ingest_file), is_config_broken
        if files != self._files:
            try:
                policy, self.fault = read_policy(self._paths.ingest_file), None
            except InvalidInput as error:
                policy, self.fault = Policy(), str(error)
            is_broken = is_config_broken or self.fault is not None
            self._policy, self._version = (Policy(), BROKEN) if is_broken else (policy, str(files[0]))
            self._files = files

    def _changed_at(self) -> float:
        """Returns the wall clock's time at which the files that consent depends on last changed."""
        files = [self._paths.ingest_file]
        if BROKEN in (self._version, self._ledger.version):
            files.append(self._paths.config_file)
        times = []
        for file in files:
            try:
                # A link may have been pointed at a file that is older than the change.
                times += [self.clock.changed_at(os.stat(file)), self.clock.changed_at(os.lstat(file))]
            except OSError:  # If it was deleted, that changed its folder.
                is_there = file.parent.is_dir()
                times.append(self.clock.changed_at(file.parent.stat()) if is_there else self.clock.now())
        return max(times)
