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
from zm.base.paths import Paths
from zm.base.priority import Foreground
from zm.base.settings import LoadedSettings, Settings
from zm.base.worker import Worker
from zm.consent.decisions import Consent
from zm.projects.places import locate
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
_WITHDRAWAL_SECONDS = 5
_MOST_WAITS_WHEN_BUSY = 20


@dataclass
class Syncer(Worker):
    """What speaks HTTP is imported only once there is a server."""

    _store: Store
    _projects: ProjectRegistry
    _consent: Consent
    _paths: Paths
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
        self.logins = Logins(self._paths.login_file, self._paths.home)
        choices, config_file = Choices(self._paths.state / "sync.json"), self._paths.config_file
        self.uploads = UploadPolicy(choices, self.logins, self._store, self._projects, self._consent, config_file)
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
        """Returns one line for a briefing, or an empty text."""
        if not settings.server_url:
            return ""
        if fault := self.fault(settings):
            return f"zero-memory is working from this machine's copy. {fault}"
        if any(not each.reported for each in self._store.replica.rejections(since=clock.now())):
            return "zero-memory: the team server has refused a change. `zm sync` says which, and why."
        return ""

    def take_notice(self, settings: Settings) -> str:
        return self.uploads.take_notice(settings)

    def send_withdrawals(self, settings: Settings) -> bool:
        """Waits a moment for erasures and take-backs to reach the server. Returns whether they all have."""
        is_owed, fault = self._store.replica.has_unsent_withdrawals, self.fault(settings)
        if settings.server_url and is_owed():
            self._exchange_until(lambda: not is_owed() or self.fault(settings) is not fault, _WITHDRAWAL_SECONDS)
        return not is_owed()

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
        if fault := self.fault(settings):
            self._exchange_until(lambda: self.fault(settings) is not fault, _FIRST_RETRY_SECONDS)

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
        version = self._store.memories.version, self._store.conversations.version_of()
        try:
            self._exchange_patiently(settings, report)
            self._faults[url], self.synced_at = None, clock.now()
        except ZmError as error:
            self._faults[url] = error
            raise
        finally:
            self._exchanging.release()
            if (self._store.memories.version, self._store.conversations.version_of()) != version:
                self._after_changes()

    def _exchange_patiently(self, settings: SettingsNow, report: Report) -> None:
        from zm.sync.downloading import Downloader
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
        downloader = Downloader(self._store, self._projects, link, lambda: self._downloading(current()))
        exchange = Exchange(link, self._store.replica, sender, receiver, downloader, note_progress)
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

    def _downloading(self, settings: Settings) -> list[str]:
        """Returns the projects that sync, lie on this machine, and in which capture has not been refused."""
        projects = self.uploads.syncing_projects(settings, self.uploads.choice()) if settings.download_turns else []
        places = {each.id: list(map(locate, self._projects.roots(each))) for each in projects}
        return [each for each, own in places.items() if own and not any(map(self._consent.is_refused, own))]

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

    def _exchange_until(self, is_done: Callable[[], bool], seconds: float) -> None:
        if not self.is_running:
            self.step()
            return
        self.wake()
        deadline = time.monotonic() + seconds
        while not is_done() and time.monotonic() < deadline:
            time.sleep(0.02)

    def _receiver(self) -> "Receiver":
        from zm.sync.receiving import Receiver

        def before_switch(key: str) -> None:
            self.uploads.switch_off_settings(key, self._settings().settings)

        return Receiver(self._store, self._projects, self._on_changed, before_switch)
