"""Searching captured turns."""

from collections.abc import Sequence
from dataclasses import replace

from zm.search.encoder import Encoder
from zm.search.periods import periods_in
from zm.search.ranking import is_match, make_query, verbatim_share
from zm.store.matching import Evidence, Query
from zm.store.protocol import History
from zm.store.records import Turn

TURN_TOKENS = 128

_QUOTED_BONUS = 0.25
_IDENTICAL_BONUS = 1.0  # More than any context can make up.
# Neighbours lift each other, so without this one exchange would fill the page.
_BEST_OF_SESSION_BONUS = 0.04
# If the first few results missed, another session is a better bet than more of the same.
_HEAD = 7
_REPEAT_SHARE = 0.8


def search_turns(
    stored: History, encoder: Encoder, text: str, project_ids: Sequence[str], limit: int
) -> list[tuple[Turn, float]]:
    query = make_query(text, encoder)
    query = replace(query, periods=periods_in(query.text[:1000]))
    scored = [
        (turn, _score(query, turn, evidence))
        for turn, evidence in stored.match(query, project_ids, limit + 200)
        if is_match(evidence) or _is_vouched_for(query, evidence)
    ]
    return _spread(scored)[:limit]


def _spread(scored: list[tuple[Turn, float]]) -> list[tuple[Turn, float]]:
    """Best first, with a leaning towards sessions that are not listed yet."""
    leaders = {(turn.client, turn.session_id): turn for turn, _ in reversed(_best_first(scored))}

    def leads(turn: Turn) -> bool:
        return leaders[turn.client, turn.session_id] is turn

    ranked = _best_first([(turn, score + _BEST_OF_SESSION_BONUS * leads(turn)) for turn, score in scored])
    rest = [(turn, score if leads(turn) else score * _REPEAT_SHARE) for turn, score in ranked[_HEAD:]]
    return ranked[:_HEAD] + _best_first(rest)


def _is_vouched_for(query: Query, evidence: Evidence) -> bool:
    """By a neighbour's words. Not in a search by keyword, or for a single word: those ask where the word is."""
    return evidence.words_nearby and evidence.similarity is not None and len(query.terms) > 1


def _score(query: Query, turn: Turn, evidence: Evidence) -> float:
    share = verbatim_share(query, turn.text, evidence)
    if share == 1:
        return evidence.in_context + _IDENTICAL_BONUS + _QUOTED_BONUS
    return evidence.in_context + (_QUOTED_BONUS * (1 + share) / 2 if share else 0)


def _best_first(scored: list[tuple[Turn, float]]) -> list[tuple[Turn, float]]:
    return sorted(scored, key=lambda pair: (pair[1], pair[0].at), reverse=True)
