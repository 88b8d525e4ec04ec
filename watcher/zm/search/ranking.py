"""Turns a text into a query, and evidence into an order."""

from zm.base.errors import InvalidInput
from zm.base.text import one_line, storable
from zm.search.encoder import Encoder
from zm.search.terms import search_terms
from zm.store.matching import Evidence, Query

MAX_QUERY_CHARACTERS = 100_000

_QUERY_TOKENS = 128
_KEYWORD_WEIGHT = 0.6
_VERBATIM_BONUS = 0.5
_WHOLE_COVERAGE = 0.99
# Below this, two texts with no word in common have nothing to do with each other.
_LEAST_SIMILARITY = 0.25


def make_query(text: str, encoder: Encoder) -> Query:
    text = storable(text).strip()
    if not text:
        raise InvalidInput("The query is empty. Say what to look for.")
    if len(text) > MAX_QUERY_CHARACTERS:
        raise InvalidInput(f"A query is limited to {MAX_QUERY_CHARACTERS:,} characters. Use its key words.")
    return Query(text, search_terms(text[:4000]), encoder.embed(text, _QUERY_TOKENS))


def search_score(query: Query, text: str, evidence: Evidence, whole: Evidence) -> float:
    """Scores a memory by the evidence of its best passage and of its whole text. Zero is not worth showing."""
    if not is_match(evidence if evidence.similarity is None else whole):
        return 0.0
    # A text that awaits its vector is assumed to be as close in meaning as it is in words.
    similarity = evidence.coverage / 2 if evidence.similarity is None else max(evidence.similarity, 0)
    score = similarity + _KEYWORD_WEIGHT * evidence.coverage
    if share := verbatim_share(query, text, whole):
        score += _VERBATIM_BONUS * (1 + share) / 2
    return score


def score_ceiling(whole: Evidence) -> float:
    """Returns what `search_score` cannot exceed, whichever passage is best."""
    bonus = _VERBATIM_BONUS if whole.coverage >= _WHOLE_COVERAGE else 0
    return max(whole.similarity or 0, whole.coverage / 2) + _KEYWORD_WEIGHT * whole.coverage + bonus


def is_match(evidence: Evidence) -> bool:
    return evidence.terms_matched > 0 or (evidence.similarity or 0) >= _LEAST_SIMILARITY


def resembles(evidence: Evidence, *, similarity: float, coverage: float) -> bool:
    """Returns whether the text is like the query in meaning, or by more than one word."""
    return (evidence.terms_matched > 1 and evidence.coverage >= coverage) or (evidence.similarity or 0) >= similarity


def verbatim_share(query: Query, text: str, evidence: Evidence) -> float:
    """Returns how much of the text is the query, word for word, or zero if the text does not hold the query."""
    if evidence.coverage < _WHOLE_COVERAGE:
        return 0.0
    wanted, held = one_line(query.text).lower(), one_line(text).lower()
    return len(wanted) / len(held) if wanted in held else 0.0
