"""JSON as people save it: with a BOM, CRLF, comments and trailing commas."""

import json
import re
from pathlib import Path
from typing import Any

from zm.base.errors import InvalidInput
from zm.base.files import read_text_file

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?(?:\*/|\Z)|\A\ufeff)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[}}\]])", re.DOTALL)


def without_comments(text: str) -> str:
    """The same text with spaces for comments and BOM, so that every position and line number still holds."""
    return _COMMENT.sub(_blank, text)


def as_strict_json(text: str) -> str:
    return _TRAILING_COMMA.sub(_blank, without_comments(text))


def _blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]", " ", match[0]) if match[1] else match[0]


def parse_object(text: str, path: Path) -> dict[str, Any]:
    strict = as_strict_json(text)
    try:
        value = json.loads(strict) if strict.strip() else {}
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
