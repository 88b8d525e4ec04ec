"""Regular expressions must mean the same on every Python that we admit."""

import re

from support.machine import CHECKOUT

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+\d[\w,{}]*\})\+")


def test_no_group_is_repeated_possessively():
    """Python 3.11.2, which is Debian 12's, gets `(?:x)*+` wrong, which lets secrets through. Write `(?>(?:x)*)`."""
    files = [file for folder in ("watcher", "shims", "bundles") for file in (CHECKOUT / folder).rglob("*.py")]
    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    assert len(lines) > 1000 and list(filter(POSSESSIVE_GROUP.search, lines)) == []
