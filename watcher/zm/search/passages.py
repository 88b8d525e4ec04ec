"""Judges a long memory by its best passage, so that any part of it can be found, and its length earns it nothing."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from zm.search.scripts import is_latin
from zm.search.terms import STOP_WORDS, words
from zm.store.matching import LONG_CHARACTERS, Evidence, Query
from zm.store.records import Memory

_PASSAGE_CHARACTERS = 260
_MOST_READ = 200_000
_SENTENCE = re.compile(r"\S.{0,260}?(?:[.!?](?=\s)|[。！？]|(?=\n)|\Z)|\S.{0,260}(?=\s)|\S.{0,260}")
_USUAL_WORDS = 24  # A passage with more distinct words than this holds a query's more easily by chance.
_PER_DOUBLING = 0.02  # Each further passage gives luck another try.


@lru_cache(maxsize=64)
def spans_of(text: str) -> list[tuple[int, int]]:
    """Returns where each passage begins and ends: a sentence, or a few short ones."""
    spans: list[tuple[int, int]] = []
    for sentence in _SENTENCE.finditer(text, 0, _MOST_READ) if len(text) > LONG_CHARACTERS else ():
        is_short = spans and spans[-1][1] - spans[-1][0] < _PASSAGE_CHARACTERS // 4
        if is_short and sentence.end() - spans[-1][0] <= _PASSAGE_CHARACTERS:
            spans[-1] = spans[-1][0], sentence.end()
        else:
            spans.append(sentence.span())
    return spans


def focused(query: Query, memory: Memory, evidence: Evidence) -> Evidence:
    """Returns the evidence as it is for the memory's best passage, without a cosine that means nothing."""
    if not (is_latin(query.text) or is_latin(memory.content)):
        evidence = replace(evidence, similarity=None)
    spans = spans_of(memory.content)
    if not spans:
        thinning = _thinning(memory.content) if evidence.coverage else 1
        return evidence if thinning == 1 else replace(evidence, coverage=evidence.coverage * thinning)
    weights = dict(zip(map(_stem, query.terms), evidence.corpus.term_weights or [1] * len(query.terms), strict=True))
    in_cues = _stems(" ".join(memory.cues))
    stems = _stems_by_passage(memory.content)
    held = [sum(weights[stem] for stem in weights if stem in each or stem in in_cues) for each in stems]
    in_all = sum(weight for stem, weight in weights.items() if stem in in_cues or any(stem in each for each in stems))
    best = max(range(len(spans)), key=lambda index: (held[index], index == evidence.passage))
    share = held[best] / in_all * _thinning(memory.content[slice(*spans[best])]) if in_all else 0.5
    luck = _PER_DOUBLING * math.log2(len(spans) + 1)
    similarity = None if evidence.similarity is None else evidence.similarity - luck
    return replace(evidence, similarity=similarity, coverage=evidence.coverage * share * (1 - 2 * luck), passage=best)


def from_passage(text: str, passage: int | None, room: int) -> str:
    """Returns the text from shortly before that passage, if that would otherwise be cut off."""
    spans = spans_of(text)
    if passage is None or passage >= len(spans) or spans[passage][1] < room - 10:
        return text
    return f"{text[slice(*spans[0])][:120]} … {text[spans[max(passage - 1, 1)][0] :]}" if passage else text


@lru_cache(maxsize=2048)
def _thinning(text: str) -> float:
    return 1.0 if len(text) < 5 * _USUAL_WORDS else min(_USUAL_WORDS / (len(_stems(text)) or 1), 1) ** 0.5


@lru_cache(maxsize=64)
def _stems_by_passage(text: str) -> Sequence[frozenset[str]]:
    return [_stems(text[start:end]) for start, end in spans_of(text)]


def _stems(text: str) -> frozenset[str]:
    return frozenset(_stem(word) for word in words(text) if word not in STOP_WORDS)


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    """It only has to be near the index's stem, which has already said which words the whole text holds."""
    return re.sub(r"(?<=\w{3})(?:ing|ie[sd]|e[sd]?|[sy])$", "", word)[:6]
