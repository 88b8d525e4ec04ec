"""Seeded Claude Code transcripts and memories, with the record mix and line sizes of a real team's history."""

import math
import random
import re
import time
import uuid
from pathlib import Path
from pydoc_data.topics import topics

import orjson

from zm.base.times import to_iso

# Technical English that every Python ships, so that words are as rare or as common as in real text.
PROSE = " ".join(" ".join(topics.values()).split())
WORDS = re.findall(r"[A-Za-z]{2,}", PROSE)

BASE_SESSIONS = 270
_STEPS_PER_SESSION = 69


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def prose(self, median: int, spread: float = 1.0, most: int = 60_000) -> str:
        size = min(max(int(self.random.lognormvariate(math.log(median), spread)), 5), most)
        start = self.random.randrange(len(PROSE) - size)
        return PROSE[start : start + size]

    def memory(self, number: int) -> str:
        return f"{' '.join(self.random.choices(WORDS, k=self.random.randint(12, 30))).capitalize()} (note {number})."

    def write_history(self, folder: Path, project: Path, sessions: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for index in range(sessions):
            session_id = self._id()
            began = time.time() - (sessions - index) * 3600
            with (folder / f"{session_id}.jsonl").open("wb") as file:
                for second, record in enumerate(self._records(project)):
                    envelope = {
                        "parentUuid": self._id(),
                        "isSidechain": False,
                        "userType": "external",
                        "cwd": str(project),
                        "sessionId": session_id,
                        "version": "2.1.42",
                        "gitBranch": "main",
                        "uuid": self._id(),
                        "timestamp": to_iso(began + second),
                    }
                    file.write(orjson.dumps(envelope | record) + b"\n")

    def _id(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128)))

    def _records(self, project: Path):
        chance = self.random.random
        for step in range(_STEPS_PER_SESSION):
            if step == 0 or chance() < 0.075:
                yield {"type": "user", "message": {"role": "user", "content": self.prose(79, 1.4)}}
                yield {"type": "system", "subtype": "stop_hook_summary", "hookCount": 1}
            if chance() < 0.16:
                backups = {f"src/file{number}.py": {"version": number} for number in range(40)}
                yield {"type": "file-history-snapshot", "snapshot": {"trackedFileBackups": backups}}
            if chance() < 0.55:
                yield self._assistant({"type": "thinking", "thinking": self.prose(400), "signature": "x" * 700})
            if chance() < 0.5:
                yield self._assistant({"type": "text", "text": self.prose(220, 1.2)})
            yield from self._tool_call(project)

    def _tool_call(self, project: Path):
        call_id, file = f"toolu_{self._id()}", f"{project}/src/file{self.random.randrange(200)}.py"
        tool, given = self.random.choices(
            [
                ("Bash", {"command": f"make test # {self.prose(70)}"}),
                ("Read", {"file_path": file}),
                ("Edit", {"file_path": file, "old_string": self.prose(300), "new_string": self.prose(400)}),
                ("Grep", {"pattern": self.prose(20)}),
            ],
            [32, 25, 23, 20],
        )[0]
        yield self._assistant({"type": "tool_use", "id": call_id, "name": tool, "input": given})
        for _ in range(self.random.choice([1, 2, 2])):
            yield {"type": "progress", "data": {"type": "hook_progress", "output": self.prose(500, 1.6, 400_000)}}
        failed = tool == "Bash" and self.random.random() < 0.1
        output = ("Exit code 1\n" if failed else "") + self.prose(1500, 1.6, 400_000).replace(". ", ".\n")
        block = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
        yield {"type": "user", "message": {"role": "user", "content": [block]}, "toolUseResult": {"stdout": output}}

    def _assistant(self, block: dict) -> dict:
        usage = {"input_tokens": 9, "cache_read_input_tokens": 50_000, "output_tokens": 90, "service_tier": "standard"}
        message = {"id": f"msg_{self._id()}", "role": "assistant", "model": "model", "content": [block], "usage": usage}
        return {"type": "assistant", "message": message}
