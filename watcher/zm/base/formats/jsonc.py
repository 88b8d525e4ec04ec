"""JSON as people save it: with a BOM, CRLF, comments and trailing commas."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from zm.base.errors import InvalidInput
from zm.base.files import read_text_file

_STRING = r'"(?>(?:[^"\\]++|\\.)*)"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?(?:\*/|\Z)|\A\ufeff)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[}}\]])", re.DOTALL)


def without_comments(text: str) -> str:
    """The same text with spaces for comments and BOM, so that every position and line number still holds."""
    return _COMMENT.sub(_blank, text)


def as_strict_json(text: str) -> str:
    return _TRAILING_COMMA.sub(_blank, without_comments(text))


def _blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]", " ", match[0]) if match[1] else match[0]


def parse_object(text: str, path: Path, *, unique_keys: bool = False) -> dict[str, Any]:
    """With `unique_keys`, a key that is given twice is a fault. Otherwise its last value silently wins."""

    def checked(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise InvalidInput(f"{path}: {key} is given twice. Join the two")
        return dict(pairs)

    strict = as_strict_json(text)
    try:
        value = json.loads(strict, object_pairs_hook=checked if unique_keys else None) if strict.strip() else {}
    except json.JSONDecodeError as error:
        raise InvalidInput(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise InvalidInput(f"{path}: nested too deeply, or holds too long a number") from None
    if not isinstance(value, dict):
        raise InvalidInput(f"{path}: must hold a JSON object")
    return value


def read_object(path: Path) -> dict[str, Any]:
    """An absent or blank file is an empty object. Any other fault raises InvalidInput, naming the file."""
    return parse_object(read_text_file(path).text, path)
