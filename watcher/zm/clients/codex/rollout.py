"""Reads Codex's rollouts, in the paginated format and the one before it."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import orjson

from zm.base.files import is_within
from zm.base.times import from_iso
from zm.capture import details
from zm.capture.entries import Action, ActionKind, Entry, Message, Origin, Reading, Record, Result
from zm.clients.codex.copies import is_copied
from zm.clients.codex.raw_calls import action_of, command_line, polled_process, result_of, running_process
from zm.clients.codex.story import Story
from zm.clients.codex.typed_text import INJECTED, typed_text
from zm.clients.open_calls import OpenCalls
from zm.clients.records import absolute_path, embedded_object, exit_status, identifier, optional_string, text_blocks
from zm.clients.toolset import command_or_patch, our_reading_tool
from zm.store.records import DETAIL_KEY

_BOOKKEEPING = frozenset(
    """
    compacted dynamic_tools_updated inter_agent_communication inter_agent_communication_metadata realtime_item
    retained_context security_risk_score token_usage_record world_state
    """.split()  # noqa: SIM905
)
_ROLES = {"UserMessage": "user", "AgentMessage": "assistant", "user_message": "user", "agent_message": "assistant"}
_EDITOR_CONTEXT, _EDITOR_REQUEST = "# Context from my IDE setup:", "## My request for Codex:"


def recognises(record: Record) -> bool:
    return record.get("type") in ("session_meta", "event_msg", "response_item", "turn_context") and "payload" in record


class Reader:
    def __init__(self, reading: Reading) -> None:
        self._state = reading.state
        self._earlier = reading.record_at
        self._calls = OpenCalls(reading.state)
        self._story = Story(reading, self._origin)

    def read(self, record: Record, offset: int) -> Sequence[Entry] | None:
        is_copy = is_copied(record, self._state)
        entries = self._read(record, offset)
        if entries is None:
            return None
        entries = [*entries, *self._story.read(record, offset)]
        return () if is_copy else entries

    def _read(self, record: Record, offset: int) -> Sequence[Entry] | None:
        match record["type"]:
            case "event_msg":
                return self._from_event(record, record["payload"])
            case "response_item":
                return self._from_raw_item(record, record["payload"])
            case "session_meta":
                self._begin(record["payload"], offset)
            case "turn_context":
                self._state["folder"] = absolute_path(record["payload"]["cwd"])
            case other if other not in _BOOKKEEPING:
                return None
        return ()

    def _begin(self, meta: dict[str, Any], offset: int) -> None:
        if "thread" in self._state:  # An old-style fork repeats its parent's header.
            return
        source = meta.get("source")
        is_subagent = meta.get("thread_source") == "subagent" or (isinstance(source, dict) and "subagent" in source)
        self._state.update(
            thread=identifier(meta["id"]),
            # A subagent's edits belong to its parent's session.
            session=identifier(meta.get("session_id") or meta["id"]) if is_subagent else meta["id"],
            is_subagent=is_subagent,
            folder=absolute_path(meta["cwd"]),
            first_folder=absolute_path(meta["cwd"]),
            header_at=offset,
        )

    @cached_property
    def _git(self) -> tuple[str | None, str | None]:
        """The branch and the remote are read again from the header, since the state is stored even without consent."""
        header = self._earlier(self._state["header_at"]) if "header_at" in self._state else {}
        git = embedded_object(header.get("payload", {}).get("git"))
        return optional_string(git.get("branch")), optional_string(git.get("repository_url"))

    def _origin(self, record: Record, thread: object = None) -> Origin:
        state = self._state
        if "session" not in state:  # The header was cut off.
            state["session"] = identifier(thread)
        at = from_iso(record.get("timestamp"))
        (branch, remote), began_in = self._git, state.get("first_folder")
        is_where_it_began = began_in and is_within(state["folder"], began_in)
        return Origin(state["session"], state["folder"], at, branch, began_in, remote if is_where_it_began else None)

    def _from_event(self, record: Record, event: dict[str, Any]) -> list[Entry]:
        match event["type"]:
            case "item_completed":
                return self._from_item(record, event)
            case "user_message" | "agent_message":
                return self._message(record, self._origin(record), _ROLES[event["type"]], event["message"], None)
            case "task_started":
                self._state.update(turn=optional_string(event.get("turn_id")), messages=0)
        return []

    def _from_item(self, record: Record, event: dict[str, Any]) -> list[Entry]:
        item, origin = event["item"], self._origin(record, event.get("thread_id"))
        item_id = identifier(item["id"])
        if role := _ROLES.get(item["type"]):
            # Migrating an old rollout numbers its messages, which had no ids; they must keep the keys they had.
            own_id = None if item_id.startswith("item-") else f"{event.get('turn_id')}:{item_id}"
            return self._message(record, origin, role, item["content"], own_id)
        key, failed = self._call_key(item_id), item.get("status") != "completed"
        if item["type"] == "Plan" and not self._state.get("is_subagent"):
            return details.plan(origin, key, item["text"])
        if item["type"] == "CommandExecution":
            code, output = exit_status(item.get("exit_code")), optional_string(item.get("aggregated_output")) or ""
            kind, subject = command_or_patch(command_line(item["command"]))
            result = Result(origin, key, kind, failed or bool(code), output, code)
        elif item["type"] == "FileChange":
            kind = ActionKind.EDIT
            subject = "\n".join(change.get("move_path") or path for path, change in item["changes"].items())
            result = Result(origin, key, kind, failed)
        elif item["type"] == "McpToolCall" and our_reading_tool(f"{item['server']}__{item['tool']}"):
            kind, subject = ActionKind.RECALL, item["tool"]
            result = Result(origin, key, kind, failed, orjson.dumps(item.get("result")).decode())
        else:
            return []
        self._calls.take(item_id)
        return [Action(origin, key, kind, subject), result]

    def _from_raw_item(self, record: Record, item: dict[str, Any]) -> list[Entry]:
        if (process := polled_process(item)) and (running := self._calls.take(process)):
            self._calls.note(identifier(item["call_id"]), *running)
        elif item["type"] in ("function_call", "custom_tool_call", "local_shell_call") and (action := action_of(item)):
            call_id = identifier(item["call_id"])
            return [self._calls.add(call_id, Action(self._origin(record), self._call_key(call_id), *action))]
        elif item["type"].endswith("_call_output") and (call := self._calls.take(item.get("call_id"))):
            if process := running_process(item["output"]):
                self._calls.note(process, *call)
            elif result := result_of(self._origin(record), *call, item["output"]):
                return [result]
        return []

    def _message(self, record: Record, origin: Origin, role: str, content: object, own_id: str | None) -> list[Entry]:
        if self._state.get("is_subagent"):
            return []
        whole = "\n\n".join(text_blocks(content)).strip()
        text, keyed = (typed_text(whole), _keyed_part(whole)) if role == "user" else (whole, whole)
        self._state["messages"] = count = self._state.get("messages", 0) + (1 if keyed else 0)
        if not (text or keyed):
            return []
        if own_id:
            identity = f"{origin.session_id}:{own_id}"
        else:
            # A fork's copy has new times, but keeps the turn's id where there is one.
            turn = self._state.get("turn") or f"{origin.session_id}:{record.get('timestamp')}"
            identity = f"{turn}:{count}:{role}:{keyed or text}"
        key = hashlib.blake2b(identity.encode(), digest_size=16).hexdigest()
        key += "" if keyed else f"{DETAIL_KEY}request"
        return [Message(origin, key, role, text), *(self._story.note_prompt(origin, key) if role == "user" else ())]

    def _call_key(self, call_id: str) -> str:
        return f"{self._state['session']}:{call_id}"


def _keyed_part(prompt: str) -> str:
    """Returns the text from which a prompt's key is made. It never changes, since erasures go by those keys.

    Where it is empty, the prompt is keyed as a detail, so that reading again adds it to a session that lacks it.
    """
    part = prompt.partition(_EDITOR_REQUEST)[2] if prompt.startswith(_EDITOR_CONTEXT) else prompt
    return "" if part.startswith(INJECTED) else part
