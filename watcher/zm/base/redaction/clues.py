"""Finds where a few hundred short strings occur in a text, several times as fast as one pattern for them all."""

from collections import defaultdict
from collections.abc import Collection

_LETTERS_ONLY = bytes(byte if byte > 127 or chr(byte).isalpha() else ord(" ") for byte in range(256))
_MOST_WORDS_KEPT = 20_000
_LONGEST_WORD_KEPT = 40


class ClueFinder(dict[bytes, tuple[str, ...]]):
    """Texts keep using the same words, so this remembers for each word which clues it may be a part of.

    Only the clues that a text's words point to are then searched for. Clues and texts are in lower case.
    """

    def __init__(self, clues: Collection[str], word_endings: Collection[str]) -> None:
        """The `word_endings` are clues too, but are so short that they count only at the end of a word."""
        self._endings = tuple(word_endings)
        self._without_letters: defaultdict[str, list[str]] = defaultdict(list)  # By their first character.
        self._by_whole_word: defaultdict[str, list[str]] = defaultdict(list)
        self._by_first_letter: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for clue in clues:
            letters = max(_words(clue), key=len, default=b"").decode()
            if not letters:
                self._without_letters[clue[0]].append(clue)
            elif len(letters) < 3 and letters != clue:
                self._by_whole_word[letters].append(clue)
            else:
                self._by_first_letter[letters[0]].append((letters, clue))

    def __missing__(self, encoded: bytes) -> tuple[str, ...]:
        word = encoded.decode()
        candidates = filter(None, map(self._by_first_letter.get, set(word)))
        found = [clue for group in candidates for letters, clue in group if letters in word]
        found += self._by_whole_word.get(word, ())
        if word.endswith(self._endings):
            found += [ending for ending in self._endings if word.endswith(ending)]
        if len(self) >= _MOST_WORDS_KEPT:
            self.clear()
        if len(encoded) <= _LONGEST_WORD_KEPT:
            self[encoded] = tuple(found)
        return tuple(found)

    def occurrences(self, text: str) -> list[tuple[int, str]]:
        """Returns each clue with its position, in the order of the text."""
        clues: set[str] = set().union(*filter(None, map(self.__getitem__, _words(text))))
        for mark, marked in self._without_letters.items():
            if mark in text:
                clues.update(marked)
        found = []
        for clue in clues:
            position = -1
            while (position := text.find(clue, position + 1)) >= 0:
                found.append((position, clue))
        return sorted(found)


def _words(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_LETTERS_ONLY).split()
