"""JSON through the interpreter's own C scanner, without the `json` package, whose import takes longer than a hook."""

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Options:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_float, parse_int, parse_constant = float, int, float


def loads(raw: bytes) -> "Any":
    """Raises ValueError."""
    try:
        return _json.make_scanner(_Options)(raw.decode().lstrip("\ufeff \t\r\n"), 0)[0]  # type: ignore[arg-type]
    except (StopIteration, SystemError):  # The scanner's own kind of error lives in the package.
        raise ValueError("not JSON") from None


def dumps(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{dumps(key)}:{dumps(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(dumps, value)) + "]"
    if isinstance(value, str):
        return _json.encode_basestring_ascii(value)
    return "null" if value is None else repr(value).lower()
