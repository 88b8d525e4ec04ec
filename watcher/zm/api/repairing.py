"""Puts right the slips that models make in a tool's arguments, where what they meant is plain."""

import re
from contextlib import suppress
from typing import Any

from zm.api.results import Json
from zm.base.formats import fastjson

_LEFT_OUT = ("", "null", "None", "undefined")
# These hold sentences or commands, in which a comma separates nothing.
_NOT_SPLIT = ("cues", "before")
_COMMA = re.compile(r",(?![^{]*\})")
_TAG = r"(?:[\w-]+:)?"
_END_OF_CALL = re.compile(rf"(?:\s*</{_TAG}(?:invoke|function_calls|function|tool_call|parameter)>)+\s*\Z")
_LONGEST_SEARCHED = 200_000


def repaired(given: Json, schema: Json) -> Json:
    """Takes the arguments as they were sent, and the tool's input schema."""
    fields, required = schema.get("properties", {}), schema.get("required", ())
    given = dict(given)
    for name, value in list(given.items()):
        if name in fields and isinstance(value, str) and "</" in value and len(value) < _LONGEST_SEARCHED:
            own, swallowed = _unswallowed(name, value, fields)
            given = swallowed | {key: each for key, each in given.items() if not _is_left_out(each)} | {name: own}
    shaped = {name: _shaped(name, value, fields.get(name, {})) for name, value in given.items()}
    return {name: value for name, value in shaped.items() if name in required or not _is_left_out(value)}


def _unswallowed(name: str, text: str, fields: Json) -> tuple[str, dict[str, str]]:
    """A model that closes an argument with the wrong tag goes on writing the next ones inside it."""
    names = "|".join(map(re.escape, fields))
    opening = rf"""<(?:{_TAG}parameter(?: name=|=)["']?({names})["']?|({names}))>"""
    closed = re.search(rf"</{_TAG}(?:{name}|parameter)>\s*(?={opening}|</{_TAG}invoke>)|</{name}>\s*\Z", text)
    # Text about markup has the opening tag too.
    if closed is None or re.search(rf"<{name}[ >]|<{_TAG}parameter[ =]", text[: closed.start()]):
        return text, {}
    _, *parts = re.split(opening, _END_OF_CALL.sub("", text[closed.end() :]))
    swallowed = {
        (one or other): re.sub(rf"</{_TAG}(?:parameter|{one or other})>\s*\Z", "", value).strip()
        for one, other, value in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    }
    return text[: closed.start()], swallowed


def _is_left_out(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip() in _LEFT_OUT)


def _shaped(name: str, value: Any, field: Json) -> Any:
    kind = field.get("type")
    if _is_left_out(value):
        return value
    if kind in ("array", "object") and isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            value = fastjson.load(value.encode())
    if kind == "array":
        if isinstance(value, str) and value.lstrip().startswith(("['", '["')):
            return value  # It is a broken list, and is refused.
        if isinstance(value, str):
            value = [value] if name in _NOT_SPLIT else [each.strip() for each in _COMMA.split(value)]
        items = [
            _shaped(name, each, field.get("items", {})) for each in (value if isinstance(value, list) else [value])
        ]
        return [each for each in items if not _is_left_out(each)]
    if kind == "object" and isinstance(value, dict):
        return None if any(_is_left_out(value.get(key, 0)) for key in field.get("required", ())) else value
    if "enum" in field and isinstance(value, str):
        return next((each for each in field["enum"] if _bare(each) == _bare(value)), value)
    # A model that must fill in every argument gives zero for a count that it does not care about.
    is_zero_for_none = kind == "integer" and value == 0 and (field.get("minimum") or "exclusiveMinimum" in field)
    return None if is_zero_for_none else value


def _bare(word: str) -> str:
    return re.sub(r"[\s_-]", "", word).lower()
