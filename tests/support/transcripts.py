"""Writes transcripts as the clients do."""

import json
import time
import uuid

from zm.base.times import to_iso


def line(record):
    return json.dumps(record, ensure_ascii=False).encode() + b"\n"


def stamp(at):
    # Rounded up, so that a record never seems older than the command before it.
    return to_iso(at or time.time() + 0.001)


class Transcript:
    def append(self, *records):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.writelines(record if isinstance(record, bytes) else line(record) for record in records)
        return self

    def say(self, prompt, answer=None, **fields):
        return self.append(self.user(prompt, **fields), *([self.assistant(answer, **fields)] if answer else []))


class ClaudeTranscript(Transcript):
    def __init__(self, machine, session=None, cwd=None, branch="main"):
        self.session, self.cwd, self.branch = session or str(uuid.uuid4()), cwd or machine.project, branch
        self.path = machine.home / f".claude/projects/project/{self.session}.jsonl"

    def chain(self, *records, parent=None):
        """Appends the records, each as a child of the one before."""
        for record in records:
            record["parentUuid"], parent = parent, record["uuid"]
        return self.append(*records)

    def edit(self, path, **fields):
        return self.append(*self.tool("Edit", {"file_path": f"{self.cwd}/{path}"}, **fields))

    def run(self, command, output="", status=0, **fields):
        output = f"Exit code {status}\n{output}" if status else output
        return self.append(*self.tool("Bash", {"command": command}, output, bool(status), **fields))

    def record(self, kind, at=None, **fields):
        common = {"sessionId": self.session, "cwd": str(self.cwd), "gitBranch": self.branch, "isSidechain": False}
        return {"type": kind, "uuid": str(uuid.uuid4()), "timestamp": stamp(at), **common, **fields}

    def user(self, content, **fields):
        return self.record("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, text, **fields):
        return self.record("assistant", message={"content": [{"type": "text", "text": text}]}, **fields)

    def tool(self, name, given, output="", failed=False, **fields):
        """The call's record and its result's."""
        call = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": given}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": output, "is_error": failed}
        return self.record("assistant", message={"content": [call]}, **fields), self.user([result], **fields)


class CodexRollout(Transcript):
    def __init__(self, machine, session=None, cwd=None, **meta):
        self.session = session or str(uuid.uuid4())
        self.path = machine.home / f".codex/sessions/2026/01/01/rollout-{self.session}.jsonl"
        header = {"id": self.session, "cwd": str(cwd or machine.project), "git": {"branch": "main"}, **meta}
        self.append({"timestamp": stamp(None), "type": "session_meta", "payload": header})

    def event(self, kind, at=None, record="event_msg", **fields):
        return {"timestamp": stamp(at), "type": record, "payload": {"type": kind, **fields}}

    def item(self, kind, at=None, **fields):
        item = {"type": kind, "id": str(uuid.uuid4()), **fields}
        payload = {"type": "item_completed", "thread_id": self.session, "turn_id": "turn", "item": item}
        return {"timestamp": stamp(at), "type": "event_msg", "payload": payload}

    def user(self, text, **fields):
        return self.item("UserMessage", content=[{"type": "text", "text": text}], **fields)

    def assistant(self, text, **fields):
        return self.item("AgentMessage", content=[{"type": "Text", "text": text}], **fields)
