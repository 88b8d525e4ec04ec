"""Plays random switches, markers, changes of the clock, restarts and backfills against a real store and real files."""

import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from support.capturing import Capturing, pause
from zm.projects.places import locate

FOLDERS = st.sampled_from(["shop", "shop-clone", "blog"])


def project_of(folder):
    return folder.removesuffix("-clone")


class Consenting(RuleBasedStateMachine):
    """What was said under a refusal is never stored, and what was said without consent only by a backfill.

    What was said with consent is stored if it is read before anything else changes.
    """

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.zm = Capturing(Path(self.scratch.name).resolve())
        for name in ("shop", "shop-clone", "blog"):
            (self.zm.home / name / ".git").mkdir(parents=True)
            (self.zm.home / name / ".git/config").write_text(
                f'[remote "origin"]\nurl = git@example.com:{project_of(name)}'
            )
            self.zm.projects.attach(locate(str(self.zm.home / name)))
        self.transcripts, self.marked = {}, set()
        self.is_on_for_all = self.is_off_for_all = False
        self.chosen = {}  # "on" or "off", by project.
        self.has_been_on = set()
        self.refused, self.unasked, self.count = set(), {}, 0

    def teardown(self):
        self.zm.close()
        self.scratch.cleanup()

    def is_on(self, project):
        return self.chosen.get(project, "on" if self.is_on_for_all else None) == "on"

    def is_ignored(self, project):
        return any(project_of(folder) == project for folder in self.marked)

    def note_what_is_on(self):
        self.has_been_on |= set(filter(self.is_on, ["shop", "blog"]))

    @rule(folder=FOLDERS, action=st.sampled_from(["on", "off"]))
    def switch(self, folder, action):
        if action == "off" or not self.is_ignored(project_of(folder)):
            self.zm.switch(action, self.zm.home / folder)
            self.chosen[project_of(folder)] = action
            self.is_off_for_all &= action == "off"
            self.note_what_is_on()

    @rule(action=st.sampled_from(["on", "off"]))
    def switch_all(self, action):
        self.zm.switch(action)
        self.chosen = {project: choice for project, choice in self.chosen.items() if choice == "off"}
        self.is_on_for_all, self.is_off_for_all = action == "on", action == "off"
        self.note_what_is_on()

    @rule(folder=FOLDERS)
    def put_or_take_marker(self, folder):
        marker = self.zm.home / folder / ".zero-memory-ignore"
        pause()
        marker.unlink() if folder in self.marked else marker.touch()
        self.marked ^= {folder}
        pause()

    @rule(seconds=st.sampled_from([-7200, -5, -1, 1, 5, 7200]))
    def set_clock(self, seconds):
        self.zm.clock.step(seconds)

    @rule(is_killed=st.booleans())
    def restart(self, is_killed):
        if not is_killed:
            self.zm.consent.persist()
        self.zm.close()
        self.zm.open()

    @rule(folder=FOLDERS, is_new_session=st.booleans(), is_read_at_once=st.booleans())
    def say(self, folder, is_new_session, is_read_at_once):
        project, text = project_of(folder), f"turn {self.count}"
        self.count += 1
        if is_new_session or folder not in self.transcripts:
            self.transcripts[folder] = self.zm.transcript(self.zm.home / folder)
        if is_read_at_once:
            self.zm.scan()
        self.zm.verdict(self.zm.home / folder)  # As the prompt's hook does.
        self.zm.consent.persist()
        self.transcripts[folder].say(text, at=self.zm.clock.now() + 0.001)
        pause()
        was_switched_off = self.chosen.get(project) == "off" or self.is_off_for_all or project in self.has_been_on
        if self.is_ignored(project) or (was_switched_off and not self.is_on(project)):
            self.refused.add(text)
        elif not self.is_on(project):
            self.unasked[text] = project
        elif is_read_at_once:
            assert text in self.zm.captured()

    @rule()
    def scan(self):
        self.zm.scan()

    @rule()
    def backfill(self):
        self.zm.backfill()
        self.unasked = {
            text: project
            for text, project in self.unasked.items()
            if not self.is_on(project) or self.is_ignored(project)
        }

    @invariant()
    def nothing_is_stored_without_leave(self):
        assert set(self.zm.stored()) & {*self.refused, *self.unasked} == set()


TestConsenting = Consenting.TestCase
TestConsenting.settings = settings(max_examples=40, stateful_step_count=40)
