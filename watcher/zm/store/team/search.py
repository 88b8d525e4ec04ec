"""Finds memories by words and by meaning: in RAM, or in the database for a view that is too large to keep there."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from heapq import nlargest
from itertools import accumulate, compress

import numpy as np

from zm.store.index.scoring import KEYWORD_WEIGHT, UNSEEN, Scores, highest, rarity
from zm.store.matching import CorpusStats, Evidence, Query
from zm.store.records import View
from zm.store.team.databases.sql import ALL_COMPARED_UP_TO, Sql, Where
from zm.store.team.feed import Position
from zm.store.team.snapshots import Row, Snapshot

_COMMON_FROM = 200  # A word's holders are counted no further, and it is then taken to be in a tenth of the rows.


def best_in_snapshots(
    sql: Sql, snapshots: Sequence[tuple[Snapshot, Position]], view: View, query: Query, limit: int
) -> list[tuple[Row, Evidence]] | None:
    """Returns None if a place is too large for a snapshot. The snapshots must be in the order of their places."""
    with ExitStack() as stack:
        for snapshot, position in snapshots:
            stack.enter_context(snapshot.lock)
            snapshot.refresh(sql, position, wants_vectors=query.vector is not None)
        if any(snapshot.is_too_large for snapshot, _ in snapshots):
            return None
        filled = [snapshot for snapshot, _ in snapshots if snapshot.rows]
        return _best_of(filled, view, query, limit) if filled else []


def _best_of(snapshots: Sequence[Snapshot], view: View, query: Query, limit: int) -> list[tuple[Row, Evidence]]:
    rows = [row for each in snapshots for row in each.rows] if len(snapshots) > 1 else snapshots[0].rows
    starts = list(accumulate((len(each.rows) for each in snapshots), initial=0))
    scores, weights = Scores.over(np.concatenate([each.visible(view) for each in snapshots])), []
    population = int(np.count_nonzero(scores.visible))
    for lists in zip(*(each.holding(query.terms) for each in snapshots), strict=True):
        holding = np.concatenate([each + start for each, start in zip(lists, starts, strict=False)])
        holding = holding[scores.visible[holding]]
        weights.append(rarity(len(holding), population + UNSEEN))
        scores.add_term(holding, weights[-1])
    if query.vector is not None:
        scores.similarity = np.concatenate([each.similarities(query.vector) for each in snapshots])
    coverage = scores.matched_weight / np.float32(scores.query_weight or 1)
    combined = np.fmax(scores.similarity, 0) + np.float32(KEYWORD_WEIGHT) * coverage
    best, corpus = (
        highest(combined, np.flatnonzero(scores.visible & (combined > 0)), limit),
        CorpusStats(term_weights=tuple(weights)),
    )
    columns = (each.tolist() for each in (best, scores.similarity[best], coverage[best], scores.terms_matched[best]))
    return [
        (row, Evidence(None if math.isnan(similarity) else similarity, covered, matched, corpus))
        for index, similarity, covered, matched in zip(*columns, strict=True)
        if (row := rows[index])
    ]


def best_memories(sql: Sql, where: Where, query: Query, limit: int) -> dict[int, Evidence]:
    """Reads a number of rows that does not grow with the store."""
    ((population,),) = sql.rows(
        f"SELECT count(*) FROM (SELECT 1 FROM memory_index WHERE {where.sql} LIMIT {ALL_COMPARED_UP_TO + 1}) AS seen",
        *where.values,
    )
    if not population:
        return {}
    candidates, weights = _by_words(sql, where, query, population, limit)
    if query.vector is not None:
        candidates |= set(
            sql.nearest("memory_index", where, query.vector, limit, exact=population <= ALL_COMPARED_UP_TO)
        )
    found, scores = {}, {}
    for number, (similarity, holds) in sql.examine(list(candidates), query.terms, query.vector).items():
        coverage = sum(compress(weights, holds)) / (sum(weights) or 1)
        found[number] = Evidence(similarity, coverage, sum(holds), CorpusStats(term_weights=tuple(weights)))
        scores[number] = max(similarity or 0, 0) + KEYWORD_WEIGHT * coverage
    return {number: found[number] for number in nlargest(limit, found, key=lambda each: (scores[each], each))}


def _by_words(sql: Sql, where: Where, query: Query, population: int, limit: int) -> tuple[set[int], list[float]]:
    """Returns the likeliest rows, and each term's weight."""
    if not query.terms:
        return set(), []
    if population > ALL_COMPARED_UP_TO:  # Or the planner would read the whole view's index entries for each word.
        where = where._replace(sql=f"({where.sql}) IS TRUE")
    lists = sql.holders("memory_index", where, [[term] for term in query.terms], _COMMON_FROM)
    weights = [rarity(len(holders), min(population, 10 * _COMMON_FROM) + UNSEEN) for holders in lists]
    scores: Counter[int] = Counter()
    for holders, weight in zip(lists, weights, strict=True):
        scores.update(dict.fromkeys(holders, round(weight * 100)))
    candidates = {number for number, _ in scores.most_common(limit)}
    # The lists of common words were cut short, and may miss the very row that holds them all.
    common = [term for term, holders in zip(query.terms, lists, strict=True) if len(holders) == _COMMON_FROM]
    if len(common) > 1:
        candidates.update(*sql.holders("memory_index", where, [common], limit))
    return candidates, weights
