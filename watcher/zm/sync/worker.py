"""Keeps the replica in step with the team server, in the background. Hooks only read what it last found."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from zm.base import clock
from zm.base.errors import InvalidInput, ZmError
from zm.base.priority import Foreground
from zm.base.settings import LoadedSettings, Settings
from zm.base.worker import Worker
from zm.consent.decisions import Consent
from zm.projects.registry import ProjectRegistry
from zm.store.local.store import Store
from zm.sync.choices import Choices
from zm.sync.health import Busy
from zm.sync.logins import Logins
from zm.sync.uploads import UploadPolicy
from zm.sync.urls import endpoint_from

if TYPE_CHECKING:
    from zm.sync.link import Link
    from zm.sync.receiving import Receiver
    from zm.sync.wire import Identity

log = logging.getLogger(__name__)

Report = Callable[[str, int], None]
SettingsNow = Callable[[], LoadedSettings]

_LOOK_SECONDS = 0.5  # For changes made here.
_FIRST_RETRY_SECONDS = 2
_MOST_WAITS_WHEN_BUSY = 20


@dataclass
class Syncer(Worker):
    """What speaks HTTP is imported only once there is a server."""

    _store: Store
    _projects: ProjectRegistry
    _consent: Consent
    logins: Logins
    _foreground: Foreground
    _settings: SettingsNow
    _on_changed: Callable[[str], None]
    _after_changes: Callable[[], None]

    def __post_init__(self) -> None:
        super().__init__()
        self._exchanging = threading.RLock()
        self._failures = 0
        self._sent_version: int | None = None  # Of the memories, when the last exchange began.
        self._faults: dict[str, ZmError | None] = {}  # By URL, as the setting spells it.
        self.synced_at: float | None = None
        self.is_server_wiping = False
        choices = Choices(self.logins.file.with_name("sync.json"))
        self.uploads = UploadPolicy(choices, self.logins, self._store, self._projects, self._consent)
        with suppress(ZmError, OSError):  # It is tried again before every exchange and sign-in.
            self.uploads.carry_over(self._settings().settings)

    def step(self) -> float:
        settings = self._settings().settings
        self._sent_version = self._store.memories.version if settings.server_url else None
        self._failures = self._failures + 1 if settings.server_url and not self._try_exchange() else 0
        retry = _FIRST_RETRY_SECONDS * 2.0 ** min(self._failures - 1, 12) if self._failures else math.inf
        return min(settings.sync_interval_seconds, retry)

    def _rest(self, seconds: float | None) -> None:
        """A change made on this machine ends the rest early."""
        if self._sent_version is None or seconds is None:
            super()._rest(seconds)
            return
        deadline = time.monotonic() + seconds
        while not self._wanted.wait(min(_LOOK_SECONDS, seconds)):
            if time.monotonic() >= deadline or self._store.memories.version != self._sent_version:
                return

    def fault(self, settings: Settings) -> ZmError | None:
        return self._faults.get(settings.server_url or "")

    def warning(self, settings: Settings) -> str:
        """One line for a briefing, or none."""
        if not settings.server_url:
            return ""
        if fault := self.fault(settings):
            return f"zero-memory is working from this machine's copy. {fault}"
        if any(not each.reported for each in self._store.replica.rejections(since=clock.now())):
            return "zero-memory: the team server has refused a change. `zm sync` says which, and why."
        return ""

    def take_notice(self, settings: Settings) -> str:
        """Says, once, what goes on syncing for someone who signed in when everything did."""
        key, choice = self.uploads.account_key(), self.uploads.choice()
        if not (key and choice.is_untold and settings.server_url):
            return ""
        with self.uploads.choosing(key, settings) as stored:
            stored.is_untold = False
        names = sorted(project.name for project in self.uploads.syncing_projects(settings, choice))
        names += ["your personal and core memories"] if choice.personal else []
        return (
            "zero-memory now syncs only what you choose. From your earlier sign-in, these go on syncing: "
            f"{', '.join(names) or 'nothing'}. Refused folders do not, and a new project does once you run "
            "`zm project --sync` in it. `zm project --no-sync` and `zm login --no-personal` stop one."
        )

    def link(self, settings: Settings, url: str | None = None) -> "Link":
        from zm.sync.link import Link

        if not (url := url or settings.server_url):
            raise InvalidInput("No team server is connected. Run `zm connect URL` first.")
        return Link(endpoint_from(url), settings, self.logins)

    def check(self, settings: Settings) -> None:
        """Asks the server now, and briefly."""
        from zm.sync.exchange import identify

        try:
            self.is_server_wiping = identify(self.link(settings)).is_wiping
        except ZmError as error:
            self._faults[settings.server_url or ""] = error
            return
        # An exchange can fail where this succeeds, so only one that works clears the fault.
        if self.fault(settings):
            self._await_recovery(settings)

    def paused(self) -> AbstractContextManager[object]:
        """No exchange runs meanwhile."""
        return self._exchanging

    def count_lost_by(self, identity: "Identity") -> int:
        return self._receiver().count_lost_by(identity)

    def adopt(self, identity: "Identity", settings: Settings) -> None:
        with self._exchanging:
            account = self._receiver().adopt(identity)
            self._store.replica.save_account(replace(account, teams=account.teams | identity.teams))
            self._store.replica.want_hidden_again()
            self._faults.pop(settings.server_url or "", None)
        self._after_changes()
        self.wake()

    def exchange(self, settings: SettingsNow, report: Report) -> None:
        """Raises ZmError."""
        url = settings().settings.server_url or ""
        while not self._exchanging.acquire(timeout=1):
            report("Waiting for the server", 0)
        version = self._store.memories.version
        try:
            self._exchange_patiently(settings, report)
            self._faults[url], self.synced_at = None, clock.now()
        except ZmError as error:
            self._faults[url] = error
            raise
        finally:
            self._exchanging.release()
            if self._store.memories.version != version:
                self._after_changes()

    def _exchange_patiently(self, settings: SettingsNow, report: Report) -> None:
        from zm.sync.exchange import Exchange
        from zm.sync.sending import Sender

        url = settings().settings.server_url

        def current() -> Settings:
            loaded = settings()
            if loaded.file_fault:  # It may name projects that must stay here.
                raise InvalidInput(
                    f"Nothing is exchanged with the team server until this is fixed: {loaded.file_fault}"
                )
            if loaded.settings.server_url != url:
                raise InvalidInput("The team server was changed during the exchange. Run `zm sync`.")
            self._foreground.give_way()
            return loaded.settings

        def note_progress(step: str, done: int) -> None:
            if done:  # A long exchange that is getting somewhere.
                self._faults[url or ""] = None
            report(step, done)

        link, receiver = self.link(current()), self._receiver()
        self.uploads.carry_over(current())
        self._projects.notice_new_remotes()
        sender = Sender(self._store, self._projects, link, lambda: self.uploads.allowance(current()), receiver)
        exchange = Exchange(link, self._store.replica, sender, receiver, note_progress)
        for waits_left in reversed(range(_MOST_WAITS_WHEN_BUSY)):
            try:
                exchange.run(lambda: current().upload_turns)
                self.is_server_wiping = exchange.is_server_wiping
                break
            except Busy as busy:
                if not waits_left:
                    raise
                report("Waiting for the server's rate limit", 0)
                time.sleep(busy.seconds)
        self._consent.refresh()
        if self._consent.fault:  # Every project has counted as denied.
            raise InvalidInput(f"Projects are not sent to the team server until this is fixed: {self._consent.fault}")

    def _try_exchange(self) -> bool:
        try:
            self.exchange(self._settings, lambda _step, _done: None)
        except ZmError:
            return False
        except Exception:
            log.exception("The exchange with the team server failed")
            self._faults[self._settings().settings.server_url or ""] = ZmError("Syncing failed; see `zm logs`.")
            return False
        return True

    def _await_recovery(self, settings: Settings) -> None:
        before, deadline = self.fault(settings), time.monotonic() + _FIRST_RETRY_SECONDS
        if not self.is_running:
            self.step()
            return
        self.wake()
        while self.fault(settings) is before and time.monotonic() < deadline:
            time.sleep(0.02)

    def _receiver(self) -> "Receiver":
        from zm.sync.receiving import Receiver

        return Receiver(self._store, self._projects, self._on_changed)
