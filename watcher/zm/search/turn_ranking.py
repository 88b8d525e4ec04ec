"""Ranks turns against a query, on a machine and on the team server alike.

A turn often makes sense only beside its neighbours ("Why?" "It lost jobs."), so their words count for it too.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from zm.search.encoder import Encoder
from zm.search.narrowing import Filters, Narrowed, narrow
from zm.search.periods import Period
from zm.search.ranking import is_match, make_query, verbatim_share
from zm.store.index.scoring import Scores, highest, rarity, visible_among
from zm.store.index.turns import Timeline, TurnIndex
from zm.store.matching import Evidence, Query
from zm.store.records import Turn, Vector

Scored = list[tuple[Turn, float]]

_SPARE_CANDIDATES = 200  # A turn's text is read only if it is a candidate, and can still change its place.
_WORDS = 1.6  # Against 1 for the cosine.
_NEIGHBOURS = (-2, -1, 1, 2)
_NEIGHBOURS_SHARE = 0.5
_HEAD, _REPEAT_SHARE = 7, 0.8
_QUOTED_BONUS = 1.0
_IDENTICAL_BONUS = 3.0  # No other turn can make up this much.


def search_turns(index: TurnIndex, encoder: Encoder, text: str, limit: int, filters: Filters) -> tuple[Scored, str]:
    """Returns the best turns with their scores, best first, and anything that the asker should know of the search."""
    whole, timeline = make_query(text, encoder), index.timeline()
    admitted = timeline.to_turns(np.array([filters.admits(*each) for each in timeline.sessions], np.bool_))

    def said_in(periods: Sequence[Period]) -> NDArray[np.bool_]:
        return admitted & np.isin(timeline.numbers, index.said_in(periods))

    narrowed = narrow(whole.text, filters, lambda periods: bool(said_in(periods).any()))
    wanted = admitted if narrowed.periods is None else said_in(narrowed.periods)
    if narrowed.text != whole.text and (quoted := _quoted(index, whole, timeline, admitted, filters, narrowed)):
        return quoted[:limit], ""
    for date in narrowed.dates:
        wanted |= admitted & np.isin(timeline.numbers, index.holding(date))
    if not narrowed.text:
        latest = index.turns(np.sort(timeline.numbers[wanted])[-limit - _SPARE_CANDIDATES :].tolist()).values()
        return _best_first([(turn, float(turn.role == "user")) for turn in latest])[:limit], ""
    query = whole if narrowed.text == whole.text else make_query(" ".join([narrowed.text, *narrowed.dates]), encoder)
    return rank_turns(index, query, limit, timeline, wanted), narrowed.note


def _quoted(
    index: TurnIndex,
    query: Query,
    timeline: Timeline,
    admitted: NDArray[np.bool_],
    filters: Filters,
    narrowed: Narrowed,
) -> Scored:
    """A whole sentence that somebody said is a quotation, and the "yesterday" in it is not the asker's."""
    if len(query.terms) < 4 or not narrowed.text:
        return []
    found = [
        each for each in rank_turns(index, query, 50, timeline, admitted) if filters.since <= each[0].at < filters.until
    ]
    return found if found and verbatim_share(query, found[0][0].text, Evidence(None, 1.0, 1)) else []


def rank_turns(index: TurnIndex, query: Query, limit: int, timeline: Timeline, wanted: NDArray[np.bool_]) -> Scored:
    """`wanted` marks the turns of the timeline that may be listed."""
    numbers = timeline.numbers
    if not wanted.any():
        return []
    if not query.terms:  # It holds only signs, such as "=>", which no index has.
        holders = index.turns(
            np.intersect1d(index.quoting(query.text), numbers[wanted])[-limit - _SPARE_CANDIDATES :].tolist()
        )
        return _best_first(
            [(turn, _quotation_bonus(query, turn, Evidence(None, 1.0, 1))) for turn in holders.values()]
        )[:limit]
    visible = np.zeros(numbers.max() + 1, np.bool_)
    visible[numbers] = True
    scores = Scores.over(visible)
    words_nearby = _add_words(index, scores, timeline, query.terms)
    if query.vector is not None:
        for compared, cosines in index.similarities(query.vector, numbers[wanted]):
            scores.similarity[compared] = cosines
    coverage, similarity = scores.matched_weight[numbers] / scores.query_weight, scores.similarity[numbers]
    # A turn without a vector is assumed to be as close in meaning as it is in words.
    meaning = np.where(np.isnan(similarity), coverage / 2, np.maximum(similarity, 0))
    total = (meaning + _WORDS * words_nearby).astype(np.float32)
    places = highest(total, np.flatnonzero(wanted & (meaning > 0) | wanted & (coverage > 0)), limit + _SPARE_CANDIDATES)
    turns, scored = index.turns(numbers[places].tolist()), []
    for place in places:
        turn, evidence = turns.get(numbers[place]), scores.evidence(numbers[place])
        # A neighbour's words are not enough in a search by keyword or for one word, which ask where the word is.
        is_vouched_for = words_nearby[place] and evidence.similarity is not None and len(query.terms) > 1
        if turn and (is_match(evidence) or is_vouched_for):
            scored.append((turn, float(total[place]) + _quotation_bonus(query, turn, evidence)))
    return _spread(_best_first(scored))[:limit]


def _add_words(index: TurnIndex, scores: Scores, timeline: Timeline, terms: Sequence[str]) -> Vector:
    """Returns, for each turn, the share of the query's idf mass that is in or around it."""
    nearby = np.zeros(len(timeline.numbers), np.float32)
    for term in terms:
        found = visible_among(index.holding(term), scores.visible)
        by_number = np.zeros(len(scores.visible), np.float32)
        by_number[found] = 1
        held, weight = by_number[timeline.numbers], rarity(len(found), len(timeline.numbers))
        scores.add_term(found, weight)
        around = [_NEIGHBOURS_SHARE * timeline.beside(held, offset) for offset in _NEIGHBOURS]
        nearby += weight * np.maximum.reduce([held, *around])
    return nearby / scores.query_weight


def _quotation_bonus(query: Query, turn: Turn, evidence: Evidence) -> float:
    share = verbatim_share(query, turn.text, evidence)
    if share == 1:
        return _IDENTICAL_BONUS
    return _QUOTED_BONUS * (1 + share) / 2 if share else 0


def _spread(ranked: Scored) -> Scored:
    """If the first few results missed, another session is a better bet than more of the same."""
    leaders = {(turn.client, turn.session_id): turn for turn, _ in reversed(ranked)}
    rest = [
        (turn, score * (1 if leaders[turn.client, turn.session_id] is turn else _REPEAT_SHARE))
        for turn, score in ranked[_HEAD:]
    ]
    return ranked[:_HEAD] + _best_first(rest)


def _best_first(scored: Scored) -> Scored:
    return sorted(scored, key=lambda pair: (pair[1], pair[0].at), reverse=True)
