"""Scores a project's turns against a query. Their vectors are scanned from disk, a chunk at a time.

A turn often makes sense only beside its neighbours ("Why?" "It lost jobs."), so they and its session count too.
"""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from zm.store.index.scoring import Numbers, Scores, highest, holders, numbers_from, rarity, unpack
from zm.store.index.timeline import Timeline
from zm.store.local.rows import slots
from zm.store.matching import Evidence, Query
from zm.store.records import Vector

_CHUNK = 1024
_BEST_ALONE = 50  # Kept whatever surrounds them, so that a quotation is always found.

# What a word or a closer meaning is worth to a turn when it is found this many turns away.
_WORD_REACH = {-1: 0.6, 1: 0.5, -2: 0.4, 2: 0.4}
_MEANING_REACH = {-1: 0.2, 1: 0.3}
_QUESTION_REACH = 0.35  # On top of those, from a question to its answer.

_MEANING = 0.25
_WORDS = 0.4
_SESSION_MEANING = 0.25
_SESSION_WORDS = 0.1
_IN_PERIOD = 0.22
# A long statement is likelier to hold an answer than a short remark or a question.
_LENGTH = 0.03
_STATEMENT = 0.03
_SHORT, _LONG = 20, 400


def match_turns(
    connection: sqlite3.Connection, query: Query, project_ids: Sequence[str], limit: int
) -> dict[int, Evidence]:
    if not query.terms:
        quoting = connection.execute(
            f"SELECT number FROM turns WHERE project_id IN ({slots(project_ids)}) AND instr(text, ?) LIMIT ?",
            [*project_ids, query.text, limit],
        )
        return {number: Evidence(None, 1.0, 1) for (number,) in quoting}
    timeline = Timeline(connection, project_ids)
    numbers = timeline.numbers
    if not len(numbers):
        return {}
    visible = np.zeros(numbers.max() + 1, np.bool_)
    visible[numbers] = True
    scores = Scores.over(visible)
    nearby, in_session = _add_words(connection, scores, timeline, query.terms)
    if query.vector is not None:
        _add_similarity(connection, scores, numbers, query.vector)

    coverage, similarity = scores.matched_weight[numbers] / scores.query_weight, scores.similarity[numbers]
    # A turn without a vector is assumed to be as close in meaning as it is in words.
    meaning = np.where(np.isnan(similarity), coverage / 2, np.maximum(similarity, 0))
    total = _WORDS * nearby + _SESSION_WORDS * in_session + _meaning_in_context(timeline, meaning)
    if query.periods:
        total += _IN_PERIOD * np.isin(numbers, _said_in(connection, project_ids, query.periods))

    alone = (_MEANING * meaning + _WORDS * coverage).astype(np.float32)
    found = np.flatnonzero(alone > 0)
    chosen = np.union1d(highest(total, found, limit), highest(alone, found, _BEST_ALONE))
    lift = np.maximum(timeline.beside(alone, -1) - alone, 0)
    length, asks = _shapes(connection, numbers[chosen])
    _, was_asked = _shapes(connection, numbers[chosen - 1])  # Where that is in another session, the lift is zero.
    final = total[chosen] + _LENGTH * length + _STATEMENT * (1 - asks) + _QUESTION_REACH * was_asked * lift[chosen]
    return {
        int(number): replace(scores.evidence(number), in_context=float(score), words_nearby=bool(share))
        for number, score, share in zip(numbers[chosen], final, nearby[chosen], strict=True)
    }


def _add_words(
    connection: sqlite3.Connection, scores: Scores, timeline: Timeline, terms: Sequence[str]
) -> tuple[Vector, Vector]:
    """Returns, for each turn, the share of the query's words that is in or around it, and that is in its session."""
    nearby, in_session = np.zeros(len(timeline.numbers), np.float32), np.zeros(timeline.sessions, np.float32)
    for term in terms:
        found = holders(connection, "turn_words", term, scores.visible)
        by_number = np.zeros(len(scores.visible), np.bool_)
        by_number[found] = True
        held = by_number[timeline.numbers].astype(np.float32)
        sessions = timeline.best_by_session(held)
        # A word that comes up in every session, such as a name, says little however few turns hold it.
        weight = (rarity(len(found), len(held)) * rarity(int(sessions.sum()), timeline.sessions + 1)) ** 0.5
        scores.add_term(found, weight)
        around = [share * timeline.beside(held, offset) for offset, share in _WORD_REACH.items()]
        nearby += weight * np.maximum.reduce([held, *around])
        in_session += weight * sessions
    return nearby / scores.query_weight, timeline.to_turns(in_session) / scores.query_weight


def _add_similarity(connection: sqlite3.Connection, scores: Scores, numbers: Numbers, vector: Vector) -> None:
    rows = connection.execute(
        "SELECT number, vector FROM turn_vectors WHERE number BETWEEN ? AND ?", (int(numbers.min()), int(numbers.max()))
    )
    while chunk := rows.fetchmany(_CHUNK):
        if wanted := {number: packed for number, packed in chunk if scores.visible[number]}:
            scores.similarity[list(wanted)] = unpack(list(wanted.values())) @ vector


def _meaning_in_context(timeline: Timeline, meaning: Vector) -> Vector:
    nearby = meaning.copy()
    for offset, share in _MEANING_REACH.items():
        nearby += share * np.maximum(timeline.beside(meaning, offset) - meaning, 0)
    return _MEANING * nearby + _SESSION_MEANING * timeline.to_turns(timeline.best_by_session(meaning))


def _said_in(
    connection: sqlite3.Connection, project_ids: Sequence[str], periods: Sequence[tuple[float, float]]
) -> Numbers:
    within = " OR ".join(["at BETWEEN ? AND ?"] * len(periods))
    return numbers_from(
        connection,
        f"SELECT group_concat(number) FROM turns WHERE project_id IN ({slots(project_ids)}) AND ({within})",
        [*project_ids, *(moment for period in periods for moment in period)],
    )


def _shapes(connection: sqlite3.Connection, numbers: Numbers) -> tuple[Vector, Vector]:
    """Each turn's log length, and whether it asks something near its end."""
    select = "SELECT length(text), substr(text, -200) GLOB '*[?？]*' FROM turns WHERE number = ?"
    rows = [connection.execute(select, [number]).fetchone() or (0, 0) for number in numbers.tolist()]
    length, asks = np.array(rows, np.float32).reshape(-1, 2).T
    return np.log(np.clip(length, _SHORT, _LONG) / _SHORT), asks
