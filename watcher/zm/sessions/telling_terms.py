"""The terms of a memory whose echo in an agent's words or commands would show that it was used."""

import re
from typing import NamedTuple

from zm.search.terms import STOP_WORDS, words

# `.github` is a folder, and no mention of GitHub.
HIDDEN_FILE = re.compile(r"(?<![\w.)\]])\.[A-Za-z][\w-]+")

_MOST_TERMS = 40
_TOKEN = re.compile(r"(?:(?<![\w.)\]])\.)?\w[\w./=-]*\w")
_NAME_LIKE = re.compile(
    r".*(?:[a-z][A-Z]|[A-Za-z][_=]\w|\w{2}\.\w{2}|[A-Za-z]\d|\d[A-Za-z]|/.+/).*|\.[A-Za-z].*",
)
_WITHOUT_VOWELS = re.compile(r"(?!https?$|html$|src$)[b-df-hj-np-tv-xz]{3,}")
_SENTENCE_START = re.compile(r"(?:^|[.!?:\n]\W*)$")
_ADVISED = re.compile(r"(?i)(?:`|\b(?:use|uses|using|prefer|run|with|via|through) `?)([a-z][\w-]+)")
_ADVISED_AGAINST = re.compile(
    r"(?i)(?:, not|, never|instead of|rather than|(?:n't|not|never) use) `?[a-z]+\b(?![./]\w)"
)


class Terms(NamedTuple):
    names: list[str]  # Identifiers, paths and proper names.
    programs: set[str]  # Words that tell only when they are run.
    ordinary: set[str]


def telling_terms(content: str) -> Terms:
    advice = _ADVISED_AGAINST.sub(" ", content)
    names = [token[0].lower() for token in _TOKEN.finditer(advice) if _is_name(token)]
    prose = words(HIDDEN_FILE.sub(" ", content))
    ordinary = [word for word in prose if word not in STOP_WORDS and (len(word) > 3 or not word.isascii())]
    return Terms(
        [name for name in names if name not in STOP_WORDS][:_MOST_TERMS],
        set(_ADVISED.findall(advice)) - {"git"},
        set(ordinary[:_MOST_TERMS]),
    )


def _is_name(token: re.Match[str]) -> bool:
    word, before = token[0][:100], token.string[max(token.start() - 6, 0) : token.start()]
    is_proper = word[0].isupper() and not _SENTENCE_START.search(before)
    return bool(_WITHOUT_VOWELS.fullmatch(word) or (len(word) > 3 and (is_proper or _NAME_LIKE.fullmatch(word))))
