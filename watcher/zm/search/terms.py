"""The words of a query that are worth looking up."""

import re
import unicodedata
from itertools import pairwise

from zm.base.text import UNSPACED

_RUN = re.compile(f"([{UNSPACED}]+)|[^\\W_{UNSPACED}]+")
_MAX_TERMS = 32

STOP_WORDS = frozenset(
    """
    a about above after again all also am an and any are aren as at be because been before being below between both
    but by can could couldn d did didn do does doesn doing don down during each few for from further had has have
    having he her here hers him his how i if in into is isn it its itself just let ll m me more most my no nor not
    now of off on once only or other our ours out over own please re s same she should shouldn so some such t than
    that the their theirs them then there these they this those through to too under until up us ve very was wasn we
    were what when where which while who whom why will with won would wouldn you your yours
    """.split()  # noqa: SIM905
)


def words(text: str) -> list[str]:
    """Returns lower-case words. An unspaced script gives overlapping pairs of characters, its usual word length."""
    found = []
    for run in _RUN.finditer(unicodedata.normalize("NFKC", text).lower()):
        found += ["".join(pair) for pair in pairwise(run[1])] if run[1] and len(run[1]) > 1 else [run[0]]
    return found


def search_terms(text: str) -> tuple[str, ...]:
    distinct = list(dict.fromkeys(words(text)))
    return tuple([word for word in distinct if word not in STOP_WORDS] or distinct)[:_MAX_TERMS]
