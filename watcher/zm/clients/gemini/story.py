"""What Gemini CLI's tool calls tell of plans, and of the person's answers."""

import os
from typing import Any

from zm.capture import details
from zm.capture.entries import Entry, Origin, Reading
from zm.clients.records import embedded_object

_FEEDBACK = "Plan rejected. User feedback: "
_AFTER_FEEDBACK = "\n\nThe plan is stored at:"


def details_of(
    call: dict[str, Any], output: str, origin: Origin, key: str, reading: Reading, offset: int
) -> list[Entry]:
    given = embedded_object(call.get("args"))
    if call["name"] == "ask_user":
        answers = embedded_object(embedded_object(output).get("answers"))
        questions = enumerate(given.get("questions") or ())
        return details.answers(origin, key, ((each["question"], answers.get(str(n), "")) for n, each in questions))
    if call["name"] != "exit_plan_mode":
        return []
    text = _file_as_written(
        os.path.basename(given.get("plan_filename") or given.get("plan_path") or ""), reading, offset
    )
    entries = details.plan(origin, key, text, approved=output.startswith("Plan approved")) if text else []
    feedback = output.removeprefix(_FEEDBACK).partition(_AFTER_FEEDBACK)[0] if output.startswith(_FEEDBACK) else ""
    return entries + details.answers(origin, key, [("", feedback)])


def _file_as_written(name: str, reading: Reading, end: int) -> str:
    """The plan is a file, which may have changed since. The transcript has every call that made it."""
    calls: dict[str, dict[str, Any]] = {}
    for offset, record in reading.records_from(0):
        if offset > end:
            break
        for message in record.get("messages", [record]):
            for call in message.get("toolCalls") or ():
                given = embedded_object(call.get("args"))
                if call.get("status") == "success" and name and os.path.basename(str(given.get("file_path"))) == name:
                    calls[f"{message['id']}:{call['id']}"] = given
    text = ""
    for given in calls.values():
        text = given.get("content") or text.replace(given.get("old_string") or "\0", given.get("new_string", ""), 1)
    return text
