"""Finds memories by words and by meaning. It reads a number of rows that does not grow with the store."""

from collections import Counter
from heapq import nlargest
from itertools import compress

from zm.store.index.scoring import KEYWORD_WEIGHT, UNSEEN, rarity
from zm.store.matching import CorpusStats, Evidence, Query
from zm.store.team.databases.sql import ALL_COMPARED_UP_TO, Sql, Where

_COMMON_FROM = 200  # A word's holders are counted no further, and it is then taken to be in a tenth of the rows.


def best_memories(sql: Sql, where: Where, query: Query, limit: int) -> dict[int, Evidence]:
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
