"""Reads Pi's sessions."""

from collections.abc import Sequence

from zm.base.times import from_iso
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
        self._state = reading.state
        self._calls = OpenCalls(reading.state)

    def read(self, record: Record, offset: int) -> Sequence[Entry] | None:
        if record["type"] == "session":
            self._state.update(session=identifier(record["id"]), folder=absolute_path(record["cwd"]))
        if record["type"] != "message":
            return () if "id" in record else None
        origin = Origin(self._state["session"], self._state["folder"], from_iso(record["timestamp"]))
        message = record["message"]
        role, text = message["role"], "\n\n".join(text_blocks(message.get("content"))).strip()
        if role == "toolResult":
            call = self._calls.take(message["toolCallId"])
            return TOOLS.outcome(text, bool(message.get("isError"))).result(origin, *call) if call else ()
        if role not in ("user", "assistant"):
            return ()
        # Not by session, since a fork copies its parent's entries. The ids alone are too short.
        key = f"{identifier(record['id'])}:{origin.at}"
        entries: list[Entry] = [Message(origin, key, role, as_typed(text) if role == "user" else text)] if text else []
        for block in message["content"] if isinstance(message["content"], list) else ():
            if block["type"] == "toolCall" and (
                action := TOOLS.action(origin, f"{key}:{block['id']}", block["name"], block["arguments"])
            ):
                entries.append(self._calls.add(block["id"], action))
        return entries


FORMAT = TranscriptFormat(
    "pi",
    folders=lambda home: [home / "sessions"],
    recognises=lambda record: record.get("type") == "session" and "cwd" in record,
    reader=_Reader,
)
