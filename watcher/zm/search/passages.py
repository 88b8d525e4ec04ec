"""The parts of a long text that can each answer a query, and the scripts that the embedding model can read."""

import re

PASSAGE_CHARACTERS = 400

_SENTENCE = re.compile(r"\S.{0,380}?(?:[.!?。](?=\s|\Z)|(?=\n)|\Z)|\S.{0,380}(?=\s)|\S.{0,380}")
_LETTER = re.compile(r"[^\W\d_]")
_LAST_LATIN = "\u024f"


def is_latin(text: str) -> bool:
    """The model is English. It finds any two texts of another script alike, whatever they say."""
    if text.isascii():
        return True
    letters = _LETTER.findall(text[:1000])
    return 4 * sum(letter > _LAST_LATIN for letter in letters) <= len(letters)
