"""The list of all erasures. It lies outside the store, so that they hold for every copy and for a new store too."""

from collections.abc import Sequence
from pathlib import Path

import orjson

from zm.base.files import write_atomically
from zm.store.records import Erasure

_FIELDS = ("id", "session_id", "project_id", "withdrawal", "old_sessions")


def render(erasure: Erasure) -> str:
    return orjson.dumps({name: value for name, value in erasure._asdict().items() if value or name == "at"}).decode()


def parse(line: str) -> Erasure | None:
    try:
        record = orjson.loads(line)
    except ValueError:
        return None
    match record:
        case {"field": field, "value": str(), "at": float() | int()} if field in _FIELDS:
            return Erasure(**{name: record[name] for name in Erasure._fields if name in record})
    return None


def read(file: Path) -> list[Erasure]:
    """The oldest comes first. A damaged line does not hide the others."""
    return [erasure for line in _text_of(file).split("\n") if (erasure := parse(line))]


def add(file: Path, erasures: Sequence[Erasure]) -> None:
    """Passes over those that are listed already."""
    known = {_identity(each) for each in read(file)}
    if new := [render(each) for each in erasures if _identity(each) not in known]:
        write_atomically(file, "\n".join([*filter(None, _text_of(file).split("\n")), *new, ""]).encode())


def _identity(erasure: Erasure) -> tuple[object, ...]:
    return erasure.field, erasure.value, erasure.at, erasure.token


def _text_of(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace") if file.exists() else ""
