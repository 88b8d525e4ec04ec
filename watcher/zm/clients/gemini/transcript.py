"""Reads Gemini CLI's transcripts: logs of changes, in which a compaction writes the turns that it keeps again."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from zm.base.errors import InvalidInput
from zm.base.files import read_text_file
from zm.base.times import from_iso
from zm.capture import details
from zm.capture.entries import Entry, Message, Origin, Reading, Record, TranscriptFormat
from zm.capture.lines import is_document
from zm.clients.gemini.compaction import ACKNOWLEDGEMENT
from zm.clients.gemini.story import details_of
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
_SUMMARY_OPENS = ("<state_snapshot>", "<scratchpad>")
_SNAPSHOT = re.compile(r"<state_snapshot>(.*)</state_snapshot>", re.DOTALL)
_NOT_TYPED = (
    *_SUMMARY_OPENS,
    "<session_context>",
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


def _stop(origin: Origin, key: str, notice: str) -> list[Entry]:
    if notice.startswith("[API Error"):
        return [details.failure(origin, key, notice)]
    return [details.interruption(origin, key)] if notice.startswith("Request cancelled") else []


def _is_copied_answer(record: Record) -> bool:
    return record.get("type") == "gemini" and "model" not in record


class _Reader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._state = reading.state
        self._is_document = is_document(reading.path)

    def read(self, record: Record, offset: int) -> Sequence[Entry] | None:
        if "projectHash" in record:
            self._state.update(session=identifier(record["sessionId"]), is_subagent=record.get("kind") == "subagent")
            # Older versions keep a whole chat in one document, and never write a turn again.
            messages = record.get("messages", ()) if self._is_document else ()
            return [entry for message in messages for entry in self.read(message, offset) or ()]
        if "$rewindTo" in record:
            return self._rewind(record["$rewindTo"])
        if "type" not in record:
            if "$patch" in record:
                self._state.pop("compacted_at", None)
            return () if any(key.startswith("$") for key in record) else None
        if self._state["is_subagent"] or record["type"] == "warning":
            return ()
        origin = Origin(self._state["session"], self._folder(), from_iso(record["timestamp"]))
        key = f"{origin.session_id}:{identifier(record['id'])}"
        self._state["last_at"] = origin.at
        if record["type"] in ("info", "error"):
            return _stop(origin, key, "\n".join(text_blocks(record["content"])))
        if record["type"] == "user":
            return self._prompt(record, origin, key, offset)
        if _is_copied_answer(record) and not self._is_document:
            if text_blocks(record["content"]) == [ACKNOWLEDGEMENT]:
                self._state["compacted_at"] = origin.at
            return ()
        return self._answer(record, origin, key, offset) if record["type"] == "gemini" else None

    def _prompt(self, record: Record, origin: Origin, key: str, offset: int) -> list[Entry]:
        whole = "\n".join(text_blocks(record.get("displayContent") or record["content"]))
        if whole.lstrip().startswith(_SUMMARY_OPENS) and (snapshot := _SNAPSHOT.search(whole)):
            return [details.summary(origin, key, snapshot[1])]
        text = typed(whole)
        return [Message(origin, key, "user", text)] if text and not self._is_copy(origin, offset) else []

    def _rewind(self, first_dropped: str) -> list[Entry]:
        """The record has no time, so it is placed just after the one before it."""
        if self._state["is_subagent"] or not self._state.get("last_at"):
            return []
        dropped = next((each for _, each in self._reading.records_from(0) if each.get("id") == first_dropped), {})
        origin = Origin(self._state["session"], self._folder(), self._state["last_at"] + 0.001)
        return details.rewind(origin, f"{origin.session_id}:{first_dropped}", from_iso(dropped.get("timestamp")))

    def _answer(self, record: Record, origin: Origin, key: str, offset: int) -> list[Entry]:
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
                entries += details_of(call, output, origin, f"{key}:{call['id']}", self._reading, offset)
        return entries

    def _is_copy(self, origin: Origin, offset: int) -> bool:
        """Recognises a rewritten turn or the summary. Their new time would lend them a consent that they lack."""

        def is_same_batch(time: float | None) -> bool:
            return time is not None and origin.at is not None and abs(time - origin.at) < _BATCH_SECONDS

        if self._is_document:
            return False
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
