"""Helpers for reading what clients write."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from zm.base import fastjson
from zm.briefing.events import Reply
from zm.capture.entries import ActionKind, Entry, Origin
from zm.capture.tailer import MALFORMED

_READING_TOOLS = ("recall", "build_context")
_MOST_PENDING_CALLS = 64
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)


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


def transcript_path(value: object) -> str | None:
    return value if isinstance(value, str) and value.startswith("/") and value.isprintable() else None


def embedded_object(value: object) -> dict[str, Any]:
    """An object, which may have been put into a string. Anything else is an empty one."""
    try:
        value = fastjson.load(value.encode()) if isinstance(value, str) else value
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def exit_status(value: object) -> int | None:
    return value if isinstance(value, int) and abs(value) < 1 << 32 else None


def session_and_folder(session_id: object, folder: object) -> tuple[str, str] | None:
    """None if a payload does not say which session and folder it is about."""
    try:
        return identifier(session_id), absolute_path(folder)
    except ValueError:
        return None


def unsent_entries(
    payload: dict[str, Any], read: Callable[[dict[str, Any], Origin, str], Iterable[Entry]]
) -> tuple[Entry, ...]:
    """What one of our plugins has kept for the mirror. `read` gets each happening, with its origin and key."""
    unsent, entries = payload.get("unsent"), list[Entry]()
    for happening in unsent if isinstance(unsent, list) else ():
        with suppress(*MALFORMED):
            origin = Origin(
                identifier(happening["session_id"]), absolute_path(happening["cwd"]), float(happening["at"])
            )
            entries += read(happening, origin, identifier(happening["key"]))
    return tuple(entries)


def with_warning(reply: Reply) -> str:
    """For a hook that can speak only to the model."""
    warning = reply.for_person and f"[zero-memory] Tell the user this once: {reply.for_person}"
    return "\n".join(filter(None, [reply.for_model, warning]))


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


def patched_files(patch: str) -> list[str]:
    return _PATCHED_FILE.findall(patch)


def open_items(items: list[dict[str, Any]], text_key: str) -> str:
    """The unfinished entries of a to-do list, one a line."""
    return "\n".join(
        " ".join(item[text_key].split()) for item in items if item.get("status") not in ("completed", "cancelled")
    )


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
