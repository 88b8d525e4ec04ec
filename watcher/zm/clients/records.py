"""Helpers for reading what clients write."""

import re
from typing import Any

from zm.capture.entries import ActionKind

_READING_TOOLS = ("recall", "build_context")
_MOST_PENDING_CALLS = 64


def string(value: object) -> str:
    """For a field that the record cannot do without."""
    if not isinstance(value, str) or not value:
        raise ValueError("a required field is not text")
    return value


def identifier(value: object) -> str:
    if not isinstance(value, str) or not 0 < len(value) <= 200:
        raise ValueError("not an id")
    return value


def absolute_path(value: object) -> str:
    if not isinstance(value, str) or not value.startswith("/") or len(value) > 4096 or "\0" in value:
        raise ValueError("not an absolute path")
    return value


def optional_string(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def text_blocks(content: object) -> list[str]:
    """Content is a string, or a list of blocks of which some hold text."""
    if isinstance(content, str):
        return [content]
    blocks = content if isinstance(content, list) else []
    return [block["text"] for block in blocks if isinstance(block, dict) and isinstance(block.get("text"), str)]


def is_our_recall(server: str, tool: str) -> bool:
    return tool in _READING_TOOLS and re.search(r"zero.memory", server) is not None


def open_items(items: list[dict[str, Any]], text_key: str) -> str:
    """The unfinished entries of a to-do list, one a line."""
    return "\n".join(" ".join(item[text_key].split()) for item in items if item.get("status") != "completed")


class PendingCalls:
    """The tool calls whose results are still to come, kept in a reader's state."""

    def __init__(self, state: dict[str, Any]) -> None:
        self._kinds: dict[str, str] = state.setdefault("pending", {})

    def add(self, call_id: str, kind: ActionKind) -> None:
        self._kinds[call_id] = kind.value
        if len(self._kinds) > _MOST_PENDING_CALLS:
            del self._kinds[next(iter(self._kinds))]

    def take(self, call_id: Any) -> ActionKind | None:
        kind = self._kinds.pop(call_id, None)
        return ActionKind(kind) if kind else None
