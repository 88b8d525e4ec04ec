"""Consent, the tailer and the backfill on a real store and real files, in the test's own process."""

import os
import subprocess
from types import SimpleNamespace

from support.clocks import SettableClock, pause
from support.in_process import OpenCore
from support.transcripts import ClaudeTranscript
from zm.base.paths import find_paths
from zm.capture.transcripts import oldest_first
from zm.consent import switch
from zm.projects.places import locate


class Capturing(OpenCore):
    def __init__(self, root):
        self.root, self.home = root, root / "home"
        self.home.mkdir()
        super().__init__(find_paths({"HOME": str(self.home)}), self.home, SettableClock())

    def open(self):
        super().open()
        self.projects, self.consent, self.follower = self.core.projects, self.core.consent, self.core.follower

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
        self.core.backfill.run(oldest_first(self.core.sources.all()), lambda _done, _total: None)
        return self.stored()

    def captured(self):
        self.scan()
        return self.stored()

    def stored(self):
        with self.store._database.read() as connection:
            return [text for (text,) in connection.execute("SELECT text FROM turns ORDER BY number")]
