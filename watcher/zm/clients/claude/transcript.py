"""Reads Claude Code's JSONL transcripts."""

import re
from collections.abc import Sequence
from typing import Any

from zm.base.times import from_iso
from zm.capture import details
from zm.capture.entries import Action, ActionKind, Entry, Message, Origin, Reading, Record, Result
from zm.clients.claude.queue import PromptQueue
from zm.clients.claude.rewinds import Rewinds
from zm.clients.claude.typed_text import (
    approved_plan,
    ended_task,
    refusal_comment,
    slash_command,
    summary_in,
    typed_text,
)
from zm.clients.open_calls import OpenCall, OpenCalls
from zm.clients.records import absolute_path, embedded_object, identifier, optional_string, text_blocks
from zm.clients.toolset import Toolset

_BOOKKEEPING = frozenset(
    """
    agent-color agent-name agent-setting ai-title api-request api-request-blob api-request-route api-request-shape
    atis-latch attribution-snapshot call-started cost-state custom-title file-history-snapshot last-prompt mode
    permission-mode pr-link progress summary system tag tools-used worktree-state
    """.split()  # noqa: SIM905
)
_NOT_TYPED = ("isMeta", "isCompactSummary", "isSidechain", "isVisibleInTranscriptOnly")
TOOLS = Toolset(
    shell=("Bash",),
    edit=("Edit", "Write", "MultiEdit", "NotebookEdit"),
    read=("Read",),
    search=("Grep", "Glob"),
    todos=("TodoWrite", "content"),
)
_EXIT_CODE = re.compile(r"Exit code (\d{1,3})\b\n?")
_IN_BACKGROUND = re.compile(
    r"Command (?:running in background|was manually backgrounded|.{0,80}moved to the background)"
)
_OWN_FILE = re.compile(r"/projects/-[^/]*/memory/|/\.claude/plans/")  # Its notes and plans are not the project's work.
_TASK_ID = re.compile(r"Task #(\w+)")
_INTERRUPTED = "[Request interrupted by user"
_PRINT_MODE = "sdk-cli"  # Editors and apps, where a person types, have other entry points.


def recognises(record: Record) -> bool:
    if "systemPayload" in record or "parts" in embedded_object(record.get("message")):  # Qwen Code has the same keys.
        return False
    return isinstance(record.get("type"), str) and ("sessionId" in record or record["type"] in _BOOKKEEPING)


def is_bulk(line: bytes) -> bool:
    """A third of all lines report progress. One that has run into the next record is left to the parser."""
    place = line.find(b'"type":"progress"', 0, 600)
    if place < 0 or line.find(b"{", 1, place) >= 0 or not line.endswith(b"}\n"):
        return False
    return line.find(b'}{"', place) < 0 and line.find(b'{"parentUuid"', place) < 0


