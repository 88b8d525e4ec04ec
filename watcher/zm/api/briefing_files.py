"""Keeps a project's briefing in a file, for a client that may not hear its hooks."""

import threading
from collections.abc import Callable

from zm.base.errors import ZmError
from zm.base.files import Signature, read_text_file, signature, write_atomically
from zm.base.paths import Paths
from zm.base.settings import Settings
from zm.briefing.audience import Audience
from zm.briefing.briefer import Briefer
from zm.clients.config_entries import BriefingFile
from zm.clients.table import CLIENTS
from zm.consent.decisions import Consent
from zm.install.layout import briefing_files
from zm.install.record import Installation
from zm.projects.git import is_tracked
from zm.projects.places import locate
from zm.projects.registry import ProjectRegistry
from zm.store.checkout_view import all_checkouts


class BriefingFiles:
    def __init__(
        self,
        paths: Paths,
        projects: ProjectRegistry,
        consent: Consent,
        briefer: Briefer,
        settings: Callable[[], Settings],
    ) -> None:
        self._paths = paths
        self._projects = projects
        self._consent = consent
        self._briefer = briefer
        self._settings = settings
        self._lock = threading.Lock()
        self._record_version: Signature | None = None
        self._files: list[tuple[Installation, BriefingFile]] = []
        self.failures: dict[str, str] = {}

    def refresh(self) -> None:
        """Rewrites the files that are out of date. It costs one stat if none is installed."""
        # Briefing another checkout must not change which one the caller's request sees.
        with self._lock, all_checkouts():
            if (version := signature(self._paths.installs_file)) != self._record_version:
                self._record_version, self._files, self.failures = version, briefing_files(self._paths), {}
            for installation, entry in self._files:
                try:
                    self._write(installation, entry)
                    self.failures.pop(str(entry.file), None)
                except (ZmError, OSError) as error:
                    self.failures[str(entry.file)] = f"{entry.file} is out of date: {error}"

    def _write(self, installation: Installation, entry: BriefingFile) -> None:
        if installation.project is None or not entry.file.parent.is_dir():
            return
        place, text = locate(installation.project), entry.header
        if not (self._consent.ignore_marker(place) or self._consent.is_paused()):
            can = CLIENTS[installation.client].profile.can
            audience = Audience(place, self._projects.attach(place), self._settings(), can, reads_later=True)
            text += self._briefer.session_briefing(audience).text + "\n"
        if read_text_file(entry.file).text != text:
            # A checkout could have put either there, to have memories committed or another file overwritten.
            if entry.file.is_symlink() or is_tracked(entry.file):
                raise ZmError("it is a link, or is tracked by git. Remove it.")
            write_atomically(entry.file, text.encode(), durable=False)
