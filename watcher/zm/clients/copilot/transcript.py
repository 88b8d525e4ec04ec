"""Reads Copilot CLI's event logs."""

import re
from collections.abc import Sequence

from zm.base.times import from_iso
from zm.capture import details
from zm.capture.entries import Entry, Message, Origin, Reading, Record, TranscriptFormat
from zm.clients.open_calls import OpenCalls
from zm.clients.records import absolute_path, embedded_object, identifier, optional_string, string
from zm.clients.toolset import Toolset

# The capitalised names are those that it gives to a hook in Claude Code's format.
TOOLS = Toolset(
    shell=("bash", "Bash"),
    edit=("create", "edit", "apply_patch", "Write", "Edit"),
    read=("view", "Read"),
    search=("grep", "rg", "glob", "Grep", "Glob"),
    exit_line=r"<(?:shellId: \S{1,100} completed|exited) with exit code (\d{1,3})>",
)
_BULK = (b'{"type":"hook.', b'{"type":"model.', b'{"type":"system.message"', b'{"type":"session.usage_')
_ROLES = {"user.message": "user", "assistant.message": "assistant"}
_ANSWER = re.compile(r"User (?:selected|responded): (.*)", re.DOTALL)


def typed_text(text: str) -> str:
    return "" if text.lstrip().startswith(("<system_notification>", "<system_reminder>", "<skill-context")) else text


class _Reader:
    def __init__(self, reading: Reading) -> None:
        self._state = reading.state
        self._earlier = reading.record_at
        self._calls = OpenCalls(reading.state)

    def read(self, record: Record, offset: int) -> Sequence[Entry] | None:
        kind, data = string(record["type"]), record["data"]
        if kind == "session.start":
            self._state["session"] = identifier(data["sessionId"])
        if kind in ("session.start", "session.resume", "session.context_changed"):
            self._state["folder"] = absolute_path(data.get("context", data)["cwd"])
            self._state.setdefault("began_in", self._state["folder"])
        elif kind in _ROLES:
            return self._message(record, _ROLES[kind])
        elif story := self._story(record, offset):
            return story
        elif kind == "tool.execution_start":
            action = TOOLS.action(
                self._origin(record), identifier(record["id"]), data["toolName"], data.get("arguments")
            )
            if action:
                return [self._calls.add(data["toolCallId"], action)]
        elif kind == "tool.execution_complete" and (call := self._calls.take(data["toolCallId"])):
            output = optional_string((data.get("result") or {}).get("content")) or ""
            outcome = TOOLS.outcome(output, None if data["success"] else True)
            return outcome.result(self._origin(record), *call)
        return ()

    def _story(self, record: Record, offset: int) -> list[Entry]:
        if record.get("agentId"):
            return []
        match record["type"], record["data"]:
            case "session.compaction_complete", {"summaryContent": str(text)}:
                return [details.summary(self._origin(record), identifier(record["id"]), text)]
            case "session.error", {"message": str(words)} as error:
                return [details.failure(self._origin(record), identifier(record["id"]), words, error.get("errorType"))]
            case "abort", _:
                return [details.interruption(self._origin(record), identifier(record["id"]))]
            case "tool.execution_start", {"toolName": "exit_plan_mode", "arguments": {"summary": str(text)}}:
                return details.plan(self._origin(record), identifier(record["id"]), text)
            case "tool.execution_start", {"toolName": "ask_user", "toolCallId": call_id}:
                self._state["asked"] = [identifier(call_id), offset]
            case "tool.execution_complete", data if data["toolCallId"] == self._state.get("asked", [None])[0]:
                asked = embedded_object(self._earlier(self._state.pop("asked")[1])["data"]["arguments"])
                answer = _ANSWER.match(str(embedded_object(data.get("result")).get("content")))
                pairs = [(str(asked.get("question") or asked.get("message") or ""), answer[1])] if answer else []
                return details.answers(self._origin(record), identifier(record["id"]), pairs)
        return []

    def _message(self, record: Record, role: str) -> Sequence[Entry]:
        data = record["data"]
        # Skills, reminders and subagents write in both roles.
        if record.get("agentId") or data.get("parentToolCallId") or data.get("source") not in (None, "user"):
            return ()
        text = (typed_text(data["content"]) if role == "user" else data["content"]).strip()
        return [Message(self._origin(record), identifier(record["id"]), role, text)] if text else ()

    def _origin(self, record: Record) -> Origin:
        state = self._state
        return Origin(state["session"], state["folder"], from_iso(record["timestamp"]), None, state["began_in"])


FORMAT = TranscriptFormat(
    "copilot",
    folders=lambda home: [home / "session-state"],
    recognises=lambda record: record.get("type") == "session.start" and "data" in record,
    reader=_Reader,
    is_cut_to_rewind=True,
    typed=typed_text,
    is_bulk=lambda line: line.startswith(_BULK) and line.endswith(b"\n"),
)
