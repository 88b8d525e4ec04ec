"""Recognises, in what a person typed, an explicit request to remember something, and a correction."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from zm.base.text import one_line
from zm.memory.terms import STOP_WORDS, words

_LONGEST_STATEMENT = 500
_LONGEST_CORRECTION = 600
# Past this, all but the opening paragraph is taken for something pasted.
_LONGEST_TYPED_MESSAGE = 1500

_FILLER = r"(?:(?:and|also|but|ok|okay|oh|so|btw|hey|please|just|good|great|thanks|no|yes)\b[,!:]?\s+){0,3}"
_REMEMBER = re.compile(
    rf"{_FILLER}(?:always )?remember(?: this| for (?:next time|later|the future))?"
    r"(?:\s+that\b,?|\s*:|\s+to(?=\s+(?:always|never)\b))\s*(?P<said>.+)",
    re.IGNORECASE,
)
_LASTING = r"(?:from now on|going forward)"
_FROM_NOW_ON = re.compile(rf"{_FILLER}(?:{_LASTING}\b[,:]?\s*(?P<said>.+)|(?P<earlier>.+?),? {_LASTING}[.!]*)", re.I)
_IS_RULE = re.compile(r"\b(?:always|never|must|don't|do not)\b", re.IGNORECASE)
_IS_PREFERENCE = re.compile(r"\bI (?:prefer|like|want|hate|dislike)\b", re.IGNORECASE)
# "From now on do it like that" means nothing outside its conversation.
_LEANS_ON_CONTEXT = re.compile(
    r"(?i)^(?:it|this|that|they|those|these)\b|\b(?:(?:like|do) (?:this|that)|th(?:is|at) way)\W*$"
)

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)\s+")
_QUOTATION = re.compile(r'"[^"]*"|“[^”]*”|`[^`]*`|(?<!\w)\'.*?\'(?!\w)', re.DOTALL)
_PASTED_LINE = re.compile(r"\s{4}|\t|\s*(?:[>$#|<{\[]|//|/\*|```|~~~|\d{1,4}[-:/]\d\d|[A-Z]{4,}\b[:\]]?\s|Traceback )")

_CORRECTION = re.compile(
    r"^(?:no+|nope|wrong|stop)\b[,.!:—-]\s|^(?:actually,? )?(?:please )?(?:don't|do not|never|stop \w+ing)\b"
    r"|^(?:that's|that is|this is) (?:wrong|incorrect|not (?:right|how|what))|\bI (?:already |just )?told you\b"
    r"|\b(?:we|you should) (?:always|never)\b|\bwe (?:don't|do not) use\b|^actually,? (?:we|use)\b",
    re.IGNORECASE,
)


class Statement(NamedTuple):
    content: str
    kind: str


def statements_in(message: str) -> list[Statement]:
    lowered = message.lower()
    if not any(cue in lowered for cue in ("remember", "from now on", "going forward")):
        return []
    found = []
    for sentence in _own_sentences(message):
        lasting = _FROM_NOW_ON.fullmatch(sentence)
        match = _REMEMBER.fullmatch(sentence) or lasting
        if match is None or sentence.endswith("?"):
            continue
        said = (match["said"] or match["earlier"]).strip()
        if _stands_alone(said):
            kind = "convention" if lasting or _IS_RULE.search(said) else "fact"
            found.append(Statement(_as_sentence(said), "preference" if _IS_PREFERENCE.search(said) else kind))
    return found


def is_correction(message: str) -> bool:
    """A guess, good enough for a candidate that a person reviews."""
    if len(message) > _LONGEST_CORRECTION or statements_in(message):
        return False
    sentences = list(_own_sentences(message))
    says_something = sum(word not in STOP_WORDS for word in words(" ".join(sentences))) >= 3
    return says_something and any(_CORRECTION.search(each) and not each.endswith("?") for each in sentences)


def _own_sentences(message: str) -> Iterator[str]:
    """Up to the first sign of pasted text, and none that begins inside a quotation."""
    if len(message) > _LONGEST_TYPED_MESSAGE:
        message = (
            message[:_LONGEST_TYPED_MESSAGE].partition("\n\n")[0].rpartition("\n")[0] or message.partition("\n")[0]
        )
    own = []
    for line in message[:_LONGEST_TYPED_MESSAGE].replace("’", "'").splitlines():
        if _PASTED_LINE.match(line):
            break
        own.append(re.sub(r"^\s*(?:[-*]|\d[.)])\s+", "", line))
        # A colon at the end of a line introduces a paste, unless what it introduces is the thing to remember.
        if line.rstrip().endswith(":") and not re.search(rf"(?i)(?:remember(?: this| that)?|{_LASTING})\W*$", line):
            break
    text = re.sub(r":\s*\n\s*", ": ", "\n".join(own))
    # Blanked to the same length, so that no sentence ends inside a quotation.
    masked = _QUOTATION.sub(lambda quotation: "‹" * len(quotation[0]), text)
    start = 0
    for end in [*(match.start() for match in re.finditer(f"{_SENTENCE_END.pattern}|\n", masked)), len(text)]:
        if sentence := one_line(text[start:end]):
            yield sentence
        start = end


def _stands_alone(said: str) -> bool:
    telling = [word for word in words(said) if word not in STOP_WORDS]
    return len(telling) >= 2 and len(said) <= _LONGEST_STATEMENT and not _LEANS_ON_CONTEXT.search(said)


def _as_sentence(said: str) -> str:
    said = re.sub(r"(?i)^please,?\s+", "", said)
    # Only a common word gets a capital: `pnpm` must stay as it was typed.
    opening = said.split()[0].rstrip(",")
    return (
        said[0].upper() + said[1:] if opening in STOP_WORDS or opening in ("use", "always", "never", "don't") else said
    )
