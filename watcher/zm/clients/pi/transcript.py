"""Reads Pi's sessions."""

from collections.abc import Sequence
from itertools import pairwise

from zm.base.times import from_iso
from zm.capture import details
from zm.capture.entries import Entry, Message, Origin, Reading, Record, TranscriptFormat
from zm.clients.guidance import as_typed
from zm.clients.open_calls import OpenCalls
from zm.clients.records import absolute_path, identifier, text_blocks
from zm.clients.toolset import Toolset

TOOLS = Toolset(
    shell=("bash",),
    edit=("edit", "write"),
    read=("read",),
    search=("grep", "find"),
    exit_line=r"Command exited with code (\d{1,3})",
)


class _Reader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._state = reading.state
        self._calls = OpenCalls(reading.state)

    def read(self, record: Record, offset: int) -> Sequence[Entry] | None:
        if record["type"] == "session":
            self._state.update(session=identifier(record["id"]), folder=absolute_path(record["cwd"]))
            return ()
        origin = Origin(self._state["session"], self._state["folder"], from_iso(record["timestamp"]))
        if "id" not in record:  # Pi's first format is a plain list.
            is_message = record["type"] == "message"
            return self._message(record["message"], origin, _first_key(record["message"], origin)) if is_message else ()
        # Not by session, since a fork copies its parent's entries. The ids alone are too short.
        key, last = f"{identifier(record['id'])}:{origin.at}", self._state.get("last")
        self._state["last"] = record["id"]
        has_jumped = last and record.get("parentId", last) != last
        entries = details.rewind(origin, key, self._time_after(record["parentId"])) if has_jumped else []
        if record["type"] == "compaction":
            entries.append(details.summary(origin, key, record["summary"]))
        return [*entries, *self._message(record["message"], origin, key)] if record["type"] == "message" else entries

    def _time_after(self, parent: str | None) -> float | None:
        """Entries form a tree. One that grows from further back leaves behind all that followed its parent."""
        for earlier, later in pairwise(record for _, record in self._reading.records_from(0)):
            if earlier.get("id") == parent or (parent is None and earlier["type"] == "session"):
                return from_iso(later.get("timestamp"))
        return None

    def _message(self, message: Record, origin: Origin, key: str) -> Sequence[Entry]:
        role, text = message["role"], "\n\n".join(text_blocks(message.get("content"))).strip()
        if role == "toolResult":
            call = self._calls.take(message["toolCallId"])
            return TOOLS.outcome(text, bool(message.get("isError"))).result(origin, *call) if call else ()
        if role not in ("user", "assistant"):
            return ()
        # Pi adds ids to a session in the first format when it opens it again.
        former_key = _first_key(message, origin) if key != _first_key(message, origin) else None
        said = as_typed(text) if role == "user" else text
        entries: list[Entry] = [Message(origin, key, role, said, former_key)] if text else []
        for block in message["content"] if isinstance(message["content"], list) else ():
            if block["type"] == "toolCall" and (
                action := TOOLS.action(origin, f"{key}:{block['id']}", block["name"], block["arguments"])
            ):
                entries.append(self._calls.add(block["id"], action))
        if message.get("stopReason") == "error":
            entries.append(details.failure(origin, key, str(message.get("errorMessage") or "")))
        return [*entries, details.interruption(origin, key)] if message.get("stopReason") == "aborted" else entries


def _first_key(message: Record, origin: Origin) -> str:
    return f"{identifier(message['role'])}:{origin.at}"


FORMAT = TranscriptFormat(
    "pi",
    folders=lambda home: [home / "sessions"],
    recognises=lambda record: record.get("type") == "session" and "cwd" in record,
    reader=_Reader,
)
