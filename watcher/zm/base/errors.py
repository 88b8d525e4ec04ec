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


def first_problem(error: "ValidationError") -> str:
    """With the field's name, and without its value."""
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc'])) or 'input'}: {first['msg']}."
