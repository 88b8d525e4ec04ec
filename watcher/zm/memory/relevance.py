"""The gate between a prompt and the memories that are offered unasked."""

from typing import NamedTuple

from zm.memory.encoder import Encoder
from zm.memory.ranking import make_query
from zm.store.matching import Evidence
from zm.store.protocol import Memories
from zm.store.records import Memory, View

_PROMPT_CHARACTERS = 1000
_PROMPT_TOKENS = 64
_CANDIDATES = 12

# The gate is an absolute score, never a rank: the best of a bad lot must stay out.
_KEYWORD_WEIGHT = 0.4
_LEAST_SCORE = 0.37
_LEAST_COVERAGE_WITHOUT_MODEL = 0.3


class Assessment(NamedTuple):
    memory: Memory
    score: float
    threshold: float
    basis: str  # What the score is made of, for a person.

    @property
    def passes(self) -> bool:
        return self.score >= self.threshold


def assess(stored: Memories, encoder: Encoder, prompt: str, view: View) -> list[Assessment]:
    """The nearest memories, best first. The prompt is matched in RAM and kept nowhere."""
    query = make_query(prompt[:_PROMPT_CHARACTERS], encoder, _PROMPT_TOKENS)
    assessed = [_assessed(*match) for match in stored.match(query, view, _CANDIDATES)]
    return sorted(assessed, key=lambda each: each.score - each.threshold, reverse=True)


def _assessed(memory: Memory, evidence: Evidence) -> Assessment:
    words = f"holds {evidence.coverage:.0%} of the prompt's rare words"
    if evidence.similarity is None:
        least = _LEAST_COVERAGE_WITHOUT_MODEL if evidence.terms_matched > 1 else 0.5
        return Assessment(memory, evidence.coverage, least, words)
    score = evidence.similarity + _KEYWORD_WEIGHT * evidence.coverage
    return Assessment(memory, score, _LEAST_SCORE, f"similarity {evidence.similarity:.2f}, {words}")
