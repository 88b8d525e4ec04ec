"""Guesses from their words whether two statements cannot both hold: good enough to ask a person."""

import re
from difflib import SequenceMatcher

from zm.search.terms import STOP_WORDS, words

_LONGEST = 600
_MOST_WORDS_SWAPPED = 2
_LEAST_WORDS_SHARED = 2
_DENIAL = re.compile(
    r"(?i)(?:\b(?:never|not|no longer|no more|stop|avoid|instead of|rather than)|n't)\b(.*?)(?=[,;:]|\.\s|\.?$)"
)
_EMPHASIS = frozenset(["always", "must", "anymore", "instead", "longer", "ever", "prefer", "don", "doesn"])
# "Use pnpm for installs" and "Use pnpm for scripts" are about different occasions.
_BEFORE_AN_OCCASION = frozenset(["for", "when", "before", "after", "if", "and"])


def contradict(one: str, other: str) -> bool:
    if max(len(one), len(other)) > _LONGEST:
        return False
    return _denies(one, other) or _denies(other, one) or _differ_in_a_value(_affirmed(one), _affirmed(other))


def _denies(one: str, other: str) -> bool:
    affirmed, own = set(_telling(_affirmed(other))), set(_telling(_affirmed(one)))
    for denial in _DENIAL.findall(one):
        denied = set(_telling(_stems(denial)))
        # "Use pnpm, not npm" speaks to "Use npm", but not to "Publish to npm".
        if denied and denied <= affirmed and len((denied | own) & affirmed) >= _LEAST_WORDS_SHARED:
            return True
    return False


def _differ_in_a_value(one: list[str], other: list[str]) -> bool:
    """The same subject in the same frame, with one short stretch replaced."""
    steps = SequenceMatcher(None, one, other, autojunk=False).get_opcodes()
    changes = [
        (a, one[a:b], other[c:d]) for tag, a, b, c, d in steps if tag != "equal" and _telling(one[a:b] + other[c:d])
    ]
    if len(changes) != 1:
        return False
    start, old, new = changes[0]
    is_swap = all(0 < len(_telling(each)) <= _MOST_WORDS_SWAPPED for each in (old, new))
    shared = len(_telling(one)) - len(_telling(old))
    is_value = bool(_telling(one[:start])) and _BEFORE_AN_OCCASION.isdisjoint(one[:start])
    return is_swap and is_value and shared >= _LEAST_WORDS_SHARED


def _affirmed(text: str) -> list[str]:
    return _stems(_DENIAL.sub(" ", text))


def _stems(text: str) -> list[str]:
    kept = [word for word in words(text) if word not in _EMPHASIS]
    return [word if word in STOP_WORDS else re.sub(r"(?<=\w\w)(?:ing|e[sd]?|s)$", "", word) + "-" for word in kept]


def _telling(stems: list[str]) -> list[str]:
    return [stem for stem in stems if stem not in STOP_WORDS]
