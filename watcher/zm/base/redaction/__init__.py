"""The one redactor. Everything that a person or an agent wrote passes through it before it is kept."""

import re
from collections.abc import Iterable, Iterator

from zm.base.redaction.scan import secret_spans
from zm.base.redaction.values import Span

REDACTED = "[REDACTED]"
# Raised whenever the rules change, so that what was stored under older rules is scrubbed once after an upgrade.
RULES_VERSION: int = 2

_MOST_PASSES = 6
_PRIVATE_TAG = re.compile(r"<(?:(?<!`<)(/)?private(?:\s[^<>]{0,200})?>|(/)?private>(?!`))", re.IGNORECASE)
# A type argument, a tag that closes itself, or a placeholder such as `<private key>`.
_LOOK_ALIKE = re.compile(
    r"(?<=[A-Za-z0-9_:])(?<![^:]:)<Private(?:>| ?[,|&*\[])|<[^>]*/>"
    r"|(?i:<private (?:key|ip|dns|repo|registry|subnet|network|host|url|token|field|method|member|type))"
)


def redact(text: str) -> str:
    """Replace private blocks and secrets. The time is linear, and redacting the result again changes nothing."""
    # Removing one secret can bring another within reach of its name, so the result is read again.
    for _ in range(_MOST_PASSES):
        public = _cut_out(text, _private_blocks(text)) if "<" in text else text
        redacted = _cut_out(public, secret_spans(public))
        if redacted == text:
            break
        text = redacted
    return text


def has_private_block(text: str) -> bool:
    return "<" in text and any(_private_blocks(text))


def _private_blocks(text: str) -> Iterator[Span]:
    """Blocks may nest, and one that never closes runs to the end. The tag alone in backticks only names it.

    A look-alike such as `List<Private>` opens a block only if a closing tag follows that nothing else accounts for.
    """
    openings: list[int] = []
    look_alikes: list[int] = []
    for tag in _PRIVATE_TAG.finditer(text):
        if not (tag[1] or tag[2]):
            (look_alikes if _LOOK_ALIKE.match(text, tag.start(), tag.end()) else openings).append(tag.start())
        elif openings or look_alikes:
            yield (openings or look_alikes).pop(), tag.end()
    if openings:
        yield openings[0], len(text)


def _cut_out(text: str, spans: Iterable[Span]) -> str:
    if not (ordered := sorted(spans)):
        return text
    kept, position = [], 0
    for start, end in ordered:
        if start >= position:
            kept += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join(kept) + text[position:]
