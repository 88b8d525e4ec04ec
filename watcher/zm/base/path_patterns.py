"""Matches the entries with which a user refuses folders, in any of the ways in which people write them.

An entry that is read too narrowly leaks, so each is given every meaning that it could have. Consent is matched strictly
instead, in `consent.reach`.
"""

import fnmatch
import os
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice, product
from urllib.parse import unquote

_HOME = re.compile(r"\A(?:\$HOME\b|\$\{HOME\})")
# The daemon has neither the variables of the user's shell nor the drives of Windows, so these stand for anything.
_UNKNOWN_PART = re.compile(r"\$\{\w+\}|\$(?:env:)?\w+|%\w+%|\A[A-Za-z]:(?=/)")
_ALTERNATIVES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_EVERYTHING_BELOW = re.compile(r"(?:/\*+(?:\.\*)?|/\.\.\.)+/?\Z")
_WILDCARD = re.compile(r"[*?\[]")
_MOST_ALTERNATIVES = 1000


def covers(entry: str, folders: Iterable[str]) -> bool:
    """Whether the entry names one of these folders. The caller includes the folders above the one in question."""
    pattern = _compiled(entry, os.path.expanduser("~"), frozenset(map(os.path.realpath, fixed_folders(entry))))
    return any(map(pattern.match, map(_folded, folders)))


def fixed_folders(entry: str) -> list[str]:
    """The folders below which everything lies that the entry can match. A relative entry has none."""
    return list(dict.fromkeys(_split(each)[0] for each in _meanings(entry, os.path.expanduser("~")) if each[0] == "/"))


def has_unknown_part(entry: str) -> bool:
    return not os.path.exists(entry) and bool(_UNKNOWN_PART.search(_HOME.sub("~", entry.strip())))


@lru_cache(maxsize=4096)
def _compiled(entry: str, home: str, _link_targets: frozenset[str]) -> re.Pattern[str]:
    patterns = set()
    for meaning in _meanings(entry, home):
        if meaning[0] == "/":
            fixed, rest = _split(meaning)
            spellings = [meaning, os.path.realpath(meaning), os.path.realpath(fixed).rstrip("/") + "/" + rest]
        else:
            spellings = [f"*/{meaning}"]
        for spelling in (each.rstrip("/") or "/" for each in spellings):
            # A folder's name may really hold a bracket, and `/**/` may stand for no folder at all.
            patterns |= {spelling, spelling.replace("[", "[[]"), spelling.replace("/**/", "/")}
    return re.compile("|".join(fnmatch.translate(_folded(each)) for each in patterns) or r"(?!)")


@lru_cache(maxsize=4096)
def _meanings(entry: str, home: str) -> tuple[str, ...]:
    if os.path.isabs(entry) and os.path.isdir(entry):
        return (os.path.normpath(entry),)
    text = entry.strip().strip("\"'")
    text = unquote(text.removeprefix("file://")) if text.startswith("file://") else text
    text = _HOME.sub("~", text.replace("\\ ", " ").replace("\\", "/"))
    text = _UNKNOWN_PART.sub("*", text)
    text = home + text[1:] if text[:2] in ("~", "~/") else os.path.expanduser(text)
    parts = [part.split(",") if index % 2 else [part] for index, part in enumerate(_ALTERNATIVES.split(text))]
    meanings = [entry] if os.path.isabs(entry) else []
    for chosen in islice(product(*parts), _MOST_ALTERNATIVES) if text else ():
        path = os.path.normpath(re.sub("/+", "/", _EVERYTHING_BELOW.sub("/", "".join(chosen))))
        meanings.append(re.sub(r"\A(?:\.\./|\*+/)+", "", path))
    return tuple(meanings)


def _split(path: str) -> tuple[str, str]:
    """Divides a path before the first name that holds a wildcard."""
    wildcard = _WILDCARD.search(path)
    if wildcard is None:
        return path, ""
    end = path.rfind("/", 0, wildcard.start())
    return path[:end] or "/", path[end + 1 :]


@lru_cache(maxsize=4096)
def _folded(path: str) -> str:
    """macOS and Windows take paths that differ in case or in their Unicode form for the same."""
    return unicodedata.normalize("NFC", path).casefold()
