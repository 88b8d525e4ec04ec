"""What an operation is, and how one is registered."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, Flag, auto
from typing import Any, TypeVar, get_type_hints

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.results import Json

Handler = TypeVar("Handler", bound=Callable[[Context, Any], Json])


class Effect(Enum):
    """The most that a call can do. A client learns it from the tool's annotations, and asks before the last two."""

    READS = auto()
    ADDS = auto()  # What was stored before stays, if only as history.
    OVERWRITES = auto()  # It can retire or reword a memory, undo a decision of the user's, or change the rules.
    PUBLISHES = auto()  # It can give a private memory to other people, who cannot be made to unread it.


class Needs(Flag):
    """What is waited for before the operation runs."""

    NOTHING = 0
    MODEL = auto()  # The embedding model has loaded, or has failed to.
    TURNS = auto()  # What has just been said is captured, and has been learned from.


@dataclass(frozen=True)
class Tool:
    """Offers an operation to agents over MCP, on a machine and on the team server."""

    description: str
    effect: Effect
    reads_workspace: bool = False  # So it can only run on the machine of the client.


@dataclass(frozen=True)
class Operation:
    handler: Callable[[Context, Any], Json]
    request: type[BaseModel]
    tool: Tool | None
    needs: Needs
    in_project: bool
    edits_memories: bool

    def input_schema(self) -> Json:
        schema: Json = _simplified(self.request.model_json_schema(), None)
        return schema


OPERATIONS: dict[str, Operation] = {}


def operation(
    tool: Tool | None = None, *, needs: Needs = Needs.NOTHING, in_project: bool = True, edits_memories: bool = False
) -> Callable[[Handler], Handler]:
    """Registers a function `(context, request)` under its own name. The annotation of `request` is its model.

    An operation that is `in_project` acts on the caller's project, and is refused under an ignore marker. What one
    that `edits_memories` changes is written to the repository's memory files. That includes each tool that writes.
    """

    def register(handler: Handler) -> Handler:
        edits = edits_memories or (tool is not None and tool.effect != Effect.READS)
        request = get_type_hints(handler)["request"]
        assert handler.__name__ not in OPERATIONS, f"Two operations are named {handler.__name__}."
        OPERATIONS[handler.__name__] = Operation(handler, request, tool, needs, in_project, edits)
        return handler

    return register


def _simplified(schema: Any, definitions: Json | None) -> Any:
    """Drops titles, references and unions with null, which cost tokens and which some models refuse."""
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
