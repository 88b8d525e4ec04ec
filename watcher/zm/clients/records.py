"""Takes fields from what clients write, which may be of any shape."""

from typing import Any

from zm.base.files import as_seen_from_wsl
from zm.base.formats import fastjson


def string(value: object) -> str:
    """Raises ValueError, and so is for a field that the record cannot do without."""
    if not isinstance(value, str) or not value:
        raise ValueError("a required field is not text")
    return value


def identifier(value: object) -> str:
    if not isinstance(value, str) or not 0 < len(value) <= 200:
        raise ValueError("not an id")
    return value


def absolute_path(value: object) -> str:
    path = as_seen_from_wsl(value) if isinstance(value, str) else ""
    if not path.startswith("/") or len(path) > 4096 or "\0" in path:
        raise ValueError("not an absolute path")
    return path


def transcript_path(value: object) -> str | None:
    return value if isinstance(value, str) and value.startswith("/") and value.isprintable() else None


def embedded_object(value: object) -> dict[str, Any]:
    """Returns an object, which may have been put into a string. Anything else gives an empty one."""
    try:
        value = fastjson.load(value.encode()) if isinstance(value, str) else value
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def exit_status(value: object) -> int | None:
    return value if isinstance(value, int) and abs(value) < 1 << 32 else None


def session_and_folder(session_id: object, folder: object) -> tuple[str, str] | None:
    """Returns None if a payload does not say which session and folder it is about."""
    try:
        return identifier(session_id), absolute_path(folder)
    except ValueError:
        return None


def optional_string(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def text_blocks(content: object) -> list[str]:
    """Content is a string, or a list of blocks of which some hold text."""
    if isinstance(content, str):
        return [content]
    blocks = content if isinstance(content, list) else []
    return [block["text"] for block in blocks if isinstance(block, dict) and isinstance(block.get("text"), str)]
