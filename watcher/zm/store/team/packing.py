"""Records as JSON text, beside the few columns that queries need."""

from dataclasses import fields, replace
from typing import Any, TypeVar

import orjson

from zm.store.records import Memory

Record = TypeVar("Record")


def packed(record: Any) -> str:
    stored = (field.name for field in fields(record) if field.metadata.get("stored", True))
    return orjson.dumps({name: getattr(record, name) for name in stored}).decode()


def unpacked(record: type[Record], text: str, *tuples: str, **instead: Any) -> Record:
    values = orjson.loads(text)
    return record(**values | {name: tuple(values[name]) for name in tuples if name in values} | instead)


def unpacked_memory(text: str) -> Memory:
    return unpacked(Memory, text, "paths", "cues", "before")


def as_seen_by_others(memory: Memory, author: str) -> Memory:
    """Where it came from can name a folder or a conversation, and is its author's business."""
    return replace(memory, author=author, source=None, session_id=None)
