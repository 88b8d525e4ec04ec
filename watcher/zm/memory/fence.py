"""The fence around recalled text. What is inside is data: it cannot close the fence, and is never captured again."""

import re
from typing import Any

from zm.base.text import printable
from zm.memory.look_alikes import imitating_brackets

OPEN = "<zero-memory>"
CLOSE = "</zero-memory>"
SESSION_MARK = "[zero-memory session briefing]"
UPDATE_MARK = "[zero-memory update]"
TASK_MARK = "[zero-memory task briefing]"

# Tag characters spell out text that a model reads and a person does not see. Only the flags of regions need them.
_TAGS = re.compile("(\U0001f3f4[\U000e0030-\U000e0039\U000e0061-\U000e007a]{3,7}\U000e007f)|[\U000e0000-\U000e007f]+")
_OUR_TEXT = re.compile(
    rf"(?:\[zero-memory [a-z ]{{1,20}}\]\s+PROJECT: proj\.|{OPEN}\s+Recalled from).*?(?:{CLOSE}|\Z)", re.DOTALL
)


def without_marks(text: str) -> str:
    """Gives whatever looks like one of our marks a round bracket in place of its opening one."""
    text = text if text.isascii() else _TAGS.sub(r"\1", text)
    if not (positions := imitating_brackets(text)):
        return text
    characters = list(text)
    for position in positions:
        characters[position] = "("
    return "".join(characters)


def json_without_marks(value: Any) -> Any:
    """Applies `without_marks` to every text in a JSON value that goes to a model."""
    if isinstance(value, str):
        return value if value.isascii() and "<" not in value and "[" not in value else without_marks(value)
    if isinstance(value, dict):
        return {key: json_without_marks(item) for key, item in value.items()}
    return [json_without_marks(item) for item in value] if isinstance(value, list | tuple) else value


def as_data(text: str) -> str:
    """Makes the text one list item that imitates neither our marks nor, with its lines indented, our headings."""
    lines = without_marks(printable(text)).strip().splitlines()
    return "\n  ".join(line.rstrip() for line in lines if line.strip())


def without_briefings(text: str) -> str:
    return _OUR_TEXT.sub("", text) if "zero-memory" in text else text
