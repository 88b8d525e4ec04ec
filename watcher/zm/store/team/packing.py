"""Records as JSON text, beside the few columns that queries need."""

from dataclasses import fields
from typing import Any, TypeVar

import orjson

Record = TypeVar("Record")


def packed(record: Any) -> str:
    stored = (field.name for field in fields(record) if field.metadata.get("stored", True))
    return orjson.dumps({name: getattr(record, name) for name in stored}).decode()


def unpacked(record: type[Record], text: str, *tuples: str, **instead: Any) -> Record:
    values = orjson.loads(text)
    return record(**values | {name: tuple(values[name]) for name in tuples if name in values} | instead)
