"""The tools that a client is shown. It sends that list with every request, so the list is kept short.

Every tool can be called by its own name, with all of its arguments. An agent, which can call only what is listed,
reaches the rest through two gateways. There are two because a client asks the user, or not, by a tool's annotations.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import orjson

from zm import NAME
from zm.api.operation import OPERATIONS, Effect
from zm.api.repairing import repaired
from zm.api.results import Json
from zm.base.errors import InvalidInput

# With the arguments that are shown. The most needed come first.
_LISTED = {
    "remember": "content kind scope paths cues before until pinned links project_hint thread",
    "recall": "query scopes project_hint thread",
    "build_context": "topic project_hint",
    "find_sessions": "query file since all_projects",
    "read_session": "session around full",
    "search_history": "query since",
    "close_loop": "memory_id",
    "forget": "memory_id reason",
    "share": "memory_id",
    "promote_rule": "memory_id applies_scope",
}
_HARMLESS, _ASKED_ABOUT = "more_tools", "manage_memory"
_GATEWAYS = {
    _HARMLESS: (Effect.ADDS, "Call one of the rarer tools. With `tool` alone, it is described."),
    _ASKED_ABOUT: (Effect.PUBLISHES, "As more_tools, for those that change what is saved."),
}
_SHOWN_KEYS = ("type", "description", "enum", "items", "properties", "required")


class Listed(NamedTuple):
    name: str
    description: str
    input_schema: Json
    effect: Effect


def in_full(names: Iterable[str]) -> list[Listed]:
    tools = ((name, OPERATIONS[name]) for name in names)
    return [Listed(name, tool.description, tool.input_schema, tool.effect) for name, tool in tools if tool.effect]


@cache
def listed_tools(*, is_local: bool = True, lists_all: bool = False) -> list[Listed]:
    offered = [name for name, each in OPERATIONS.items() if each.effect and (is_local or not each.only_local)]
    first, others = [name for name in _LISTED if name in offered], sorted(set(offered) - _LISTED.keys())
    if lists_all:
        return in_full([*first, *others])
    listed = [each._replace(input_schema=_abridged(each.input_schema, _LISTED[each.name])) for each in in_full(first)]
    for gateway, (effect, description) in _GATEWAYS.items():
        behind = [name for name in others if gateway_of(name) == gateway]
        fields = {"tool": {"type": "string", "enum": behind}, "arguments": {"type": "object"}}
        schema = {"type": "object", "properties": fields, "required": ["tool"]}
        listed.append(Listed(gateway, description, schema, effect))
    return listed


def gateway_of(name: str) -> str:
    return _HARMLESS if OPERATIONS[name].effect in (Effect.READS, Effect.ADDS) else _ASKED_ABOUT


def unwrapped(name: str, arguments: Json) -> tuple[str, Json | None]:
    """Returns the tool that a call is for, and its arguments. There are none if it is only to be described."""
    if name not in _GATEWAYS:
        return name, arguments
    given = repaired(arguments, {"properties": {"arguments": {"type": "object"}}})
    tool = str(given.pop("tool", ""))
    if tool not in OPERATIONS or not OPERATIONS[tool].effect:
        behind = next(each for each in listed_tools() if each.name == name).input_schema["properties"]["tool"]["enum"]
        raise InvalidInput(f"tool: must be one of {', '.join(behind)}.")
    if name == _HARMLESS != gateway_of(tool):
        raise InvalidInput(f"The user may want to be asked before {tool}. Call it through {_ASKED_ABOUT}.")
    inner = given.pop("arguments", given or None)  # Models also put them beside `tool`.
    if not isinstance(inner, dict | None):
        raise InvalidInput("arguments: must be an object.")
    return tool, inner


def described(name: str) -> Json:
    (tool,) = in_full([name])
    return {"tool": name, "description": tool.description, "arguments": tool.input_schema}


def as_sent(tools: Iterable[Listed]) -> str:
    """Returns the list in the form in which Claude Code sends it to its model."""
    return orjson.dumps(
        [
            {"name": f"mcp__{NAME}__{each.name}", "description": each.description, "input_schema": each.input_schema}
            for each in tools
        ]
    ).decode()


def _abridged(schema: Json, shown: str) -> Json:
    fields = {name: schema["properties"][name] for name in shown.split()}
    return dict(_without_limits(schema | {"properties": fields}))


def _without_limits(schema: Json) -> Any:
    """A call that breaks a limit is refused with the reason, which costs less than telling every request."""
    kept = {key: schema[key] for key in _SHOWN_KEYS if key in schema}
    if "items" in kept:
        kept["items"] = _without_limits(kept["items"])
    if "properties" in kept:
        kept["properties"] = {name: _without_limits(field) for name, field in kept["properties"].items()}
    return kept
