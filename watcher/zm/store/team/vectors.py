"""Everyone's rows that still lack a vector."""

from collections.abc import Sequence

import orjson

from zm.store.team.databases.sql import Index, Sql

_SOURCES: dict[Index, str] = {"memory_index": "memories", "turn_index": "turns"}


def without_vector(sql: Sql, index: Index, limit: int) -> list[tuple[int, Sequence[str]]]:
    """Returns row numbers, newest first, each with its text and then any cues."""
    rows = sql.rows(
        f"SELECT number, record FROM {_SOURCES[index]} WHERE number IN "
        f"(SELECT number FROM {index} WHERE vector IS NULL ORDER BY number DESC LIMIT ?)",
        limit,
    )
    records = [(number, orjson.loads(record)) for number, record in rows]
    return [(number, [each.get("content") or each["text"], *each.get("cues", ())]) for number, each in records]
