"""Plays random appends, splits, truncations, replacements and restarts against a real file and a real store."""

import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from support.transcripts import ClaudeTranscript, line
from zm.base.paths import find_paths
from zm.base.priority import Foreground
from zm.capture import parsing, tailer
from zm.clients.table import CLIENTS
from zm.consent import switch
from zm.consent.decisions import Consent
from zm.projects.registry import ProjectRegistry
from zm.store.local.store import Store

NOISE = [b"\n", b"\r\n", b"{broken\n", b'{"type": "from-the-future"}\n', b"[1]\n", b"\xff\xfe\n"]


class Tailing(RuleBasedStateMachine):
    """Every turn that was whole in the file when it was read is stored, once; and nothing else is."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.home = Path(self.folder.name)
        self.transcript = ClaudeTranscript(SimpleNamespace(home=self.home, project=self.home)).append(b"")
        self.unwritten = b""
        self.texts = {}  # By the bytes of their records.
        self.expected = set()
        self.open()
        switch.turn_on_everywhere(self.consent)

    def open(self):
        self.store = Store(self.home / "store.db")
        projects = ProjectRegistry(self.store.projects)
        self.consent = Consent(find_paths({"HOME": str(self.home)}), self.store.ledger, projects)
        self.tailer = tailer.Tailer(self.store, self.consent, projects, Foreground())

    def teardown(self):
        self.store.close()
        self.folder.cleanup()

    @rule(text=st.text('ab é数😀"\\\n', max_size=30), ending=st.sampled_from([b"\n", b"\r\n"]), now=st.booleans())
    def produce_turn(self, text, ending, now):
        text = f"turn {len(self.texts)} {text}."
        record = line(self.transcript.user(text)).rstrip()
        self.texts[record] = text
        self.unwritten += record + ending
        if now:
            self.write(len(self.unwritten))

    @rule(noise=st.sampled_from(NOISE))
    def produce_noise(self, noise):
        self.unwritten += noise

    @precondition(lambda self: self.unwritten)
    @rule(size=st.integers(1, 400))
    def write(self, size):
        self.transcript.append(self.unwritten[:size])
        self.unwritten = self.unwritten[size:]

    @rule(keep=st.floats(0, 1), from_start=st.booleans())
    def truncate(self, keep, from_start):
        """To whole lines, or into the middle of one, after which the writer starts a new line."""
        content = self.transcript.path.read_bytes()
        cut = int(len(content) * keep)
        self.transcript.path.write_bytes(content[:cut] if from_start else content[cut:])
        self.unwritten = b"\n"

    @rule()
    def replace_with_a_copy(self):
        copy = self.transcript.path.with_suffix(".copy")
        copy.write_bytes(self.transcript.path.read_bytes())
        copy.replace(self.transcript.path)

    @rule()
    def archive(self):
        self.transcript.path = self.transcript.path.rename(self.transcript.path.with_name(f"{len(self.texts)}.jsonl"))

    @rule()
    def restart(self):
        self.store.close()
        self.open()

    @rule(batch_bytes=st.sampled_from([1, 700, 1 << 20]), restart_between=st.booleans())
    def read(self, batch_bytes, restart_between):
        with patch.object(parsing, "_BATCH_BYTES", batch_bytes):
            while not self.tailer.step(str(self.transcript.path), CLIENTS["claude"].transcripts).at_end:
                if restart_between:
                    self.restart()
        lines = {each.strip() for each in self.transcript.path.read_bytes().split(b"\n")}
        self.expected |= {text for record, text in self.texts.items() if record in lines}
        with self.store._database.read() as connection:
            assert sorted(text for (text,) in connection.execute("SELECT text FROM turns")) == sorted(self.expected)


TestTailing = Tailing.TestCase
TestTailing.settings = settings(max_examples=60, stateful_step_count=50)
