"""Errors that are meant for a person or an agent: each names the cause and the next step."""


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
