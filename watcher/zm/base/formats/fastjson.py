"""JSON from other programs: orjson for speed, and the standard library for what orjson refuses."""

import json
from typing import Any

import orjson

from zm.base.text import storable

_DECODER = json.JSONDecoder(strict=False)
# Parsing holds up every thread, and a value takes a hundred bytes however short its text.
_MOST_VALUES = 500_000
_MOST_IN_A_ROW = 100


def load(raw: bytes) -> Any:
    """Parse one value. Raises ValueError."""
    (value,) = load_all(raw)
    return value


def load_all(raw: bytes) -> list[Any]:
    """Parse values that follow each other with nothing but white space between them. Raises ValueError."""
    if len(raw) > _MOST_VALUES and _has_too_many_values(raw):
        raise ValueError("too many values")
    try:
        return [orjson.loads(raw)]
    except orjson.JSONDecodeError:
        pass
    text = raw.decode("utf-8-sig", "replace").strip()
    values, position = list[Any](), 0
    try:
        while position < len(text):
            if len(values) == _MOST_IN_A_ROW:
                raise ValueError("too many values")
            value, position = _DECODER.raw_decode(text, position)
            values.append(_scrubbed(value))
            while text[position : position + 1].isspace():
                position += 1
    except RecursionError:
        raise ValueError("nested too deeply") from None
    return values


def _has_too_many_values(raw: bytes) -> bool:
    def marks_in(text: bytes) -> int:
        return text.count(b",") + text.count(b"[") + text.count(b"{")

    if marks_in(raw) <= _MOST_VALUES:
        return False
    # Those inside strings, as in a pasted table, do not count.
    pieces = raw.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 2 * _MOST_VALUES)
    return len(pieces) > 2 * _MOST_VALUES or marks_in(b"".join(pieces[::2])) > _MOST_VALUES


def _scrubbed(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, list):
        return [_scrubbed(item) for item in value]
    if isinstance(value, dict):
        return {storable(key): _scrubbed(item) for key, item in value.items()}
    return value
