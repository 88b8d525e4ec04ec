"""Whether two short statements make the same point."""

from functools import lru_cache

from zm.search.encoder import Encoder
from zm.search.scripts import is_latin
from zm.search.terms import STOP_WORDS, words

_TOKENS = 96
_STEM = 5
_WORDS_SHARE = 0.35


class Likeness:
    def __init__(self, encoder: Encoder) -> None:
        self._vector = lru_cache(maxsize=1024)(lambda text: encoder.embed(text, _TOKENS))

    def of(self, one: str, other: str) -> float:
        """Returns a blend of their cosine and the share of words that they have in common, between 0 and 1."""
        own, theirs = _stems(one), _stems(other)
        shared = len(own & theirs)
        by_words = (shared / max(min(len(own), len(theirs)), 3) + 2 * shared / (len(own) + len(theirs) or 1)) / 2
        vectors = [self._vector(each[:1000]) if is_latin(each) else None for each in (one, other)]
        if vectors[0] is None or vectors[1] is None:
            return by_words
        return (1 - _WORDS_SHARE) * float(vectors[0] @ vectors[1]) + _WORDS_SHARE * by_words


@lru_cache(maxsize=1024)
def _stems(text: str) -> frozenset[str]:
    return frozenset(word.removesuffix("s")[:_STEM] for word in words(text[:1000]) if word not in STOP_WORDS)
