"""Recognises quotations of an erased text by fingerprints, so that the text itself need not be kept.

Texts are compared as runs of words, whatever their case, spacing and punctuation. A fingerprint is a hash of one such
run. It can confirm a guess at the whole run, and tells nothing else.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from zlib import crc32

from zm.base.text import UNSPACED

ERASED = "[ERASED]"

_LETTER = f"[^\\W_{UNSPACED}]"
_WORD = re.compile(f"{_LETTER}+(?:[\u0300-\u036f]+{_LETTER}*)*|[{UNSPACED}]")
_ONLY_WORDS = bytes(ord(chr(byte).lower() if byte < 128 and chr(byte).isalnum() else " ") for byte in range(256))
_ESCAPED_SPACE = re.compile(r"\\[nrt]")  # As in a command line or in JSON.
_END_OF_PASSAGE = re.compile(r"[.!?;:]\s|[\n。！？]")
_CUT_SHORT = re.compile(r"(?:[^\w…\n]*+\w++){0,8}[^\w…\n]*+…")

# The fewest bytes of words with which a run counts where it stands by itself, and with which it counts anywhere.
# A short one is also a common phrase.
_TEXT_SIZES, _PASSAGE_SIZES, _LONG_SIZES = (5, 12), (12, 24), (24, 24)
_FEWEST_WORDS_IN_A_PASSAGE = 3
# A long passage is also known in stretches of this many words, since it may be quoted in part or cut short.
_STRETCH = 8
_LONGEST_RUN = 32  # A longer text is known in runs of this many words, which keeps the search linear.
# A short hash of a run's first words says where it is worth computing the full one.
_OPENING_WORDS, _OPENING_MASK = 3, 0xFFFF


def words_in(text: str) -> list[bytes]:
    if text.isascii():  # The same result, many times as fast.
        return _unescaped(text).encode().translate(_ONLY_WORDS).split()
    found = _WORD.findall(_unescaped(text))
    return unicodedata.normalize("NFKC", "\0".join(found)).casefold().encode().split(b"\0") if found else []


def fingerprints_of(text: str, *, with_passages: bool = True, only_long: bool = False) -> set[str]:
    """Returns those of the whole text, and of its sentences and lines. A long run is hardly said twice by chance."""
    runs = [(run, _TEXT_SIZES) for run in _runs(words_in(text), _LONGEST_RUN)]
    for passage in map(words_in, _END_OF_PASSAGE.split(text) if with_passages else ()):
        if len(passage) >= _FEWEST_WORDS_IN_A_PASSAGE:
            runs += [(run, _PASSAGE_SIZES) for run in _runs(passage, _STRETCH)]
    return {each for run, sizes in runs for each in _fingerprint(run, *(_LONG_SIZES if only_long else sizes))}


class Quotations:
    def __init__(self, fingerprints: Iterable[str]) -> None:
        # The lengths of the runs, by the number of words in their opening and then by its hash.
        self._known: dict[int, dict[int, set[int]]] = {}
        self._must_stand_alone: dict[str, bool] = {}  # By digest.
        for each in fingerprints:
            opening, length, digest, where = each.split()
            by_opening = self._known.setdefault(min(int(length), _OPENING_WORDS), {})
            by_opening.setdefault(int(opening, 16), set()).add(int(length))
            self._must_stand_alone[digest] = where == "alone" and self._must_stand_alone.get(digest, True)

    def __bool__(self) -> bool:
        return bool(self._known)

    def are_in(self, text: str) -> bool:
        return bool(self._spans(text))

    def cut_from(self, text: str) -> str:
        """Puts a mark in the place of each quotation, and leaves every other character as it is."""
        kept: list[str] = []
        position = 0
        for start, end in self._spans(text):
            if not kept or _WORD.search(_unescaped(text[position:start])):
                kept += [text[position:start], ERASED]
            # The words between a stretch and an ellipsis are the start of the next stretch.
            clipped = _CUT_SHORT.match(text, end)
            position = max(position, clipped.end() if clipped else end)
        return "".join(kept) + text[position:]

    def _spans(self, text: str) -> list[tuple[int, int]]:
        matches = list(self._matches(words_in(text))) if self._known else []
        if not matches:
            return []
        text = _unescaped(text)
        places = [word.span() for word in _WORD.finditer(text)]
        spans = []
        for first, last, must_stand_alone in matches:
            start, end = places[first][0], places[last][1]
            runs_on_from = first > 0 and not text[places[first - 1][1] : start].strip(" \t")
            runs_on_into = last + 1 < len(places) and not text[end : places[last + 1][0]].strip(" \t")
            if not (must_stand_alone and (runs_on_from or runs_on_into)):
                spans.append((start, end))
        return sorted(spans)

    def _matches(self, words: list[bytes]) -> Iterator[tuple[int, int, bool]]:
        """Yields the first and last word of each known run, and whether it must stand alone."""
        for size, by_opening in self._known.items():
            openings = map(crc32, map(b" ".join, zip(*(words[skipped:] for skipped in range(size)), strict=False)))
            for first, opening in enumerate(openings):
                if opening & _OPENING_MASK in by_opening:
                    for length in by_opening[opening & _OPENING_MASK]:
                        run = words[first : first + length]
                        if (alone := self._must_stand_alone.get(_digest(run))) is not None:
                            yield first, first + len(run) - 1, alone


def _runs(words: list[bytes], length: int) -> list[list[bytes]]:
    """Covers the words with runs of that length. They overlap only at the end, or one guess would lead to the next."""
    return [*(words[start : start + length] for start in range(0, len(words) - length, length)), words[-length:]]


def _fingerprint(words: Sequence[bytes], shortest: int, shortest_within_a_sentence: int) -> Iterator[str]:
    if (size := sum(map(len, words))) >= shortest:
        opening = crc32(b" ".join(words[:_OPENING_WORDS])) & _OPENING_MASK
        where = "anywhere" if size >= shortest_within_a_sentence else "alone"
        yield f"{opening:04x} {len(words)} {_digest(words)} {where}"


def _digest(words: Sequence[bytes]) -> str:
    return hashlib.blake2b(b" ".join(words), digest_size=8).hexdigest()


def _unescaped(text: str) -> str:
    """Keeps the length of the text, so that positions hold."""
    return _ESCAPED_SPACE.sub("\n\n", text) if "\\" in text else text
