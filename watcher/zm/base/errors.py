"""Errors that are meant for a person or an agent: each names the cause and the next step."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class ZmError(Exception):
    code = "internal"


class InvalidInput(ZmError):
    code = "validation_failed"


class Forbidden(ZmError):
    code = "forbidden"


class NotFound(ZmError):
    code = "not_found"


class Conflict(ZmError):
    code = "conflict"


class StoreError(ZmError):
    """The store cannot be read or written."""


def problems_in(error: "ValidationError", most: int = 1) -> str:
    """Describes the problems with each field's name, but never with its value, which may be private."""
    problems = []
    for each in error.errors()[:most]:
        is_empty = each["type"] == "string_too_short" and each["input"] == ""
        problems.append(f"{'.'.join(map(str, each['loc'])) or 'input'}: {'is empty' if is_empty else each['msg']}")
    return f"{'; '.join(problems)}."
