"""How text goes into FTS5, and terms into its queries."""

import re
import unicodedata

from zm.base.text import UNSPACED

_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")


def indexed_form(text: str) -> str:
    """Each character of an unspaced script becomes a token, so that a phrase finds a word inside a sentence.

    A row is removed from the index by presenting this form again: a change here needs a migration that rebuilds it.
    """
    return text if text.isascii() else _UNSPACED_CHARACTER.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))


def phrase(term: str) -> str:
    """Quotes the term, so that nothing a person types is query syntax."""
    return '"' + indexed_form(term).replace('"', '""') + '"'
