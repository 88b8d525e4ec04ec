"""JSON from other programs: orjson for speed, and the standard library for what orjson refuses."""

import json
from typing import Any

import orjson

from zm.base.text import storable

_DECODER = json.JSONDecoder(strict=False)


def load(raw: bytes) -> Any:
    """Parse one value. Raises ValueError."""
    (value,) = load_all(raw)
    return value


def load_all(raw: bytes) -> list[Any]:
    """Parse values that follow each other with nothing but white space between them. Raises ValueError."""
    try:
        return [orjson.loads(raw)]
    except orjson.JSONDecodeError:
        pass
    text = raw.decode("utf-8-sig", "replace").strip()
    values, position = [], 0
    try:
        while position < len(text):
            value, position = _DECODER.raw_decode(text, position)
            values.append(_scrubbed(value))
            while text[position : position + 1].isspace():
                position += 1
    except RecursionError:
        raise ValueError("nested too deeply") from None
    return values


def _scrubbed(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, list):
        return [_scrubbed(item) for item in value]
    if isinstance(value, dict):
        return {storable(key): _scrubbed(item) for key, item in value.items()}
    return value
