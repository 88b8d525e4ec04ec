"""What the Hermes plugin sends, and what it is answered."""

from typing import Any

import orjson

from zm.clients.plugin import parse_payload
from zm.clients.records import embedded_object, exit_status, optional_string, text_blocks
from zm.clients.toolset import Happening, Outcome, Toolset
from zm.sessions.events import Event, Moment, Reply

# Hermes feeds these back into the conversation as if the person had typed them.
_NOT_TYPED = ("[ASYNC DELEGATION", "[IMPORTANT: ")
_TOOLS = Toolset(shell=("terminal",), edit=("write_file", "patch"), read=("read_file",), search=("search_files",))


def parse_hook(moment: Moment, payload: dict[str, Any]) -> Event | None:
    return parse_payload(_TOOLS, _read, moment, payload)


def format_reply(moment: Moment, reply: Reply) -> bytes:
    said = {"print": reply.for_person} if moment == Moment.END else {"context": reply.for_model_with_warning}
    fields = {**said, "taken": reply.took_entries, "refusal": reply.refusal}
    return orjson.dumps({key: value for key, value in fields.items() if value})


def _read(fields: dict[str, Any]) -> Happening:
    text = "\n\n".join(text_blocks(fields.get("user_message"))).strip()
    prompt, answer = "" if text.startswith(_NOT_TYPED) else text, optional_string(fields.get("assistant_response"))
    return Happening(prompt, answer, fields.get("tool_name"), fields.get("args"), _outcome(fields))


def _outcome(call: dict[str, Any]) -> Outcome:
    if call.get("tool_name") not in _TOOLS.shell:
        return Outcome(str(call.get("result")), call.get("status") == "error")
    result = embedded_object(call.get("result"))
    outcome = _TOOLS.outcome(optional_string(result.get("output")) or "", status=exit_status(result.get("exit_code")))
    # A negative status is that of a refused command, which never ran.
    return outcome._replace(status=None) if (outcome.status or 0) < 0 else outcome
