"""Ranks sessions against a query: by their best turn, and by how much of the whole session is about its words."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zm.search.narrowing import Narrowed
from zm.search.periods import Period
from zm.store.index.scoring import Numbers, highest, rarity
from zm.store.local.session_index import Part, SessionIndex
from zm.store.matching import Query
from zm.store.records import Vector

Mask = NDArray[np.bool_]

TURN_WORDS = 0.5  # Both against 1 for the cosine.
SESSION_WORDS = 0.3
_PASSAGE_CHARACTERS = 500  # A longer turn holds a query's words more easily by chance.
_LENGTH_POWER = -0.25
_BM25_K, _BM25_B = 1.2, 0.75
_COMPARED_EXACTLY = 150
# In a short history every word would seem common. These imagined turns hold none of the query's.
_LEAST_POPULATION = 2000


class SessionHit(NamedTuple):
    part: Part
    number: int  # Of the row of its best turn.
    score: float
    similarity: float | None  # That turn's cosine.
    turn_words: float  # The share of the query's idf mass that this turn holds, less for a long one.
    session_words: float  # BM25 over the whole session, as a share of the query's idf mass.


class Ranking(NamedTuple):
    hits: list[SessionHit]  # Best first.
    query_weight: float = 0.0  # Its summed idf.
    unknown_share: float = 0.0  # Of its terms, those that no turn holds.


def turns_of(index: SessionIndex, is_wanted: Callable[[Part], bool]) -> Mask:
    mask: Mask = np.array([*map(is_wanted, index.parts), False])[index.part]  # The last is for a missing turn's -1.
    return mask


def said_in(index: SessionIndex, periods: Sequence[Period]) -> Mask:
    mask: Mask = np.logical_or.reduce([(start <= index.at) & (index.at < end) for start, end in periods])
    return mask


def within(index: SessionIndex, narrowed: Narrowed) -> Mask:
    mask = np.ones(len(index.part), np.bool_) if narrowed.periods is None else said_in(index, narrowed.periods)
    for date in narrowed.dates:
        mask[index.holding(date)] = True
    return mask


def rank_sessions(index: SessionIndex, query: Query, corpus: Mask, wanted: Mask, limit: int) -> Ranking:
    """`corpus` marks the turns among which words are rare or common, and `wanted` those that may be the best."""
    if not query.terms or not wanted.any():
        return Ranking([])
    turn_words, session_words, query_weight, unknown = _words(index, query, corpus)
    similarity = np.full(len(corpus), np.nan, np.float32) if query.vector is None else index.rough_cosines(query.vector)
    by_words = TURN_WORDS * turn_words + SESSION_WORDS * session_words[index.part]

    def totals(numbers: Numbers | slice) -> Vector:
        # A turn without a vector is assumed to be as close in meaning as it is in words.
        meaning = np.where(np.isnan(similarity[numbers]), turn_words[numbers] / 2, similarity[numbers])
        total: Vector = meaning + by_words[numbers]
        return total

    # One session may fill the list of candidates, so with more sessions wanted there must be many more of them.
    candidates = highest(totals(slice(None)), np.flatnonzero(wanted), _COMPARED_EXACTLY * max(limit // 2, 1))
    if query.vector is not None:
        compared, cosines = index.cosines(query.vector, candidates)
        similarity[compared] = cosines
    scores, hits = totals(candidates), dict[int, SessionHit]()
    for place in np.argsort(-scores, kind="stable"):
        number = int(candidates[place])
        if (part := int(index.part[number])) not in hits and len(hits) < limit:
            cosine = None if np.isnan(similarity[number]) else float(similarity[number])
            shares = float(turn_words[number]), float(session_words[part])
            hits[part] = SessionHit(index.parts[part], number, float(scores[place]), cosine, *shares)
    return Ranking(list(hits.values()), query_weight, unknown / len(query.terms))


def _words(index: SessionIndex, query: Query, corpus: Mask) -> tuple[Vector, Vector, float, int]:
    """Returns the shares by turn and by session, the query's summed idf, and the number of terms that nothing holds."""
    sizes = np.bincount(index.part[corpus], index.length[corpus], len(index.parts))
    sessions, population = int(np.count_nonzero(sizes)), max(int(np.count_nonzero(corpus)), _LEAST_POPULATION)
    saturation = _BM25_K * (1 - _BM25_B + _BM25_B * sizes * sessions / sizes.sum())
    by_turn, by_session = np.zeros(len(corpus), np.float32), np.zeros(len(sizes), np.float32)
    turn_mass, session_mass, unknown = 0.0, 0.0, 0
    for term in query.terms:
        found = index.holding(term)
        found = found[corpus[found]]
        counts, emphasis = np.bincount(index.part[found], minlength=len(sizes)), query.term_weights.get(term, 1)
        among_turns = emphasis * rarity(len(found), population)
        among_sessions = emphasis * rarity(int(np.count_nonzero(counts)), sessions)
        by_turn[found] += among_turns
        by_session += among_sessions * counts * (_BM25_K + 1) / (counts + saturation)
        turn_mass, session_mass, unknown = (
            turn_mass + among_turns,
            session_mass + among_sessions,
            unknown + (not len(found)),
        )
    held = np.flatnonzero(by_turn)
    by_turn[held] *= np.maximum(index.length[held] / _PASSAGE_CHARACTERS, 1) ** _LENGTH_POWER / turn_mass
    return by_turn, by_session / session_mass, turn_mass, unknown
