"""Ranks turns against a query, on a machine and on the team server alike.

A turn often makes sense only beside its neighbours ("Why?" "It lost jobs."), so they and its session count too.
"""

import math
from collections.abc import Sequence

import numpy as np

from zm.search.periods import periods_in
from zm.search.ranking import is_match, verbatim_share
from zm.store.index.scoring import Scores, highest, rarity, visible_among
from zm.store.index.turns import Timeline, TurnIndex
from zm.store.matching import Evidence, Query
from zm.store.records import Turn, Vector

Scored = list[tuple[Turn, float]]

_SPARE_CANDIDATES = 200  # A turn's text is read only if it is a candidate, and can still change its place.
_BEST_ALONE = 50  # These are candidates whatever surrounds them, so that a quotation is always found.

# What a word or a closer meaning is worth to a turn when it is found this many turns away.
_WORD_REACH = {-1: 0.6, 1: 0.5, -2: 0.4, 2: 0.4}
_MEANING_REACH = {-1: 0.2, 1: 0.3}
_QUESTION_REACH = 0.35  # This comes on top of those, from a question to its answer.

_MEANING = 0.25
_WORDS = 0.4
_SESSION_MEANING = 0.25
_SESSION_WORDS = 0.1
_IN_PERIOD = 0.22
# A long statement is likelier to hold an answer than a short remark or a question.
_LENGTH = 0.03
_STATEMENT = 0.03
_SHORT, _LONG = 20, 400

_QUOTED_BONUS = 0.25
_IDENTICAL_BONUS = 1.0  # No context can make up this much.
# Neighbours lift each other, so without this one exchange would fill the page.
_BEST_OF_SESSION_BONUS = 0.04
# If the first few results missed, another session is a better bet than more of the same.
_HEAD = 7
_REPEAT_SHARE = 0.8


def rank_turns(index: TurnIndex, query: Query, limit: int) -> Scored:
    """Returns the best turns with their scores, best first."""
    candidates = limit + _SPARE_CANDIDATES
    if query.terms:
        scored = _scored_in_context(index, query, candidates)
    else:  # It holds only signs, such as "=>", which no index has.
        whole = Evidence(None, 1.0, 1)
        scored = [(turn, _quotation_bonus(query, turn, whole)) for turn in index.quoting(query.text, candidates)]
    return _spread(scored)[:limit]


def _scored_in_context(index: TurnIndex, query: Query, limit: int) -> Scored:
    timeline = index.timeline()
    numbers = timeline.numbers
    if not len(numbers):
        return []
    visible = np.zeros(numbers.max() + 1, np.bool_)
    visible[numbers] = True
    scores = Scores.over(visible)
    words_nearby, words_in_session = _add_words(index, scores, timeline, query.terms)
    if query.vector is not None:
        for compared, cosines in index.similarities(query.vector, numbers):
            scores.similarity[compared] = cosines

    coverage, similarity = scores.matched_weight[numbers] / scores.query_weight, scores.similarity[numbers]
    # A turn without a vector is assumed to be as close in meaning as it is in words.
    meaning = np.where(np.isnan(similarity), coverage / 2, np.maximum(similarity, 0))
    total = _WORDS * words_nearby + _SESSION_WORDS * words_in_session + _meaning_in_context(timeline, meaning)
    if periods := periods_in(query.text[:1000]):
        total += _IN_PERIOD * np.isin(numbers, index.said_in(periods))

    alone = (_MEANING * meaning + _WORDS * coverage).astype(np.float32)
    found = np.flatnonzero(alone > 0)
    places = np.union1d(highest(total, found, limit), highest(alone, found, _BEST_ALONE))
    lead_of_previous = np.maximum(timeline.beside(alone, -1) - alone, 0)  # It is zero for a session's first turn.
    turns = index.turns(np.union1d(numbers[places], numbers[places - 1]).tolist())
    scored = []
    for place in places[np.argsort(numbers[places])]:
        turn, previous = turns.get(numbers[place]), turns.get(numbers[place - 1])
        evidence = scores.evidence(numbers[place])
        # A neighbour's words are not enough in a search by keyword or for one word, which ask where the word is.
        is_vouched_for = words_nearby[place] and evidence.similarity is not None and len(query.terms) > 1
        if turn and (is_match(evidence) or is_vouched_for):
            score = total[place] + _shape_bonus(turn) + _quotation_bonus(query, turn, evidence)
            if previous and _asks(previous):
                score += _QUESTION_REACH * lead_of_previous[place]
            scored.append((turn, float(score)))
    return scored


def _add_words(index: TurnIndex, scores: Scores, timeline: Timeline, terms: Sequence[str]) -> tuple[Vector, Vector]:
    """Returns, for each turn, the share of the query's words that is in or around it, and that is in its session."""
    nearby, in_session = np.zeros(len(timeline.numbers), np.float32), np.zeros(timeline.sessions, np.float32)
    for term in terms:
        found = visible_among(index.holding(term), scores.visible)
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


def _meaning_in_context(timeline: Timeline, meaning: Vector) -> Vector:
    nearby = meaning.copy()
    for offset, share in _MEANING_REACH.items():
        nearby += share * np.maximum(timeline.beside(meaning, offset) - meaning, 0)
    return _MEANING * nearby + _SESSION_MEANING * timeline.to_turns(timeline.best_by_session(meaning))


def _asks(turn: Turn) -> bool:
    ending = turn.text[-200:]
    return "?" in ending or "\N{FULLWIDTH QUESTION MARK}" in ending


def _shape_bonus(turn: Turn) -> float:
    for_length = _LENGTH * math.log(min(max(len(turn.text), _SHORT), _LONG) / _SHORT)
    return for_length if _asks(turn) else for_length + _STATEMENT


def _quotation_bonus(query: Query, turn: Turn, evidence: Evidence) -> float:
    share = verbatim_share(query, turn.text, evidence)
    if share == 1:
        return _IDENTICAL_BONUS + _QUOTED_BONUS
    return _QUOTED_BONUS * (1 + share) / 2 if share else 0


def _spread(scored: Scored) -> Scored:
    """Puts the best first, with a leaning towards sessions that are not listed yet."""
    leaders = {(turn.client, turn.session_id): turn for turn, _ in reversed(_best_first(scored))}

    def leads(turn: Turn) -> bool:
        return leaders[turn.client, turn.session_id] is turn

    ranked = _best_first([(turn, score + _BEST_OF_SESSION_BONUS if leads(turn) else score) for turn, score in scored])
    rest = [(turn, score if leads(turn) else score * _REPEAT_SHARE) for turn, score in ranked[_HEAD:]]
    return ranked[:_HEAD] + _best_first(rest)


def _best_first(scored: Scored) -> Scored:
    return sorted(scored, key=lambda pair: (pair[1], pair[0].at), reverse=True)
