"""The one redactor. Everything that a person or an agent wrote passes through it before it is kept."""

import re
from collections.abc import Iterator

from zm.memory.secret_patterns import (
    IN_CONTEXT,
    KEYS,
    SECRETS,
    TELLING_WORDS,
    VALUE_AFTER_TELLING_WORD,
    Secret,
    looks_random,
)

REDACTED = "[REDACTED]"
# Raised whenever the rules change, so that what was stored under older rules is scrubbed once after an upgrade.
RULES_VERSION: int = 2

_TOKEN_CHARACTERS_AS_X = bytes(
    120 if byte < 128 and (chr(byte).isalnum() or chr(byte) in "_-.") else 32 for byte in range(256)
)
_PRIVATE_TAG = re.compile(r"<(?:(?<!`<)(/)?private(?:\s[^<>]{0,200})?>|(/)?private>(?!`))", re.IGNORECASE)
_MIXED = re.compile(r"[0-9](?:[A-Za-z]|(?<=[A-Za-z][0-9]))")
_SHORTEST_TOKEN = b"x" * 15
_STEMS = ("pass", "key", "secret", "token", "shp")


def _by_stem(secrets: tuple[Secret, ...]) -> list[tuple[str, list[str]]]:
    """One search for a stem spares a search for each clue that holds it."""
    groups: dict[str, list[str]] = {}
    for clue in (clue for secret in secrets for clue in secret.clues):
        groups.setdefault(next((stem for stem in _STEMS if stem in clue), clue), []).append(clue)
    return list(groups.items())


_ALL_CLUES, _CLUES_BESIDES_TOKENS = _by_stem(SECRETS), _by_stem(KEYS + IN_CONTEXT)


def redact(text: str) -> str:
    """Takes time in proportion to the text, whatever it holds."""
    text = _without_private_blocks(text) if "<" in text else text
    encoded = text.encode(errors="replace").lower()
    may_hold_token = _SHORTEST_TOKEN in encoded.translate(_TOKEN_CHARACTERS_AS_X)
    squeezed = encoded.translate(None, b" \t\"'`*\\]").replace(b"=", b":").decode()
    groups = _ALL_CLUES if may_hold_token else _CLUES_BESIDES_TOKENS
    if found := {clue for stem, clues in groups if stem in squeezed for clue in clues if clue in squeezed}:
        for secret in SECRETS:
            if not found.isdisjoint(secret.clues):
                text = _replace(secret, text)
    return _without_random_values(text) if _MIXED.search(text) else text


def _without_random_values(text: str) -> str:
    lowered, spans = _lowered(text), []
    for word in TELLING_WORDS:
        position = 0
        while (position := lowered.find(word, position)) >= 0:
            match = VALUE_AFTER_TELLING_WORD.match(text, position)
            if match and looks_random(match["value"]):
                spans.append(match.span("value"))
            position = match.end() if match and match.end() - position > 200 else position + 1
    return _cut_out(text, sorted(spans))


def _without_private_blocks(text: str) -> str:
    """They may nest. One that never closes runs to the end. The tag alone in backticks only names it."""
    kept, position, depth = [], 0, 0
    for tag in _PRIVATE_TAG.finditer(text):
        if not (tag[1] or tag[2]):
            kept += [] if depth else [text[position : tag.start()], REDACTED]
            depth += 1
        elif depth:
            depth, position = depth - 1, tag.end()
    return "".join(kept) + ("" if depth else text[position:])


def _replace(secret: Secret, text: str) -> str:
    pattern = re.compile(secret.pattern)  # On first use, which keeps it out of the daemon's start.
    group = "value" if "value" in pattern.groupindex else 0
    matches = _matches_at(secret.openings, pattern, text) if secret.openings else pattern.finditer(text)
    confirmed = (match for match in matches if secret.confirms is None or secret.confirms(match))
    return _cut_out(text, [match.span(group) for match in confirmed])


def _matches_at(openings: tuple[bytes, ...], pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    lowered, starts = _lowered(text), []
    for opening in openings:
        start = -1
        while (start := lowered.find(opening, start + 1)) >= 0:
            starts.append(start)
    end = 0
    for start in sorted(starts):
        if start >= end and (match := pattern.match(text, start)):
            end = match.end()
            yield match


def _lowered(text: str) -> bytes:
    """A byte for each character, so positions hold."""
    return text.encode("ascii", "replace").lower()


def _cut_out(text: str, spans: list[tuple[int, int]]) -> str:
    kept, position = [], 0
    for start, end in spans:
        if start >= position:
            kept += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join(kept) + text[position:]
