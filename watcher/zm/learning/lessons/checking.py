"""Checks a proposed lesson against what the person really typed."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from zm.base.shell.naming import named_steps
from zm.base.text import one_line, printable, storable
from zm.learning.lessons.answers import Proposal, Quote
from zm.learning.lessons.digest import as_typed
from zm.learning.own_words import may_be_anothers, was_pasted
from zm.learning.statements import makes_sense_alone
from zm.memory.drafts import MAX_CUES
from zm.memory.kinds import LASTING_KINDS
from zm.search.terms import STOP_WORDS, words
from zm.store.records import Turn

_LONGEST_LESSON = 500
_LONGEST_QUOTE = 1000
_LEAST_QUOTED_CHARACTERS = 6
_STEM = 4
_WORD = re.compile(r"[^\W_]+")
_ELLIPSIS = re.compile(r"…|\.\.\.")
_ADDRESS = re.compile(r"\w+://[^\s)>`'\"]*[\w/]")
_CODE = re.compile(r"`([^`]+)`")
# A memory that waits for a command holds that call back once, which is worth it only for what leaves the machine.
_OUTWARD = re.compile(r"\b(?:commit|push|merge|tag|create|comment|review|publish|release|deploy)\b")


class Said(NamedTuple):
    turn: Turn
    start: int
    end: int


class Lesson(NamedTuple):
    text: str
    kind: str
    said: list[Said]  # Oldest first, and never empty.
    is_sure: bool
    is_in_doubt: bool  # Then only a person can make it a memory, however often it is said.
    cues: list[str]
    before: list[str]


def checked(proposal: Proposal, turns: Sequence[Turn | None], digest: str) -> Lesson | None:
    """`turns` are in the digest's order, with None for one that is gone. Returns None for a lesson that is refused."""
    found = {each.turn.key: each for quote in proposal.said if (each := _located(quote, turns))}
    said = sorted(found.values(), key=lambda each: each.turn.at)
    text = _cleaned(proposal.lesson or "")
    if not said or len(text) > _LONGEST_LESSON or _has_foreign_parts(text, said, digest):
        return None
    is_anothers = all(may_be_anothers(each.turn.text, each.start) for each in said)
    is_unfounded = bool(text) and not (makes_sense_alone(text) and _shares_a_word(text, said))
    commands = map(_cleaned, proposal.before or ())
    return Lesson(
        text,
        proposal.kind if proposal.kind and proposal.kind in (*LASTING_KINDS, "fact") else "convention",
        said,
        proposal.sure,
        is_anothers or is_unfounded,
        cues_in(proposal.cues or ()),
        [each for each in commands if len(each) < 60 and _OUTWARD.search(each) and named_steps(each)][:3],
    )


def cues_in(given: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_cleaned, given))))[:MAX_CUES]


def _cleaned(text: str) -> str:
    return one_line(as_typed(printable(storable(text))))


def _located(quote: Quote, turns: Sequence[Turn | None]) -> Said | None:
    """Case, spacing and punctuation may differ. Small models miscount, so a wrong number is forgiven too."""
    pieces = [_WORD.findall(piece) for piece in _ELLIPSIS.split(quote.quote[:_LONGEST_QUOTE])]
    telling = [word for piece in pieces for word in piece if word.lower() not in STOP_WORDS]
    if not telling or sum(len(word.encode()) for piece in pieces for word in piece) < _LEAST_QUOTED_CHARACTERS:
        return None
    patterns = [re.compile(r"[\W_]{1,200}+".join(map(re.escape, piece)), re.IGNORECASE) for piece in pieces if piece]
    named = turns[quote.turn - 1] if 1 <= quote.turn <= len(turns) else None
    return next((said for turn in (named, *turns) if turn for said in _matches(patterns, turn)), None)


def _matches(patterns: Sequence[re.Pattern[str]], turn: Turn) -> Iterator[Said]:
    for first in patterns[0].finditer(turn.text):
        end = first.end()
        for pattern in patterns[1:]:
            if (later := pattern.search(turn.text, end)) is None:
                return
            end = later.end()
        if not was_pasted(turn.text, first.start()):
            yield Said(turn, first.start(), end)


def _has_foreign_parts(text: str, said: Sequence[Said], digest: str) -> bool:
    """An address must be one that the person typed, and code must come from somewhere in the sessions."""
    if any(all(address not in each.turn.text for each in said) for address in _ADDRESS.findall(text)):
        return True
    code = {word for span in _CODE.findall(text) for word in words(span) if len(word) > 2}
    return not code <= set(words(" ".join([digest, *(each.turn.text[:20_000] for each in said)])))


def _shares_a_word(text: str, said: Sequence[Said]) -> bool:
    def stems(of: str) -> set[str]:
        return {word[:_STEM] for word in words(of) if word not in STOP_WORDS}

    around = (each.turn.text[max(each.start - 300, 0) : each.end + 300] for each in said)
    return not stems(text).isdisjoint(stems(" ".join(around)))
