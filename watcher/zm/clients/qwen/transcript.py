"""Reads Qwen Code's transcripts."""

import re
from collections.abc import Sequence
from itertools import pairwise

from zm.base.times import from_iso
from zm.capture import details
from zm.capture.entries import ActionKind, Entry, Message, Origin, Reading, Record, Result, TranscriptFormat
from zm.clients.guidance import as_typed
from zm.clients.open_calls import OpenCalls
from zm.clients.records import absolute_path, embedded_object, identifier, optional_string, text_blocks
from zm.clients.toolset import Outcome, Toolset

TOOLS = Toolset(
    shell=("run_shell_command",),
    edit=("write_file", "edit", "notebook_edit"),
    read=("read_file",),
    search=("grep_search", "glob"),
    todos=("todo_write", "content"),
    exit_line=r"\nError: .*\nExit Code: (\d{1,3})\n",
)
_BEFORE_OUTPUT = re.compile(r"\ACommand: .*?\nDirectory: [^\n]*\nOutput: ", re.DOTALL)
_NOT_TYPED = ("<qwen:", "<system-reminder>", "<task-notification>", "I ran the following shell command:")
_TYPED_SUBTYPES = (None, "mid_turn_user_message")
_SNAPSHOT = re.compile(r"<state_snapshot>(.*)</state_snapshot>", re.DOTALL)


def typed_text(text: str) -> str:
    return "" if text.lstrip().startswith(_NOT_TYPED) else as_typed(text)


def outcome_of(text: str, is_error: bool) -> Outcome:
    """A command that was sent to the background has no status yet."""
    return TOOLS.outcome(_BEFORE_OUTPUT.sub("", text), True if is_error else None)


def recognises(record: Record) -> bool:
    return "sessionId" in record and ("systemPayload" in record or "parts" in embedded_object(record.get("message")))


class _Reader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._calls = OpenCalls(reading.state)

    def read(self, record: Record, offset: int) -> Sequence[Entry] | None:
        if record.get("forkedFrom"):  # Only the original says whether it has consent, or has been erased.
            return ()
        origin = Origin(
            identifier(record["sessionId"]),
            absolute_path(record["cwd"]),
            from_iso(record["timestamp"]),
            None if record.get("gitBranch") == "HEAD" else optional_string(record.get("gitBranch")),
        )
        key, is_subagents = identifier(record["uuid"]), bool(record.get("isSidechain"))
        match record["type"]:
            case "assistant":
                return self._answer(record["message"]["parts"], origin, key, is_subagents=is_subagents)
            case "tool_result":
                return self._results(record, origin)
            case "user":
                return () if is_subagents else _prompt(record, origin, key)
            case "system":
                return () if is_subagents else self._story(record, origin, key)
        return None

    def _answer(self, parts: list[Record], origin: Origin, key: str, *, is_subagents: bool) -> list[Entry]:
        text = "\n\n".join(text_blocks([part for part in parts if not part.get("thought")])).strip()
        entries: list[Entry] = [Message(origin, key, "assistant", text)] if text and not is_subagents else []
        for call in (part["functionCall"] for part in parts if "functionCall" in part):
            call_key, given = f"{key}:{identifier(call['id'])}", embedded_object(call.get("args"))
            if call["name"] == "exit_plan_mode" and not is_subagents:
                entries += details.plan(origin, call_key, optional_string(given.get("plan")) or "")
                self._calls.note(call["id"], details.plan_key(call_key), ActionKind.PLAN)
            elif action := TOOLS.action(origin, call_key, call["name"], given):
                entries.append(self._calls.add(call["id"], action))
        return entries

    def _results(self, record: Record, origin: Origin) -> list[Entry]:
        entries: list[Entry] = []
        for result in (part["functionResponse"] for part in record["message"]["parts"] if "functionResponse" in part):
            response, call = embedded_object(result.get("response")), self._calls.take(result.get("id"))
            text = str(response.get("error") or response.get("output") or "")
            if call and call.kind == ActionKind.PLAN:
                entries.append(Result(origin, *call, failed=not text.startswith("User approved")))
            elif call:
                entries += outcome_of(text, "error" in response).result(origin, *call)
        shown = embedded_object(embedded_object(record.get("toolCallResult")).get("resultDisplay"))
        if isinstance(answers := shown.get("answers"), list) and not record.get("isSidechain"):
            entries += details.answers(origin, record["uuid"], ((each["question"], each["answer"]) for each in answers))
        return entries

    def _story(self, record: Record, origin: Origin, key: str) -> list[Entry]:
        match record.get("subtype"), record.get("systemPayload"):
            case "chat_compression", {"compressedHistory": [{"parts": parts}, *_]}:
                snapshot = _SNAPSHOT.search("\n".join(text_blocks(parts)))
                return [details.summary(origin, key, snapshot[1])] if snapshot else []
            case "ui_telemetry", {"uiEvent": {"event.name": "qwen-code.api_error"} as error}:
                words = str(error.get("error_message") or error.get("error") or "")
                return [details.failure(origin, key, words, error.get("status_code"))]
            case "rewind", _:
                return details.rewind(origin, key, self._time_after(record.get("parentUuid")))
        return []

    def _time_after(self, kept: str | None) -> float | None:
        """A rewind grows from the last record that stays."""
        records = (record for _, record in self._reading.records_from(0))
        if kept is None:
            return from_iso(next(records, {}).get("timestamp"))
        dropped = (later for earlier, later in pairwise(records) if earlier.get("uuid") == kept)
        return from_iso(next(dropped, {}).get("timestamp"))


def _prompt(record: Record, origin: Origin, key: str) -> list[Entry]:
    if record.get("subtype") not in _TYPED_SUBTYPES or record.get("provenance", "real_user") != "real_user":
        return []
    # The model also gets what hooks say and the files that the prompt names, in further parts.
    shown = optional_string(embedded_object(record.get("systemPayload")).get("displayText"))
    text = next(filter(None, map(typed_text, [shown] if shown else text_blocks(record["message"]["parts"]))), "")
    return [Message(origin, key, "user", text)] if text else []


FORMAT = TranscriptFormat("qwen", lambda home: [home / "projects"], recognises, _Reader, typed=typed_text)
