"""Finds text that would pass for one of our marks, however it is spelt.

Each character is reduced to what a reader would take it for, and only that skeleton is compared with the marks' names.
The text itself keeps its joiners, accents and variation selectors.
"""

import re
import unicodedata

_NAMES = ("zeromemory", "systemreminder")
# In a skeleton: an opening bracket, and a letter or symbol that could stand for anything.
_BRACKET, _ANY = "<", "?"
_BRACKET_NAME = re.compile(r"LESS-THAN|PRECEDES|^(?!.*DOUBLE).*LEFT.*(ANGLE|SQUARE|LENTICULAR|TORTOISE|ARROWHEAD)")
_LETTER_NAME = re.compile(r"(?:LATIN|REGIONAL INDICATOR) .*(?:LETTER|CAPITAL) ([A-Z])(?: WITH .*)?$")
_SEPARATORS = "/\\-_.*|~`"
_BLANKS_THAT_ARE_NOT_SPACES = "\u115f\u1160\u3164\uffa0\u2800"
# Digits, and Greek, Cyrillic and other letters, that have the shape of a letter in the names, in either case.
_SAME_SHAPE = {
    "z": "\u03b6", "e": "3\u03b5\u0435\u0454", "r": "\u0433\u044f", "o": "0\u03bf\u03c3\u043e\u0585",
    "m": "\u03bc\u043c", "y": "\u03c5\u03b3\u0443\u04af", "s": "5\u0455", "t": "\u03c4\u0442",
    "i": "1l\u0131\u03b9\u0456", "n": "\u03bd\u03b7\u043f", "d": "\u0501", _BRACKET: "[\u1438\u16b2",
}  # fmt: skip
_TAKEN_FOR = {character: letter for letter, characters in _SAME_SHAPE.items() for character in characters}
# Each letter is either there, and then captured, or is covered by a character that could stand for anything.
_SPELLINGS = [re.compile("".join(rf"\?*+(?:({letter})|(?<=\?))" for letter in name)) for name in _NAMES]
_MOST_REMEMBERED = 20_000


class _Skeletons(dict[int, str]):
    """A table for str.translate that works each character out when it is first met."""

    def __missing__(self, code: int) -> str:
        skeleton = _skeleton_of(chr(code))
        if len(self) < _MOST_REMEMBERED:
            self[code] = skeleton
        return skeleton


_SKELETONS = _Skeletons()


def imitating_brackets(text: str) -> list[int]:
    """Returns the position of each opening bracket that is followed by the name of a mark."""
    _, *pieces = text.translate(_SKELETONS).replace("rn", "m").split(_BRACKET)
    verdicts = [_spells_a_name(piece) for piece in pieces]
    if not any(verdicts):
        return []
    brackets = (at for at, character in enumerate(text) if _SKELETONS[ord(character)] == _BRACKET)
    return [at for at, is_imitation in zip(brackets, verdicts, strict=True) if is_imitation]


def _spells_a_name(skeleton: str) -> bool:
    """Most of the letters must be recognised, or words of another script before "memory" would do."""
    matches = filter(None, (spelling.match(skeleton) for spelling in _SPELLINGS))
    return any(found.groups().count(None) * 3 <= len(found.groups()) for found in matches)


def _skeleton_of(character: str) -> str:
    if not _plain_skeleton_of(character):
        return ""
    name = unicodedata.name(character, "")
    if found := _LETTER_NAME.search(name):  # Small capitals, circled letters and the like.
        return _plain_skeleton_of(found[1].lower())
    plain = "".join(map(_plain_skeleton_of, unicodedata.normalize("NFKD", character).casefold()))
    return _BRACKET if _BRACKET in plain or (not character.isascii() and _BRACKET_NAME.search(name)) else plain


def _plain_skeleton_of(character: str) -> str:
    if character in _TAKEN_FOR:
        return _TAKEN_FOR[character]
    kind = unicodedata.category(character)[0]
    if kind in "CMZ" or character in _SEPARATORS or character in _BLANKS_THAT_ARE_NOT_SPACES:
        return ""
    if character.isascii():
        return "#" if character == _ANY else character
    return _ANY