class Reader:
    def __init__(self, reading: Reading) -> None:
        self._state = reading.state
        self._named_folder = self._folder = "/"
        self._calls = OpenCalls(reading.state)
        self._queue = PromptQueue(reading.state, reading.record_at)
        self._rewinds = Rewinds(reading.state)

    def read(self, record: Record, offset: int) -> Sequence[Entry] | None:
        match record["type"]:
            case "assistant":
                return self._from_assistant(record)
            case "user":
                return self._from_user(record)
            case "attachment":
                return self._from_attachment(record)
            case "queue-operation":
                self._queue.note(record, offset)
                return ()
            case other:
                return () if other in _BOOKKEEPING else None

    def _origin(self, record: Record) -> Origin:
        if record["cwd"] != self._named_folder:
            self._named_folder, self._folder = record["cwd"], absolute_path(record["cwd"])
        folder = self._folder
        return Origin(
            identifier(record["sessionId"]),
            folder,
            from_iso(record.get("timestamp")),
            None if (branch := record.get("gitBranch")) == "HEAD" else optional_string(branch),
            self._state.setdefault("first_folder", folder),
        )

    def _from_assistant(self, record: Record) -> list[Entry]:
        message = record["message"]
        # The client files its own notices, such as API errors and limits, under the assistant's name.
        if record.get("isApiErrorMessage") and not record.get("isSidechain"):
            words = " ".join(text_blocks(message["content"]))
            return [details.failure(self._origin(record), identifier(record["uuid"]), words, record.get("error"))]
        if message.get("model") == "<synthetic>" or record.get("isApiErrorMessage"):
            return []
        entries: list[Entry] = []
        content = message["content"]
        if not record.get("isSidechain"):
            self._rewinds.note_answer(record)
            for queued, text in self._queue.take_unlogged():
                typed_at = queued.get("timestamp")
                key = f"queued:{identifier(typed_at)}:{len(text)}"  # The same in a fork's copy.
                entries.append(Message(self._origin(record)._replace(at=from_iso(typed_at)), key, "user", text))
            if texts := text_blocks(content):
                entries.append(
                    Message(self._origin(record), identifier(record["uuid"]), "assistant", "\n\n".join(texts))
                )
        for block in content if isinstance(content, list) else ():
            if block["type"] != "tool_use":
                continue
            if block["name"] == "ExitPlanMode" and not record.get("isSidechain"):
                call_id, plan = identifier(block["id"]), optional_string(embedded_object(block["input"]).get("plan"))
                entries += details.plan(self._origin(record), call_id, plan or "")
                self._calls.add(call_id, Action(self._origin(record), details.plan_key(call_id), ActionKind.PLAN, ""))
            elif action := _subject(block["name"], block["input"]):
                call_id = identifier(block["id"])
                entries.append(self._calls.add(call_id, Action(self._origin(record), call_id, *action)))
        return entries

    def _from_user(self, record: Record) -> list[Entry]:
        content = record["message"]["content"]
        if "first_folder" not in self._state:
            self._origin(record)
        entries: list[Entry] = []
        typed, is_all_results = [], isinstance(content, list)
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_result":
                if call := self._calls.take(block.get("tool_use_id")):
                    result = _result(self._origin(record), call, block)
                    if call.kind == ActionKind.COMMAND and _IN_BACKGROUND.match(result.output):
                        self._calls.note(block["tool_use_id"], *call)
                    else:
                        entries.append(result)
                entries += self._from_dialogue(record, block)
                if block.get("is_error"):
                    typed.append(refusal_comment(_output(block)))
            else:
                is_all_results = False
        if is_all_results and not typed:
            return entries
        origin, key, texts = self._origin(record), identifier(record["uuid"]), text_blocks(content)
        entries += self._ended_tasks(record, texts)
        if record.get("isCompactSummary") and not record.get("isSidechain"):
            return [details.summary(origin, key, summary_in("\n".join(texts)))]
        if any(map(record.get, _NOT_TYPED)) or not _is_from_person(record):
            return entries
        if texts and texts[0].startswith(_INTERRUPTED):
            entries.append(details.interruption(origin, key))
        request = self._request(record, origin, key, "\n\n".join(filter(None, [*typed, *map(typed_text, texts)])))
        if request and not is_all_results:
            entries += details.rewind(origin, key, self._rewinds.taken_back_since(record, origin))
        if request and record.get("entrypoint") == _PRINT_MODE:
            request.append(details.scripted(origin, key))
        return entries + request

    def _request(self, record: Record, origin: Origin, key: str, text: str) -> list[Entry]:
        if not text:
            content = record["message"]["content"]
            command = slash_command(content) if isinstance(content, str) else None
            return [Action(origin, key, ActionKind.SLASH_COMMAND, command)] if command else []
        if (plan := approved_plan(text)) and ("planContent" in record or record.get("promptSource") != "typed"):
            return [
                details.plan_text(origin, key, plan),
                Action(origin, key, ActionKind.PLAN, details.title_of(plan)),
                Result(origin, key, ActionKind.PLAN, False),
            ]
        self._queue.delivered(text)
        return [Message(origin, key, "user", text)]

    def _from_dialogue(self, record: Record, block: dict[str, Any]) -> list[Entry]:
        """The result of a call that asked the person holds their answers, or the plan that they approved."""
        outcome = record.get("toolUseResult")
        if not isinstance(outcome, dict) or record.get("isSidechain"):
            return []
        if isinstance(answers := outcome.get("answers"), dict) and "questions" in outcome:
            pairs = [(question, str(answer)) for question, answer in answers.items()]
            return details.answers(self._origin(record), identifier(block["tool_use_id"]), pairs)
        plan = optional_string(outcome.get("plan")) if "isAgent" in outcome else None
        return [details.plan_text(self._origin(record), identifier(block["tool_use_id"]), plan)] if plan else []

    def _from_attachment(self, record: Record) -> list[Entry]:
        attachment = record["attachment"]
        if attachment.get("type") != "queued_command":
            return []
        texts = text_blocks(attachment.get("prompt"))
        text = "\n\n".join(filter(None, map(typed_text, texts)))
        if text and self._queue.was_taken(text):
            return [Message(self._origin(record), identifier(record["uuid"]), "user", "")]
        self._queue.delivered(text)
        is_prompt = attachment.get("commandMode", "prompt") == "prompt" and not attachment.get("isMeta")
        if text and is_prompt and _is_from_person(attachment) and not record.get("isSidechain"):
            return [Message(self._origin(record), identifier(record["uuid"]), "user", text)]
        return self._ended_tasks(record, texts)

    def _ended_tasks(self, record: Record, texts: list[str]) -> list[Entry]:
        return [
            Result(self._origin(record), *call, failed=exit_code != 0, exit_code=exit_code)
            for call_id, exit_code in filter(None, map(ended_task, texts))
            if (call := self._calls.take(call_id))
        ]


def _is_from_person(record: Record) -> bool:
    origin = record.get("origin")
    return not isinstance(origin, dict) or origin.get("kind", "human") == "human"


def _subject(tool: str, arguments: object) -> tuple[ActionKind, str] | None:
    """Claude Code also changes its to-dos one at a time, which no other client does."""
    given = embedded_object(arguments)
    if tool == "TaskCreate" and (subject := optional_string(given.get("subject"))):
        return ActionKind.TODO_ADDED, subject
    if tool == "TaskUpdate" and given.get("status") in ("completed", "deleted") and "taskId" in given:
        return ActionKind.TODO_DONE, str(given["taskId"])
    return None if _OWN_FILE.search(str(given.get("file_path"))) else TOOLS.subject(tool, given)


def _output(block: dict[str, Any]) -> str:
    return "\n".join(text_blocks(block.get("content")))


def _result(origin: Origin, call: OpenCall, block: dict[str, Any]) -> Result:
    (key, kind), failed, output = call, bool(block.get("is_error")), _output(block)
    if kind == ActionKind.COMMAND and not failed:
        return Result(origin, key, kind, False, output, 0)
    if kind == ActionKind.COMMAND and (exit_code := _EXIT_CODE.match(output)):
        return Result(origin, key, kind, True, output[exit_code.end() :], int(exit_code[1]))
    if kind == ActionKind.TODO_ADDED:
        output = task[1] if (task := _TASK_ID.match(output)) else ""
    return Result(origin, key, kind, failed, output)
