"""What can be known of a text in a script that the embedding model cannot read."""

import re

from zm.base.text import UNSPACED

_LETTER = re.compile(r"[^\W\d_]")
_LAST_LATIN = "\u024f"
# Japanese writes its grammar in hiragana. The others are the commonest particles of Chinese and Korean.
_GRAMMAR = re.compile(
    "[\u3041-\u309f的了是在我你他这那一不有个们请吗和也都要就很把给은는이가을를에의도요다니습합세해주]"
)
_UNSPACED = re.compile(f"[{UNSPACED}]")


def is_latin(text: str) -> bool:
    """The model is English. It finds any two texts of another script alike, whatever they say."""
    if text.isascii():
        return True
    letters = _LETTER.findall(text[:1000])
    return 4 * sum(letter > _LAST_LATIN for letter in letters) <= len(letters)


def weight_in_other_script(word: str) -> float:
    """There is no list of everyday words for these languages, but the words that say least are short."""
    if _UNSPACED.match(word):
        return (1, 0.3, 0.05)[len(_GRAMMAR.findall(word[:2]))]
    return 1 if is_latin(word) or len(word) > 5 else 0.6 if len(word) > 3 else 0.1
