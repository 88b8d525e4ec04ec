"""What a rollout tells beyond messages and tool calls: questions, stops, summaries and turns that were taken back."""

import glob
from collections.abc import Callable
from pathlib import Path
from typing import Any

from zm.base.times import from_iso
from zm.capture import details
from zm.capture.entries import Entry, Origin, Reading, Record
from zm.capture.parsing import records_of
from zm.clients.records import embedded_object, identifier, optional_string

_MOST_PROMPTS = 60
_BEFORE_SUMMARY = "Another language model started to solve this problem"


class Story:
    def __init__(self, reading: Reading, origin_of: Callable[[Record], Origin]) -> None:
        self._reading = reading
        self._state = reading.state
        self._origin_of = origin_of

    def note_prompt(self, origin: Origin, key: str) -> list[Entry]:
        self._state["prompted_at"] = [*self._state.get("prompted_at", [])[-_MOST_PROMPTS:], origin.at]
        return [details.scripted(origin, key)] if self._state.get("is_scripted") else []

    def read(self, record: Record, offset: int) -> list[Entry]:
        """Takes every record, after the reader has."""
        payload = record.get("payload")
        if not isinstance(payload, dict) or "session" not in self._state or self._state.get("is_subagent"):
            return []
        match record["type"], payload.get("type"):
            case "session_meta", _ if offset == self._state.get("header_at"):
                return self._from_header(record, payload)
            case "compacted", _ if not (self._state.get("has_base") or self._state.get("forked_at")):
                # With a history elsewhere, it might repeat what had no consent there.
                text = optional_string(payload.get("message")) or ""
                text = text.partition("\n")[2] if text.startswith(_BEFORE_SUMMARY) else text
                return [details.summary(*self._place(record), text)]
            case "event_msg", "turn_aborted" if payload.get("reason") == "interrupted":
                return [details.interruption(*self._place(record))]
            case "event_msg", "error" | "task_complete" as kind:
                error = payload if kind == "error" else embedded_object(payload.get("error"))
                words = optional_string(error.get("message"))
                return [details.failure(*self._place(record), words, error.get("codex_error_info"))] if words else []
            case "event_msg", "thread_rolled_back" if payload["num_turns"] > 0:
                times, count = self._state.get("prompted_at", []), payload["num_turns"]
                self._state["prompted_at"] = times[:-count]
                return details.rewind(*self._place(record), next(iter(times[-count:]), None))
            case "response_item", "function_call" if payload.get("name") == "request_user_input":
                self._state["asked"] = [identifier(payload["call_id"]), offset]
            case "response_item", "function_call_output" if payload.get("call_id") == self._state.get("asked", [0])[0]:
                return self._answers(record, self._reading.record_at(self._state.pop("asked")[1]))
        return []

    def _place(self, record: Record) -> tuple[Origin, str]:
        origin = self._origin_of(record)
        return origin, f"{origin.session_id}:{identifier(record['timestamp'])}"

    def _from_header(self, record: Record, header: dict[str, Any]) -> list[Entry]:
        """To take turns back, newer versions go on in another file, which says how much of the last one holds."""
        base = embedded_object(header.get("history_base"))
        self._state.update(is_scripted=header.get("source") == "exec", has_base=bool(base))
        if not base or header.get("forked_from_id"):
            return []
        folder, name = Path(self._reading.path).parent, f"rollout-*{glob.escape(identifier(base['thread_id']))}.jsonl"
        sessions = next((each for each in folder.parents if each.name == "sessions"), None)
        for file in sessions.glob(f"*/*/*/{name}") if sessions else folder.glob(name):
            for _, first_dropped in records_of(str(file), int(base["end_byte_offset"])):
                return details.rewind(*self._place(record), _start_of_turn(first_dropped))
        return []

    def _answers(self, record: Record, call: Record) -> list[Entry]:
        given = embedded_object(embedded_object(record["payload"]["output"]).get("answers"))
        pairs = [
            (each["question"], "\n".join(line.removeprefix("user_note: ") for line in given[each["id"]]["answers"]))
            for each in embedded_object(call["payload"]["arguments"])["questions"]
            if each["id"] in given
        ]
        return details.answers(*self._place(record), pairs)


def _start_of_turn(record: Record) -> float | None:
    """It is a little after the record, so that the last one of the turn before is never taken with it."""
    at = from_iso(record.get("timestamp"))
    return at and at + 0.001
