"""Consent, the tailer and the backfill on a real store and real files, in the test's own process."""

import os
import subprocess
import time
from bisect import bisect_right
from types import SimpleNamespace

from support.transcripts import ClaudeTranscript
from zm.base.clock import Clock
from zm.base.paths import find_paths
from zm.base.priority import Foreground
from zm.capture.backfill import Backfill
from zm.capture.follower import Follower
from zm.capture.tailer import Tailer
from zm.capture.transcripts import Source, oldest_first
from zm.clients.table import CLIENTS
from zm.consent import switch
from zm.consent.decisions import Consent
from zm.projects.places import locate
from zm.projects.registry import ProjectRegistry
from zm.store.local.store import Store


def pause():
    """File times come from a clock that ticks every few milliseconds."""
    time.sleep(0.012)


class SettableClock(Clock):
    """A machine's clock that can be set, with the file times that would follow from that."""

    def __init__(self):
        self._set_at, self._errors = [0.0], [0.0]

    def step(self, seconds):
        pause()
        self._set_at.append(time.time())
        self._errors.append(self._errors[-1] + seconds)
        pause()

    def now(self):
        return time.time() + self._errors[-1]

    def changed_at(self, status):
        return status.st_ctime + self._errors[bisect_right(self._set_at, status.st_ctime) - 1]


class Capturing:
    def __init__(self, root):
        self.root, self.home, self.clock = root, root / "home", SettableClock()
        self.home.mkdir()
        self.paths = find_paths({"HOME": str(self.home)})
        self.paths.data.mkdir(parents=True)
        self.sources = [
            Source(str(self.home / folder), CLIENTS[client].transcripts)
            for client, folder in (("claude", ".claude/projects"), ("codex", ".codex/sessions"))
        ]
        self.open()

    def open(self):
        self.store = Store(self.paths.store_file)
        self.projects = ProjectRegistry(self.store.projects)
        self.consent = Consent(self.paths, self.store.ledger, self.projects, self.clock)
        tailer = Tailer(self.store, self.consent, self.projects, Foreground())
        self.follower = Follower(
            tailer,
            self.store.conversations,
            self.consent,
            forms=[source.form for source in self.sources],
            sources=lambda: self.sources,
            scan_interval=lambda: 15,
            on_turns=lambda _turns: None,
        )
        self._backfill = Backfill(tailer, self.follower, self.store.conversations, self.consent)

    def close(self):
        self.store.close()

    def git(self, folder, *arguments):
        identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
        environment = {"HOME": str(self.home), "PATH": os.defpath}
        subprocess.run(["git", *identity, *arguments], cwd=folder, env=environment, check=True, capture_output=True)

    def repository(self, name, remote=None):
        folder = self.home / name
        folder.mkdir(parents=True, exist_ok=True)
        self.git(folder, "init", "-q")
        self.git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
        if remote:
            self.git(folder, "remote", "add", "origin", remote)
        return folder

    def write_consent(self, text):
        self.paths.ingest_file.parent.mkdir(parents=True, exist_ok=True)
        self.paths.ingest_file.write_text(text)
        pause()

    def switch(self, action, folder=None):
        """As `zm capture` does it. Without a folder it is for all projects."""
        if folder is None:
            (switch.turn_on_everywhere if action == "on" else switch.turn_off_everywhere)(self.consent)
        else:
            (switch.turn_on if action == "on" else switch.turn_off)(self.consent, locate(str(folder)))
        self.scan()

    def verdict(self, folder):
        return self.consent.verdict(locate(str(folder)))

    def transcript(self, folder):
        return ClaudeTranscript(SimpleNamespace(home=self.home, project=folder))

    def say(self, folder, text):
        return self.transcript(folder).say(text, at=self.clock.now() + 0.001)

    def scan(self):
        self.follower.catch_up(0)
        assert self.follower.failures == {}

    def backfill(self):
        self._backfill.run(oldest_first(self.sources), lambda _done, _total: None)
        return self.stored()

    def captured(self):
        self.scan()
        return self.stored()

    def stored(self):
        with self.store._database.read() as connection:
            return [text for (text,) in connection.execute("SELECT text FROM turns ORDER BY number")]
