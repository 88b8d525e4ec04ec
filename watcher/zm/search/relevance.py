"""The gate between a prompt and the memories that are offered unasked."""

import math
import re
from typing import NamedTuple

from zm.search.encoder import Encoder
from zm.search.passages import focused
from zm.search.scripts import weight_in_other_script
from zm.search.shop_talk import is_everyday
from zm.search.terms import search_terms
from zm.store.matching import CorpusStats, Evidence, Query
from zm.store.protocol import Memories
from zm.store.records import Memory, View

_PASSAGE_CHARACTERS = 300
_OPENING_LINES = re.compile(r".{40}[^\n]*", re.DOTALL)
_CANDIDATES = 24  # In a large store, the nearest dozen may all belong to one crowd.
_ASSESSED = 12

_EVERYDAY_WORD = 0.6
_UNKNOWN_WORD = 1.5  # Usually a name or jargon, which has one sense and which the vector conveys badly.
_LONE_WORD_SHARE = 0.5  # One word in common is often the same word in another sense.
_UNMATCHED_WORDS = 2

_TOPIC_WEIGHT = 3
_USUAL_LEAN = -0.03  # Of a prompt that is about the project.
_MOST_FOR_TOPIC = 0.25
_FEW_MEMORIES = 10  # So few say little about what the project's topic is.
_ORDINARINESS_WEIGHT = 0.2

_USUAL_STORE = 40
_PER_EXTRA_CHANCE = 0.05  # A prompt's second end gives luck another try.
_USUAL_CROWDING = 0.18
_MOST_FOR_CROWDING = 0.7  # A near quotation passes in any crowd.

_THRESHOLD_WITHOUT_MODEL = 0.095
_PER_TENFOLD_WITHOUT_MODEL = 0.1
_SMALL_STORE = 50


class _Gate(NamedTuple):
    """It is an absolute score, never a rank: the best of a bad lot must stay out."""

    words: float
    topic: float
    threshold: float  # In a store of the usual size.
    per_tenfold: float  # The more memories, the closer the nearest comes by luck.
    crowding: float  # Where many memories resemble this one, being near it is no distinction.


_PLAIN = _Gate(words=1.5, topic=1, threshold=0.355, per_tenfold=0.06, crowding=1.2)
# Cues make the vector more telling, and bring many more words to match by chance.
_CUED = _Gate(words=0.9, topic=0.7, threshold=0.36, per_tenfold=0.125, crowding=0.7)


class Assessment(NamedTuple):
    memory: Memory
    score: float
    threshold: float
    basis: str  # What the score is made of, for a person.
    passage: int | None = None  # Of a long memory.

    @property
    def passes(self) -> bool:
        return self.score >= self.threshold


def assess(stored: Memories, encoder: Encoder, prompt: str, view: View) -> list[Assessment]:
    """Returns the nearest memories, best first. The prompt is matched in RAM and kept nowhere."""
    passages, assessed = _passages(prompt.strip()), []
    for passage in passages:
        terms = search_terms(passage)
        query = Query(passage, terms, encoder.embed_prompt(passage), {term: _weight(term, encoder) for term in terms})
        ordinariness = 0.0 if query.vector is None else encoder.ordinariness(query.vector)
        assessed += [
            _assessed(memory, focused(query, memory, evidence), ordinariness, len(passages) - 1)
            for memory, evidence in stored.match(query, view, _CANDIDATES)
        ]
    best: dict[str, Assessment] = {}
    for each in sorted(assessed, key=lambda each: (each.passes, each.passage is None, each.score), reverse=True):
        best.setdefault(each.memory.id, each)
    return list(best.values())[:_ASSESSED]


def _passages(prompt: str) -> list[str]:
    """Only the two ends of a long prompt count, since the request comes before or after whatever was pasted."""
    if len(prompt) <= _PASSAGE_CHARACTERS:
        return [prompt]
    return [_opening(prompt[:_PASSAGE_CHARACTERS]), _opening(prompt[-_PASSAGE_CHARACTERS:][::-1])[::-1]]


def _opening(text: str) -> str:
    """Returns as few whole lines as can make a request."""
    lines = _OPENING_LINES.match(text)
    return lines[0] if lines else text


def _weight(word: str, encoder: Encoder) -> float:
    if is_everyday(word):
        return _EVERYDAY_WORD
    if not word.isascii():
        return weight_in_other_script(word)
    return _UNKNOWN_WORD if encoder.lacks(word) else 1


def _assessed(memory: Memory, evidence: Evidence, ordinariness: float, extra_chances: int) -> Assessment:
    corpus, words, gate = evidence.corpus, _shared_words(evidence), _CUED if memory.cues else _PLAIN
    basis = f"holds {evidence.coverage:.0%} of the prompt's rare words"
    if evidence.similarity is None:
        score, least = words, _THRESHOLD_WITHOUT_MODEL + _PER_EXTRA_CHANCE * bool(memory.cues)
        raised = _PER_TENFOLD_WITHOUT_MODEL * math.log10(max(corpus.population / _SMALL_STORE, 1))
    else:
        topic = gate.topic * _topic(corpus, ordinariness) - _ORDINARINESS_WEIGHT * ordinariness
        score, least = evidence.similarity + gate.words * words + topic, gate.threshold
        raised = gate.per_tenfold * math.log10(max(corpus.population, _FEW_MEMORIES) / _USUAL_STORE)
        raised += min(gate.crowding * max(corpus.near_memory - _USUAL_CROWDING, 0), _MOST_FOR_CROWDING)
        basis = f"similarity {evidence.similarity:.2f}, {basis}, topic {topic:+.2f}"
    if raised >= 0.005:
        basis += f"; threshold {raised:+.2f} among {corpus.population:,} memories"
    return Assessment(memory, score, least + raised + _PER_EXTRA_CHANCE * extra_chances, basis, evidence.passage)


def _shared_words(evidence: Evidence) -> float:
    """Returns the coverage as if the prompt had a few more rare words, so that a short prompt proves less."""
    weight = evidence.corpus.query_weight
    held = evidence.coverage * weight
    is_lone = round(held, 3) <= 1  # Or several that together weigh no more than one rare word.
    return held / (weight + _UNMATCHED_WORDS) * (_LONE_WORD_SHARE if is_lone else 1)


def _topic(corpus: CorpusStats, ordinariness: float) -> float:
    """It is above zero if the prompt is more like this project's memories than like talk about any software."""
    lean = _TOPIC_WEIGHT * (corpus.near_query - ordinariness - _USUAL_LEAN)
    certainty = (corpus.population - 1) / (corpus.population + _FEW_MEMORIES)
    return certainty * min(max(lean, -_MOST_FOR_TOPIC), _MOST_FOR_TOPIC)
