import tempfile
import time
from pathlib import Path

import pytest

from support.transcripts import ClaudeTranscript


class Pupil:
    """Learns through folders of requests and answers."""

    def __init__(self, machine):
        self.machine, self._days_ago = machine, 100

    def hears(self, *prompts, answer="Done."):
        """Each call is a session, a day after the one before."""
        self._days_ago -= 1
        transcript = ClaudeTranscript(self.machine)
        for number, prompt in enumerate(prompts):
            transcript.say(prompt, answer, at=time.time() - self._days_ago * 86400 + number)
        self.machine.zm("backfill")
        return transcript

    def requests(self, *flags):
        folder = Path(tempfile.mkdtemp(dir=self.machine.root))
        self.machine.zm("learn", "run", "--requests", folder, *flags)
        return {file.stem: file.read_text() for file in sorted(folder.iterdir())}

    def answers(self, reply, subject="lessons"):
        """Returns a folder with this answer to each request about the subject."""
        folder = Path(tempfile.mkdtemp(dir=self.machine.root))
        for name, request in self.requests().items():
            if name.startswith(subject):
                (folder / f"{name}.json").write_text(reply(request) if callable(reply) else reply)
        return folder

    def learns(self, reply, subject="lessons"):
        result = self.machine.json("learn", "run", "--answers", self.answers(reply, subject))
        return result["learned"], result["candidates"], result["refused"]

    @property
    def memories(self):
        return [each["content"] for each in self.machine.json("list")["memories"]]

    @property
    def candidates(self):
        return [each["content"] for each in self.machine.json("review")["candidates"]]

    def id_of(self, words):
        listed = self.machine.json("list")["memories"] + self.machine.json("review")["candidates"]
        return next(each["id"] for each in listed if words in each["content"])


@pytest.fixture
def pupil(capturing):
    return Pupil(capturing)
