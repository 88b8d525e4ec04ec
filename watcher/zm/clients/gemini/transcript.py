"""Reads Gemini CLI's transcripts: logs of changes, in which a compaction writes the turns that it keeps again."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from zm.base.errors import InvalidInput
from zm.base.files import read_text_file
from zm.base.times import from_iso
from zm.capture.entries import Entry, Message, Origin, Reading, Record, TranscriptFormat
from zm.clients.gemini.compaction import ACKNOWLEDGEMENT
from zm.clients.guidance import as_typed
from zm.clients.records import absolute_path, identifier, text_blocks
from zm.clients.toolset import Happening, Outcome, Toolset

TOOLS = Toolset(
    shell=("run_shell_command",),
    edit=("write_file", "replace"),
    read=("read_file",),
    search=("grep_search", "glob"),
    todos=("write_todos", "description"),
    exit_line=r"\nExit Code: (\d{1,3})\n",
)
_HOOK_CONTEXT = re.compile(r"<hook_context>[^<]*</hook_context>")  # What is inside has been escaped.
_BEFORE_OUTPUT = re.compile(r"\A(?:<untrusted_context>\n)?Output: ")
_NOT_TYPED = (
    "<session_context>",
    "<state_snapshot>",
    "<scratchpad>",
    "System: Please continue.",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "I ran the following shell command:",
)
# Turns that are written again come in one go.
_BATCH_SECONDS = 2


def typed(text: str) -> str:
    text = _HOOK_CONTEXT.sub("", text).strip()
    return "" if text.startswith(_NOT_TYPED) else as_typed(text)


def outcome_of(text: str, is_error: bool) -> Outcome:
    """A command that succeeds reports no status."""
    outcome = TOOLS.outcome(_BEFORE_OUTPUT.sub("", _HOOK_CONTEXT.sub("", text)))
    return outcome if outcome.failed else TOOLS.outcome(outcome.output, is_error)


def _is_copied_answer(record: Record) -> bool:
    return record.get("type") == "gemini" and "model" not in record


class _Reader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._state = reading.state

    def read(self, record: Record, offset: int) -> Sequence[Entry] | None:
        if "projectHash" in record:
            self._state.update(session=identifier(record["sessionId"]), is_subagent=record.get("kind") == "subagent")
            return ()
        if "type" not in record:
            if "$patch" in record:
                self._state.pop("compacted_at", None)
            return () if any(key.startswith("$") for key in record) else None
        if self._state["is_subagent"] or record["type"] in ("info", "warning", "error"):
            return ()
        origin = Origin(self._state["session"], self._folder(), from_iso(record["timestamp"]))
        key = f"{origin.session_id}:{identifier(record['id'])}"
        if record["type"] == "user":
            text = typed("\n".join(text_blocks(record.get("displayContent") or record["content"])))
            return [Message(origin, key, "user", text)] if text and not self._is_copy(origin, offset) else ()
        if _is_copied_answer(record):
            if text_blocks(record["content"]) == [ACKNOWLEDGEMENT]:
                self._state["compacted_at"] = origin.at
            return ()
        return self._answer(record, origin, key) if record["type"] == "gemini" else None

    def _answer(self, record: Record, origin: Origin, key: str) -> list[Entry]:
        text = "\n".join(text_blocks(record["content"])).strip()
        entries: list[Entry] = [Message(origin, key, "assistant", text)] if text else []
        for call in record.get("toolCalls") or ():
            if call["status"] in ("success", "error", "cancelled"):
                responses = [
                    part["functionResponse"] for part in call.get("result") or () if "functionResponse" in part
                ]
                output = "\n".join(str(each["response"].get("output", "")) for each in responses)
                outcome = outcome_of(output, call["status"] != "success")
                ended = Happening(tool=call["name"], arguments=call.get("args"), outcome=outcome)
                entries += TOOLS.entries(origin, f"{key}:{call['id']}", ended)
        return entries

    def _is_copy(self, origin: Origin, offset: int) -> bool:
        """Recognises a rewritten turn or the summary. Their new time would lend them a consent that they lack."""

        def is_same_batch(time: float | None) -> bool:
            return time is not None and origin.at is not None and abs(time - origin.at) < _BATCH_SECONDS

        if is_same_batch(self._state.get("compacted_at")):
            return True
        following = (record for _, record in islice(self._reading.records_from(offset), 1, 4) if "type" in record)
        answer = next(following, {})
        return _is_copied_answer(answer) and is_same_batch(from_iso(answer.get("timestamp")))

    def _folder(self) -> str:
        if "folder" not in self._state:
            try:
                named = read_text_file(Path(self._reading.path).parent.parent / ".project_root").text
            except InvalidInput:
                named = ""
            self._state["folder"] = absolute_path(named.strip())
        return str(self._state["folder"])


FORMAT = TranscriptFormat(
    "gemini",
    folders=lambda home: [home / "tmp"],
    recognises=lambda record: "projectHash" in record and "sessionId" in record,
    reader=_Reader,
)
