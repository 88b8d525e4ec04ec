"""The table of tools, and how one is called."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from pydantic import BaseModel, ValidationError

from zm.api import arguments
from zm.api.operations import curating, intake, notes_edits, reading, receipts, saving
from zm.api.results import Json
from zm.api.services import Caller, Services, refuse_ignored_memories
from zm.base.errors import Forbidden, InvalidInput, NotFound, problems_in
from zm.base.text import clip
from zm.store.records import View


class Effect(Enum):
    """The most that a call can do. A client learns it from the tool's annotations, and asks before the last two."""

    READS = auto()
    ADDS = auto()  # What was stored before stays, if only as history.
    OVERWRITES = auto()  # It can retire or reword a memory, undo a decision of the user's, or change the rules.
    PUBLISHES = auto()  # It can give a private memory to other people, who cannot be made to unread it.


@dataclass(frozen=True)
class Tool:
    handler: Callable[[Services, Caller, Any], Json]
    arguments: type[BaseModel]
    description: str
    effect: Effect
    reads_workspace: bool = False  # So it can only run on the machine of the client.

    def input_schema(self) -> Json:
        schema: Json = _simplified(self.arguments.model_json_schema(), None)
        return schema


TOOLS = {
    "remember": Tool(
        saving.remember,
        arguments.Remember,
        "Save something that a later session, in any coding agent, should know: a decision and its reason, a "
        "convention, a preference, a gotcha, or a task left open. Not what the code or git history already says. "
        "When it replaces a memory, link that one with type supersedes. The usual way to save: it changes no file.",
        Effect.ADDS,
    ),
    "recall": Tool(
        reading.recall,
        arguments.Recall,
        "Search saved memories, best first. Use it before deciding something, exploring unfamiliar code, or retrying "
        "an error.",
        Effect.READS,
    ),
    "build_context": Tool(
        reading.build_context,
        arguments.BuildContext,
        "All that is known about a task: standing rules, where the last session stopped, open loops and memories. "
        "Call it first if this conversation has no zero-memory briefing.",
        Effect.READS,
    ),
    "search_history": Tool(
        reading.search_history,
        arguments.SearchHistory,
        "Search what was said in earlier sessions, in any coding agent. Only projects with capture on have any.",
        Effect.READS,
    ),
    "forget": Tool(
        saving.forget,
        arguments.Forget,
        "Retire a memory that is wrong or no longer holds. restore_memory undoes it.",
        Effect.OVERWRITES,
    ),
    "restore_memory": Tool(
        saving.restore_memory,
        arguments.OneMemory,
        "Bring back a memory that was forgotten, superseded or closed.",
        Effect.OVERWRITES,
    ),
    "close_loop": Tool(saving.close_loop, arguments.OneMemory, "Mark a task or open question as done.", Effect.ADDS),
    "amend_memory": Tool(
        curating.amend_memory,
        arguments.Amend,
        "Correct a memory. New content gets a new id, and supersedes the old.",
        Effect.OVERWRITES,
    ),
    "challenge": Tool(
        curating.challenge,
        arguments.Challenge,
        "Dispute a memory that seems wrong, when you are not sure enough to forget it. The user reviews it.",
        Effect.ADDS,
    ),
    "link": Tool(curating.link, arguments.MakeLink, "Link two memory ids, or two entity names.", Effect.OVERWRITES),
    "move_memories": Tool(
        curating.move_memories, arguments.Move, "Move memories to another scope or project.", Effect.PUBLISHES
    ),
    "share": Tool(
        curating.share,
        arguments.Share,
        "Move a memory to the team scope, where teammates get it too. Only when the user asks for that.",
        Effect.PUBLISHES,
    ),
    "promote_rule": Tool(
        curating.promote_rule,
        arguments.PromoteRule,
        "Make a memory a standing rule, given to every session as an instruction. Only when the user asks for that.",
        Effect.OVERWRITES,
    ),
    "memory_save": Tool(
        notes_edits.memory_save,
        notes_edits.Save,
        "Only when the user wants a fact in the repository's AGENTS.md or CLAUDE.md, as a diff for the team to review; "
        "otherwise use remember. Writes nothing: it returns the edit for you to make.",
        Effect.READS,
        reads_workspace=True,
    ),
    "memory_forget": Tool(
        notes_edits.memory_forget,
        notes_edits.Forget,
        "Find an outdated entry in the repository's AGENTS.md or CLAUDE.md; for a memory with an id, use forget. "
        "Writes nothing: it returns the edit for you to make.",
        Effect.READS,
        reads_workspace=True,
    ),
    "import_memory": Tool(
        intake.import_memory, arguments.ImportMemory, "For programs: import a memory from a file.", Effect.ADDS
    ),
    "ingest_conversation": Tool(
        intake.ingest_conversation,
        arguments.IngestConversation,
        "For programs whose conversations are not captured otherwise. Needs capture on.",
        Effect.ADDS,
    ),
    "session_receipt": Tool(
        receipts.session_receipt,
        arguments.SessionReceipt,
        "Count what memory has done in this session: briefed, saved, loops opened and closed.",
        Effect.READS,
    ),
    "close_session": Tool(
        receipts.close_session,
        arguments.SessionReceipt,
        "Mark this session as over, and get its receipt. Only when the user asks for that.",
        Effect.ADDS,
    ),
}


def call_tool(services: Services, caller: Caller, name: str, given: object) -> Json:
    """Raises ZmError."""
    tool = TOOLS.get(name)
    if tool is None:
        raise NotFound(f"There is no tool {clip(name, 60)!r}. The tools are: {', '.join(TOOLS)}.")
    if isinstance(given, dict):  # Models often send null for an argument that they mean to leave out.
        given = {key: value for key, value in given.items() if value is not None}
    try:
        checked = tool.arguments.model_validate(given)
    except ValidationError as error:
        raise InvalidInput(problems_in(error, most=5)) from None
    refuse_ignored_memories(services, caller, arguments.memory_ids_in(checked))
    if isinstance(checked, arguments.Remember) and caller.client != "cli":
        _refuse_to_replace_rules(services, checked)
    return tool.handler(services, caller, checked)


def _refuse_to_replace_rules(services: Services, given: arguments.Remember) -> None:
    """A successor takes over a rule in its own words, and no client asks the user before `remember`."""
    replaced = {services.memories.get(link.dst).id for link in given.links if link.type == "supersedes"}
    for rule in services.store.memories.rules(View(None)) if replaced else ():
        if rule.memory_id in replaced:
            raise Forbidden(f"{rule.memory_id} is a standing rule, so nothing was saved. Reword it with amend_memory.")


def _simplified(schema: Any, definitions: Json | None) -> Any:
    """Without titles, references and unions with null: they cost tokens, and some models refuse them."""
    if not isinstance(schema, dict):
        return schema
    definitions = definitions or schema.get("$defs", {})
    if "$ref" in schema:
        schema = (definitions or {})[schema["$ref"].rpartition("/")[2]]
    if "anyOf" in schema:
        schema = schema["anyOf"][0] | schema
    dropped = ("title", "$defs", "anyOf")
    return {
        key: _simplified(value, definitions)
        for key, value in schema.items()
        if key not in dropped and not (key == "default" and value in (None, []))
    }
