"""What an operation is, and how one is registered."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, Flag, auto
from functools import cached_property, partial
from typing import Any, TypeVar, cast, get_type_hints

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
class Operation:
    handler: Callable[[Context, Any], Json]
    needs: Needs
    in_project: bool
    edits_memories: bool
    effect: Effect | None = None  # Only a tool has one.
    reads_workspace: bool = False
    only_local: bool = False

    @cached_property
    def request(self) -> type[BaseModel]:
        return cast(type[BaseModel], get_type_hints(self.handler)["request"])

    @property
    def description(self) -> str:
        return " ".join((self.handler.__doc__ or "").split())

    @cached_property
    def input_schema(self) -> Json:
        return cast(Json, _simplified(self.request.model_json_schema(), None))


OPERATIONS: dict[str, Operation] = {}


def operation(
    *, needs: Needs = Needs.NOTHING, in_project: bool = True, edits_memories: bool = False
) -> Callable[[Handler], Handler]:
    """Registers a function `(context, request)` under its own name, for a person's use.

    The annotation of `request` is its model. An operation that is `in_project` acts on the caller's project, and is
    refused under an ignore marker. What one that `edits_memories` changes is written to the repository's memory files.
    """
    return partial(_register, needs, in_project, edits_memories)


def tool(
    effect: Effect, *, needs: Needs = Needs.NOTHING, reads_workspace: bool = False, only_local: bool = False
) -> Callable[[Handler], Handler]:
    """Registers an operation that agents get too, over MCP. Its docstring is the description that they read.

    One that `reads_workspace` finds its own folder among the client's, and so can only run on the client's machine.
    One that is `only_local` needs what a machine alone keeps, and the team server does not list it.
    """
    writes = effect != Effect.READS
    return partial(
        _register,
        needs,
        not reads_workspace,
        writes,
        effect=effect,
        reads_workspace=reads_workspace,
        only_local=only_local,
    )


def _register(needs: Needs, in_project: bool, edits_memories: bool, handler: Handler, **of_tool: Any) -> Handler:
    assert handler.__name__ not in OPERATIONS, f"Two operations are named {handler.__name__}."
    OPERATIONS[handler.__name__] = Operation(handler, needs, in_project, edits_memories, **of_tool)
    return handler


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
