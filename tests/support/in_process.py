"""The daemon's core in the test's own process, with no background work, on a machine's real files."""

import sqlite3
import time
from contextlib import closing, nullcontext

from zm.api.catalog import perform
from zm.api.context import Context
from zm.api.runtime import Runtime
from zm.api.services import Caller
from zm.base.clock import SYSTEM
from zm.projects.places import locate
from zm.store.records import Batch, Delivery, Erasure, Session, ToolCall, Turn, Work
from zm.upkeep import restoring


class OpenCore:
    """Its workers do not run, so the test decides what happens when. Calls come from the given folder."""

    def __init__(self, paths, folder, clock=SYSTEM):
        self.paths, self.folder, self.clock = paths, folder, clock
        self.open()

    def open(self):
        self.runtime = Runtime(self.paths, self.clock)
        self.core = self.runtime.core()
        self.store = self.core.store

    def close(self):
        """As after a kill: there is no last backup."""
        self.store.close()

    def call(self, tool, cwd=None, **arguments):
        """As an agent does."""
        caller = Caller("test", str(cwd or self.folder), self.runtime.settings().settings)
        return perform(Context(caller, self.runtime), tool, arguments)

    def command(self, operation, **arguments):
        """As a person does."""
        return perform(Context.of_person(self.runtime, str(self.folder), {}), operation, arguments)

    def remember(self, content, supersedes=(), links=(), **arguments):
        links = [*links, *({"dst": each, "type": "supersedes"} for each in supersedes)]
        return self.call("remember", content=content, links=links, **arguments)["memory_id"]

    def amend(self, memory_id, content, **arguments):
        return self.call("amend_memory", memory_id=memory_id, content=content, **arguments)["memory_id"]

    def memories(self):
        return sorted(self.store.memories.touched(), key=lambda memory: (memory.content, memory.created_at))

    def contents(self, state=None):
        return [memory.content for memory in self.memories() if state in (None, memory.state)]


class InProcess(OpenCore):
    """The core of a machine, with shortcuts for filling and inspecting its store."""

    def __init__(self, machine, clock=SYSTEM):
        self.machine, self.count = machine, 0
        super().__init__(machine.paths, machine.project, clock)

    def open(self):
        super().open()
        self.project_id = self.core.projects.attach(locate(str(self.folder))).id

    def say(self, text, role="user", session="s1", at=None, project_id=None):
        """Stores a turn as it is given, without redaction, and learns from it."""
        row = self._row(session, at, project_id)
        self.store.conversations.append(
            Batch(None, turns=[Turn(*row, role, text)], work=[Work(*row[1:4], None, row[5])])
        )
        self.core.learning.catch_up()

    def act(self, kind, subject, detail="", session="s1", at=None):
        row = self._row(session, at, None)
        fact = ToolCall(*row, kind, subject, detail, signature=detail.lower() or None)
        self.store.conversations.append(Batch(None, facts=[fact], work=[Work(*row[1:4], None, row[5])]))

    def deliver(self, text, session="s2"):
        now = time.time()
        seen = Session("claude", session, self.project_id, str(self.machine.project), session, now, now)
        self.store.sessions.save(seen, Delivery("start", now, 1, text=text))

    def turns(self):
        return [text for (text,) in self.machine.rows("SELECT text FROM turns ORDER BY position")]

    def erase(self, value, field="id"):
        return self.core.eraser.erase(Erasure(field, value, time.time()))

    def back_up(self, kind="manual"):
        time.sleep(0.002)  # A backup is named after its millisecond.
        return self.core.backups.make(kind)

    def restore(self, backup=None, exact=False, meanwhile=lambda: None):
        self.close()
        meanwhile()
        restored = restoring.restore(self.paths, backup, nullcontext(), exact=exact, note=print)
        self.open()
        return restored

    def acknowledge_outbox(self):
        """Leaves the store as it is once a server has taken every memory."""
        with closing(sqlite3.connect(self.paths.store_file)) as store, store:
            store.execute("INSERT OR IGNORE INTO replicated SELECT id, user, '', 0 FROM memories, account")
            store.execute("DELETE FROM outbox")

    def holds(self, word):
        # The index drops a word's ending, and the start that it shares with its neighbour.
        return word[2:-2].lower().encode() in self.machine.stored_bytes().lower()

    def _row(self, session, at, project_id):
        self.count += 1
        return f"claude:{self.count}", "claude", session, project_id or self.project_id, self.count, at or time.time()


def smash(file, text):
    """Overwrites the header of each page that holds the text, which makes all rows on those pages unreadable."""
    content = bytearray(file.read_bytes())
    pages = [start for start in range(0, len(content), 4096) if text.encode() in content[start : start + 4096]]
    assert pages
    for start in pages:
        content[start : start + 8] = b"\xff" * 8
    file.write_bytes(content)
