"""zero-memory's plugin for Hermes. It runs in Hermes' interpreter, so it uses only the standard library.

It passes Hermes' events to the hook shim, and the replies back. The daemon decides what is said and what is kept.
"""

import json
import os
import re
import subprocess
import sys
import threading
import time
import uuid
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

Json = dict[str, Any]

_SESSION_MARK = "[zero-memory session briefing]"
_SUMMARY_MARK = "[CONTEXT COMPACTION"
_REVIEW_OPENING = "Review the conversation above"
_MEMORY_ID = re.compile(r"mem_[0-9a-z]{16}\.[0-9a-z]{10}")
_NOBODY_TYPES_ON = ("subagent", "cron", "curator")
# For each tool that matters, the arguments that do. A file's content is never sent.
_ARGUMENTS = {
    "terminal": ("command", "workdir"),
    "read_file": ("path",),
    "write_file": ("path",),
    "patch": ("path", "patch"),
    "search_files": (),
    "mcp__zero_memory__recall": (),
    "mcp__zero_memory__build_context": (),
}
_SHIM_SECONDS = 2  # The shim has a shorter deadline of its own.
_GUARD_SECONDS = 3  # Without a daemon, the shim takes longer to get the guard's verdict.
_UNANSWERED_SECONDS = 1
_JUST_NOW_SECONDS = 0.1
_COMMAND_SECONDS = 20
_MOST_UNSENT = 2000
_MOST_BYTES_AT_ONCE = 4 << 20
_MOST_SESSIONS = 500
_SLASH_COMMANDS = (["status"], ["receipt"], ["capture"], ["capture", "status"], ["capture", "on"], ["capture", "off"])


class _Daemon:
    def __init__(self, programs: Json) -> None:
        self._programs = programs
        self._lock = threading.Lock()
        self._unsent: deque[Json] = deque(maxlen=_MOST_UNSENT)
        self._unanswered_at = -_JUST_NOW_SECONDS

    def keep(self, session_id: str, **fields: Any) -> None:
        """In RAM, until a daemon has taken it."""
        happening = {"key": uuid.uuid4().hex, "session_id": session_id, "cwd": _folder(), "at": time.time(), **fields}
        with self._lock:
            self._unsent.append(happening)

    def tell(self, moment: str, session_id: str, **fields: Any) -> Json:
        unsent = self._next_unsent()
        payload = json.dumps({"session_id": session_id, "cwd": _folder(), "unsent": unsent, **fields}, default=str)
        command = [*self._programs["shim"], moment, self._programs["state"]]
        began, seconds = time.monotonic(), _GUARD_SECONDS if moment == "before-tool" else _SHIM_SECONDS
        try:
            done = subprocess.run(command, input=payload.encode(), capture_output=True, timeout=seconds)
            reply: Json = json.loads(done.stdout)
        except (OSError, ValueError, subprocess.TimeoutExpired):
            return {}
        finally:
            if time.monotonic() - began > _UNANSWERED_SECONDS:
                self._unanswered_at = time.monotonic()
        if reply.get("taken"):
            taken = {happening["key"] for happening in unsent}
            with self._lock:
                self._unsent = deque((each for each in self._unsent if each["key"] not in taken), _MOST_UNSENT)
        return reply

    def has_just_kept_us_waiting(self) -> bool:
        return time.monotonic() - self._unanswered_at < _JUST_NOW_SECONDS

    def run_zm(self, words: list[str]) -> str:
        try:
            done = subprocess.run(
                [*self._programs["zm"], *words],
                cwd=_folder(),
                env={**os.environ, **self._programs["locations"]},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_COMMAND_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired):
            return "zero-memory does not run. Run `zm doctor` in a terminal."
        return (done.stdout + done.stderr).decode(errors="replace").strip()

    def _next_unsent(self) -> list[Json]:
        batch, size = list[Json](), 0
        with self._lock:
            for happening in list(self._unsent):
                own_size = len(json.dumps(happening, default=str))
                if own_size > _MOST_BYTES_AT_ONCE:
                    self._unsent.remove(happening)  # It would hold up the rest for good.
                elif (size := size + own_size) > _MOST_BYTES_AT_ONCE:
                    break
                else:
                    batch.append(happening)
        return batch


