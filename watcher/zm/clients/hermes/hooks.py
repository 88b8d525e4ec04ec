"""What the Hermes plugin sends, and what it is answered."""

from typing import Any

import orjson

from zm.capture.entries import Entry, Message, Origin
from zm.clients.hook_json import start_of
from zm.clients.plugin import unsent_entries
from zm.clients.records import embedded_object, exit_status, optional_string, session_and_folder, text_blocks
from zm.clients.toolset import Outcome, Toolset
from zm.sessions.events import Event, Moment, Reply

# Hermes feeds these back into the conversation as if the person had typed them.
_NOT_TYPED = ("[ASYNC DELEGATION", "[IMPORTANT: ")
_TOOLS = Toolset(shell=("terminal",), edit=("write_file", "patch"), read=("read_file",), search=("search_files",))


def parse_hook(moment: Moment, payload: dict[str, Any]) -> Event | None:
    where, held = session_and_folder(payload.get("session_id"), payload.get("cwd")), payload.get("held_ids")
    if where is None:
        return None
    return Event(
        moment,
        *where,
        start=start_of(payload),
        prompt=_typed(payload.get("user_message")),
        tool=_TOOLS.use(payload.get("tool_name"), payload.get("args"), _outcome(payload)),
        from_subagent=payload.get("subagent") is True,
        held_ids=frozenset(map(str, held)) if isinstance(held, list) else None,
        entries=unsent_entries(payload, _entries),
    )


def format_reply(moment: Moment, reply: Reply) -> bytes:
    said = {"print": reply.for_person} if moment == Moment.END else {"context": reply.for_model_with_warning}
    fields = {**said, "taken": reply.took_entries, "refusal": reply.refusal}
    return orjson.dumps({key: value for key, value in fields.items() if value})


def _typed(content: object) -> str:
    text = "\n\n".join(text_blocks(content)).strip()
    return "" if text.startswith(_NOT_TYPED) else text


def _outcome(call: dict[str, Any]) -> Outcome:
    if call.get("tool_name") not in _TOOLS.shell:
        return Outcome(str(call.get("result")), call.get("status") == "error")
    result = embedded_object(call.get("result"))
    outcome = _TOOLS.outcome(optional_string(result.get("output")) or "", status=exit_status(result.get("exit_code")))
    # A negative status is that of a refused command, which never ran.
    return outcome._replace(status=None) if (outcome.status or 0) < 0 else outcome


def _entries(happening: dict[str, Any], origin: Origin, key: str) -> list[Entry]:
    if prompt := _typed(happening.get("user_message")):
        return [Message(origin, key, "user", prompt)]
    if answer := optional_string(happening.get("assistant_response")):
        return [Message(origin, key, "assistant", answer)]
    return _TOOLS.entries(origin, key, happening.get("tool_name"), happening.get("args"), _outcome(happening))
