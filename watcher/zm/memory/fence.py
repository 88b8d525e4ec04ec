"""The fence around recalled text. What is inside is data: it cannot close the fence, and is never captured again."""

import re

from zm.base.text import printable

OPEN = "<zero-memory>"
CLOSE = "</zero-memory>"
SESSION_MARK = "[zero-memory session briefing]"
UPDATE_MARK = "[zero-memory update]"
TASK_MARK = "[zero-memory task briefing]"

_IMITATION = re.compile(r"[<\[](?=[\s/]{0,20}(?:zero-memory|system-reminder))", re.IGNORECASE)
_OUR_TEXT = re.compile(
    rf"(?:\[zero-memory [a-z ]{{1,20}}\]\s+PROJECT: proj\.|{OPEN}\s+Recalled from).*?(?:{CLOSE}|\Z)", re.DOTALL
)


def as_data(text: str) -> str:
    """Fit for one list item: it imitates neither our marks nor, with every further line indented, our headings."""
    lines = _IMITATION.sub("‹", printable(text)).strip().splitlines()
    return "\n  ".join(line.rstrip() for line in lines if line.strip())


def without_briefings(text: str) -> str:
    return _OUR_TEXT.sub("", text) if "zero-memory" in text else text
