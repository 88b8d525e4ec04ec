"""Git's own report of a commit, as it stands in a command's output."""

import re

_REPORT = re.compile(r"\n\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] ([^\n]+)")
_MOST = 5


def commit_lines(output: str) -> list[str]:
    return [found[0].strip() for found in _REPORT.finditer("\n" + output)][:_MOST] if "] " in output else []


def commits_in(output: str) -> list[tuple[str, str]]:
    """Returns the short hash and the message's first line of each."""
    return _REPORT.findall("\n" + output)
