"""Small facts about text that several layers share."""

import re

# Scripts whose words are not set apart by spaces (or, in Korean, carry their particles): Thai, Lao, Myanmar, Khmer,
# kana, Han and Hangul.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069](?:(?<=\x1b)\\[[0-9;?]*[A-Za-z])?")


def storable(text: str) -> str:
    """Replaces NUL and lone surrogates, which databases and UTF-8 refuse."""
    return text if text.isascii() and "\0" not in text else _UNSTORABLE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Removes the control characters that would drive a terminal or reorder what it shows."""
    return _CONTROLS.sub("", text)


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def trimmed_lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines()]


def one_line(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
