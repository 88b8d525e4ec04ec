"""The part of a long text that shows why a search found it."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from zm.base.text import one_line

_MOST_CHARACTERS = 200_000
_MOST_PLACES = 500
_STEM_CHARACTERS = 5  # Enough to find "refunded" for "refunds", as the index did.


def snippet(text: str, terms: Sequence[str], size: int = 240) -> str:
    """Returns one line: the stretch that holds most of the terms."""
    text = one_line(text[:_MOST_CHARACTERS])
    if len(text) <= size:
        return text
    stems = "|".join(re.escape(term[: max(len(term) - 3, _STEM_CHARACTERS)]) for term in terms) or r"\A"
    found = [(each.start(), each[0].lower()) for each in re.finditer(stems, text, re.IGNORECASE)][:_MOST_PLACES]
    places, lead = [place for place, _ in found], size // 5

    def worth(first: int) -> int:
        return sum(map(len, {stem for _, stem in found[first : bisect_right(places, places[first] + size - 2 * lead)]}))

    start = places[max(range(len(found)), key=worth)] - lead if found else 0
    start = max(min(start, len(text) - size), 0)
    shown = text[start : start + size]
    if start:
        shown = "…" + (shown[shown.find(" ", 0, lead) + 1 :])
    return shown if start + size >= len(text) else (shown.rpartition(" ")[0] if " " in shown[-lead:] else shown) + "…"
