"""Searching captured turns."""

from collections.abc import Sequence
from dataclasses import replace

from zm.memory.encoder import Encoder
from zm.memory.periods import periods_in
from zm.memory.ranking import is_match, make_query, verbatim_share
from zm.store.matching import Evidence, Query
from zm.store.protocol import Conversations
from zm.store.records import Turn

TURN_TOKENS = 128

_QUOTED_BONUS = 0.25
_IDENTICAL_BONUS = 1.0  # More than any context can make up.
# Neighbours lift each other, so without this one exchange would fill the page.
_BEST_OF_SESSION_BONUS = 0.04


def search_turns(
    stored: Conversations, encoder: Encoder, text: str, project_ids: Sequence[str], limit: int
) -> list[tuple[Turn, float]]:
    query = make_query(text, encoder)
    query = replace(query, periods=periods_in(query.text[:1000]))
    scored = [
        (turn, _score(query, turn, evidence))
        for turn, evidence in stored.match(query, project_ids, limit + 200)
        if is_match(evidence) or _is_vouched_for(query, evidence)
    ]
    seen, spread = set[tuple[str, str]](), []
    for turn, score in _best_first(scored):
        session = turn.client, turn.session_id
        spread.append((turn, score if session in seen else score + _BEST_OF_SESSION_BONUS))
        seen.add(session)
    return _best_first(spread)[:limit]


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