class _Plugin:
    def __init__(self, daemon: _Daemon) -> None:
        self._daemon = daemon
        self._lock = threading.Lock()
        self._open_turns: dict[str, object] = {}  # By the sessions in which a person types, the latest last.
        self._parents: dict[str, str] = {}

    def brief_session(self, session_id: str, conversation_history: list[Json], **turn: Any) -> str | None:
        """A callback of its own, since each may say 10,000 characters."""
        if parent := self._parents.pop(session_id, None):
            return self._daemon.tell("subagent-start", parent).get("context")
        if not _is_typed(turn) or not _can_take_context(turn):
            return None
        if _SESSION_MARK in _injections(conversation_history):
            if session_id in self._open_turns:
                return None
            source = "resume"
        elif any(_SUMMARY_MARK in str(message.get("content")) for message in conversation_history):
            source = "compact"
        else:
            source = "startup"
        return self._daemon.tell("session-start", session_id, source=source).get("context")

    def brief_task(self, session_id: str, conversation_history: list[Json], **turn: Any) -> str | None:
        if not _is_typed(turn):
            return None
        with self._lock:
            self._open_turns.pop(session_id, None)
            self._open_turns[session_id] = turn.get("turn_id")
            for old in list(self._open_turns)[:-_MOST_SESSIONS]:
                del self._open_turns[old]
        prompt = _without_images(turn.get("user_message"))
        self._daemon.keep(session_id, user_message=prompt)
        if not _can_take_context(turn) or self._daemon.has_just_kept_us_waiting():  # Once is enough for a prompt.
            return None
        held = sorted(set(_MEMORY_ID.findall(_injections(conversation_history))))
        return self._daemon.tell("prompt", session_id, user_message=prompt, held_ids=held).get("context")

    def check_call(self, tool_name: str = "", args: Any = None, session_id: str = "", **call: Any) -> Json | None:
        with suppress(Exception):  # Newer versions block the call if this raises.
            if tool_name in ("terminal", "write_file", "patch"):
                given = {name: args.get(name) for name in _ARGUMENTS[tool_name]}
                unattended = not self._is_in_typed_turn(session_id, call)
                reply = self._daemon.tell(
                    "before-tool", session_id or "unknown", tool_name=tool_name, args=given, subagent=unattended
                )
                return {"action": "block", "message": reply["refusal"]} if "refusal" in reply else None
        return None

    def annotate_result(self, tool_name: str, args: Json, result: Any, session_id: str = "", **call: Any) -> str | None:
        if tool_name not in _ARGUMENTS or not self._is_in_typed_turn(session_id, call):
            return None
        fields = {"tool_name": tool_name, "args": {name: args.get(name) for name in _ARGUMENTS[tool_name]}}
        fields |= {
            "status": str(call.get("status")),
            "result": "" if tool_name.endswith(("_file", "_files")) else result,
        }
        self._daemon.keep(session_id, **fields)
        note = self._daemon.tell("after-tool", session_id, **fields).get("context")
        return f"{result}\n{note}" if note and isinstance(result, str) else None

    def finish_turn(self, session_id: str, assistant_response: Any = None, **turn: Any) -> None:
        if _is_typed(turn):
            self._daemon.keep(session_id, assistant_response=assistant_response)
            self._daemon.tell("stop", session_id)

    def finish_session(self, session_id: str | None = None, **_: Any) -> None:
        if session_id in self._open_turns and (line := self._daemon.tell("end", str(session_id)).get("print")):
            print(line, file=sys.stderr)  # Scripts read the answer from standard output.

    def note_subagent(self, parent_session_id: str = "", child_session_id: str = "", **_: Any) -> None:
        if parent_session_id in self._open_turns:
            self._parents[child_session_id] = parent_session_id

    def slash_command(self, raw_args: str = "") -> str:
        words = raw_args.split() or ["status"]
        if words not in _SLASH_COMMANDS:
            return "Use /zm status, /zm receipt, or /zm capture [on|off]."
        with self._lock:
            latest = list(self._open_turns)[-1:]
        return self._daemon.run_zm([*words, "--session", *latest] if words == ["receipt"] and latest else words)

    def _is_in_typed_turn(self, session_id: str, call: Json) -> bool:
        """A background review borrows the person's session, but has a turn of its own."""
        turn_id = self._open_turns.get(session_id, False)
        return turn_id is not False and (call.get("turn_id") or turn_id) == turn_id and not _is_review()


def _is_typed(turn: Json) -> bool:
    is_review = _is_review() or str(turn.get("user_message"))[:100].startswith(_REVIEW_OPENING)
    return not is_review and turn.get("platform") not in _NOBODY_TYPES_ON


def _is_review() -> bool:
    return bool(_from_hermes("tools.skill_provenance", "get_current_write_origin") == "background_review")


def _can_take_context(turn: Json) -> bool:
    return isinstance(turn.get("user_message"), str)


def _without_images(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    return [part for part in content if isinstance(part, dict) and part.get("type") == "text"]


def _injections(history: list[Json]) -> str:
    """What plugins added to earlier prompts, and Hermes still replays. Not what a person or a summary quotes."""
    return "\n".join(
        message["api_content"].removeprefix(str(message.get("content")))
        for message in history
        if message.get("role") == "user" and isinstance(message.get("api_content"), str)
    )


def _folder() -> str:
    named = _from_hermes("agent.runtime_cwd", "resolve_agent_cwd") or os.environ.get("TERMINAL_CWD") or "."
    return os.path.abspath(os.path.expanduser(str(named)))


def _from_hermes(module: str, function: str) -> Any:
    """These are internal, so any version may lack them."""
    with suppress(Exception):
        return getattr(sys.modules[module], function)()


def register(ctx: Any) -> None:
    programs = json.loads(Path(__file__).with_name("programs.json").read_bytes())
    plugin = _Plugin(_Daemon(programs))
    if programs.get("guards"):
        ctx.register_hook("pre_tool_call", plugin.check_call)
    ctx.register_hook("pre_llm_call", plugin.brief_session)
    ctx.register_hook("pre_llm_call", plugin.brief_task)
    ctx.register_hook("transform_tool_result", plugin.annotate_result)
    ctx.register_hook("post_llm_call", plugin.finish_turn)
    ctx.register_hook("subagent_start", plugin.note_subagent)
    ctx.register_hook("on_session_finalize", plugin.finish_session)
    ctx.register_command(
        "zm", plugin.slash_command, description="zero-memory", args_hint="status | receipt | capture [on|off]"
    )
