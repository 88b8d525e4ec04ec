"""Scores a project's turns against a query. Their vectors are scanned from disk, a chunk at a time."""

import sqlite3
from collections.abc import Sequence

import numpy as np

from zm.store.matching import Evidence, Query
from zm.store.sqlite.rows import slots
from zm.store.sqlite.scoring import Scores, numbers_from, unpack

_CHUNK = 1024


def match_turns(
    connection: sqlite3.Connection, query: Query, project_ids: Sequence[str], limit: int
) -> dict[int, Evidence]:
    condition, values = f"project_id IN ({slots(project_ids)})", project_ids
    if not query.terms:
        holders = connection.execute(
            f"SELECT number FROM turns WHERE {condition} AND instr(text, ?) LIMIT ?", [*values, query.text, limit]
        )
        return {number: Evidence(None, 1.0, 1) for (number,) in holders}
    numbers = numbers_from(connection, f"SELECT group_concat(number) FROM turns WHERE {condition}", values)
    if not len(numbers):
        return {}
    visible = np.zeros(numbers.max() + 1, np.bool_)
    visible[numbers] = True
    scores = Scores.over(visible)
    scores.add_keywords(connection, "turn_words", query.terms)
    if query.vector is not None:
        rows = connection.execute(
            "SELECT number, vector FROM turn_vectors WHERE number BETWEEN ? AND ?",
            (int(numbers.min()), int(numbers.max())),
        )
        while chunk := rows.fetchmany(_CHUNK):
            if wanted := {number: vector for number, vector in chunk if visible[number]}:
                scores.similarity[list(wanted)] = unpack(list(wanted.values())) @ query.vector
    return scores.best(limit)
