"""Recognises, in what a person typed, an explicit request to remember something, and a correction."""

import re
from typing import NamedTuple

from zm.learning.own_words import CUE, TASK_OPENING, Sentence, own_sentences, without_quotations
from zm.search.terms import STOP_WORDS, words

_LONGEST_STATEMENT = 500
_LONGEST_CORRECTION = 600

_FILLER = (
    r"[*_]{0,2}(?:(?:and|also|but|ok|okay|oh|so|btw|hey|please|just|good|great|thanks|no|yes|actually|lastly|finally"
    r"|important|note|nb|ps|fyi|by the way|one (?:more|last) thing|for (?:the future|next time|future reference))"
    r"\b[,!:*_]{0,3}\s+(?:[-—]\s+)?){0,4}"
)
_ASKING = (
    r"(?:I(?: want| need| would like|'d like) you to|(?:can|could|would) you please"
    r"|you (?:should|must|need to|have to)|make sure (?:to|you)) "
)
_LASTING = r"(?:from now on|going forward)"
_REMEMBER = re.compile(
    rf"{_FILLER}(?:{_ASKING}|(?:\w+ ){{0,2}}things? to )?(?:always )?remember"
    r"(?: this| these(?: \w+){0,2}| the following)?(?: for (?:next time|later|the future))?"
    r"(?:\s+(?P<that>that)\b[,:]?|[\s*_]*[:,][*_]{0,2}(?!\w)|\s*:|\s+[-—]"
    r"|\s+to(?=\s+(?:always|never)\b)|(?=\s+we (?:always|never|only|use)\b))"
    r"\s*(?P<said>.*)",
    re.IGNORECASE,
)
_OPENS_LASTING = re.compile(rf"(?i){_FILLER}{_LASTING}\b(?! (?:with|to) )[,:]?\s*(?:[-—]\s+)?(?P<said>.*)")
_ENDS_LASTING = re.compile(rf"(?i){_FILLER}(?P<said>.+?),? {_LASTING}(?:,? please)?[.!:]*")
_NEXT_CLAUSE = re.compile(r"[,;—] *| - |(?= (?:and|but) )")
_TELLS_OF_SOMEONE = re.compile(r"(?i)\b(?:I|he|she|they|users?|should|says?|said|wrote|told|reads?|asked)\b")

_IS_RULE = re.compile(r"\b(?:always|never|must|don't|do not)\b", re.IGNORECASE)
_IS_PREFERENCE = re.compile(r"\bI (?:prefer|like|want|hate|dislike)\b", re.IGNORECASE)
_IS_UNSETTLED = re.compile(
    r"(?i)^(?:what|how|why|which|when (?:we|I|you) \w+ed|should|shall|can|could)\b|^(?:I'm|I am|we're) (?:not |un)sure"
    r"|\b(?:not sure|I wonder|maybe|perhaps|we might|I don't (?:know|think)|for now|for this (?:task|session))\b"
)
# At its end, "going forward" is as often a figure of speech: what comes before must direct, and not ask or muse.
_DIRECTS = re.compile(
    r"(?i)(?:always|never|only|don't|do not|let's|no more|be|I(?: want| prefer|'d like)|(?:we|you)(?:'ll| will)"
    r"|we(?:'re| are)? (?:use|using|only|always|never|don't))\b|.*\b(?:must|should)\b"
)
_MUSES = re.compile(
    r"(?i)^(?:fix|explain|describe|investigate)\b"
    r"|\b(?:what|how|whether|which|why|where|think|thoughts|hope|hopefully|discuss|plan|luck|keeps? \w+ing)\b"
)
_HAS_SUBJECT = re.compile(r"(?i)(?:\S+ ){1,2}(?:is|are|was|will|would|could|may|might|seems|looks|keeps)\b")
# "Remember that time we ...": here `that` points at something, and no statement follows.
_REMINISCES = re.compile(
    r"(?i)(?:\w+(?<!s) (?:the|with|from|about|last|yesterday)|(?:\w+(?<!s) ){1,3}(?:when|where|we|I|you))\b"
    r"(?!.*\b(?:is|are|must|should|needs?|always|never)\b)"
)
# "From now on do it like that" means nothing outside its conversation.
_LEANS_ON_CONTEXT = re.compile(
    r"(?i)^(?:it|that|they|those|these)\b|\b(?:(?:like|do) (?:this|that)|th(?:is|at) way)\W*$"
    r"|^this\b(?! (?:project|(?:mono)?repo|repository|code ?base|app|application|service|package|library|team|machine))"
)
# These point at something that was on the screen. A statement that has one can only be a candidate.
_POINTS_AT_SOMETHING = re.compile(
    r"(?i)^(?:\w+[ ,]+){0,3}(?:it|them|him|her)\b(?! (?:is|'s) (?:fine|ok|okay|better|best|important|safe)\b)"
    r"(?<!when it)(?<!if it)|^(?:they|this|that|these|those)\b(?! (?:project|\w*repo\w*|code ?base|app\w*|service))"
    r"|\b(?:this|that|these|those)(?: ones?| way| approach| file| function| part| thing| stuff| kind| style| too)?"
    r"(?: (?:again|instead|here|there|anymore|first))?\s*(?:[.!,;]|$)"
    r"|\bth(?:is|at|ese|ose) (?:ones?|way|approach|files?|functions?|things?|format|pattern|style|flags?|folders?)\b"
    r"|\bthe (?:first|second|third|last|other|same|new|old|\w+er) (?:ones?|way|option|approach|thing|version)\b"
    r"(?! (?:as|of|that))"
    r"|\bthe (?:former|latter|above)\b|\boption (?:\d|[A-D])\b|\bdo the same\b(?! as)"
    r"|\b(?:as|like) (?:before|above|earlier|(?:I|we|you) (?:said|did|discussed|just))\b|\byou just\b"
)

_CORRECTION = re.compile(
    r"^(?:no+|nope|wrong|stop)\b[,.!:—-]\s|^(?:actually,? )?(?:please )?(?:don't|do not|never|stop \w+ing)\b"
    r"|^(?:that's|that is|this is) (?:wrong|incorrect|not (?:right|how|what))|\bI (?:already |just )?told you\b"
    r"|\b(?:we|you should) (?:always|never)\b|\bwe (?:don't|do not) use\b|^actually,? (?:we|use)\b",
    re.IGNORECASE,
)
_WAVES_OFF = re.compile(r"(?i)\bnever ?mind\b|\b(?:don't|do not) (?:worry|bother)\b|\?$")


class Statement(NamedTuple):
    content: str
    kind: str


def statements_in(message: str) -> list[Statement]:
    found = []
    for sentence in own_sentences(message) if CUE.search(message) else ():
        if sentence.text.endswith("?") or not (request := _request_in(sentence.text)):
            continue
        for said in filter(_says_something, _points(request.content, sentence)):
            kind = "convention" if _IS_RULE.search(said) else request.kind
            found.append(Statement(_as_sentence(said), "preference" if _IS_PREFERENCE.search(said) else kind))
    return found


def makes_sense_alone(statement: str) -> bool:
    return not _POINTS_AT_SOMETHING.search(without_quotations(statement))


def is_correction(message: str) -> bool:
    """A guess, good enough for a candidate that a person reviews."""
    if len(message) > _LONGEST_CORRECTION or statements_in(message):
        return False
    sentences = [sentence.text for sentence in own_sentences(message)]
    says_something = sum(word not in STOP_WORDS for word in words(" ".join(sentences))) >= 3
    return says_something and any(_CORRECTION.search(each) and not _WAVES_OFF.search(each) for each in sentences)


def _request_in(sentence: str) -> Statement | None:
    masked = without_quotations(sentence)
    for start in _clause_starts(masked):
        if match := _REMEMBER.fullmatch(masked, start):
            said = sentence[match.start("said") :]
            is_reminiscence = match["that"] and said.split(" ")[0].lower() not in STOP_WORDS and _REMINISCES.match(said)
            return None if is_reminiscence else Statement(said, "fact")
        if match := _OPENS_LASTING.fullmatch(masked, start):
            return Statement(sentence[match.start("said") :], "convention")
    if (match := _ENDS_LASTING.fullmatch(masked)) and _is_directive(match["said"]):
        return Statement(sentence[match.start("said") : match.end("said")], "convention")
    return None


def _clause_starts(sentence: str) -> list[int]:
    """Where a request could begin: "Fix it, and remember that ...", but not "I looked, and remember that ..."."""
    starts = [0]
    someone = _TELLS_OF_SOMEONE.search(sentence)
    for joint in _NEXT_CLAUSE.finditer(sentence):
        start = joint.end() + (not joint[0])
        is_to_the_agent = someone is None or someone.start() > start or "please" in sentence[start : start + 16]
        has_more = len(sentence) - start > len("going forward, please.")
        if is_to_the_agent and has_more and (joint[0] or TASK_OPENING.match(sentence)):
            starts.append(start)
    return starts


def _is_directive(said: str) -> bool:
    is_imperative = (words(said) or ["the"])[0] not in STOP_WORDS and not _HAS_SUBJECT.match(said)
    return bool(is_imperative or _DIRECTS.match(said)) and not _MUSES.search(said)


def _points(said: str, sentence: Sentence) -> list[str]:
    """A list's items keep the words that lead up to them, which may well be "never do these"."""
    if not sentence.text.endswith(":"):
        return [said.strip()]
    lead = re.sub(r"(?i)^please\b", "", said).strip(" :")
    return [f"{lead}: {item}" if lead else item for item in sentence.listed if not item.endswith("?")]


def _says_something(said: str) -> bool:
    telling = [word for word in words(said) if word not in STOP_WORDS]
    is_vague = _LEANS_ON_CONTEXT.search(said) or _IS_UNSETTLED.search(without_quotations(said))
    return len(telling) >= 2 and len(said) <= _LONGEST_STATEMENT and not is_vague


def _as_sentence(said: str) -> str:
    said = re.sub(r"(?i)^please,?\s+", "", said)
    # Only a common word gets a capital: `pnpm` must stay as it was typed.
    opening = said.split()[0].rstrip(",")
    return (
        said[0].upper() + said[1:] if opening in STOP_WORDS or opening in ("use", "always", "never", "don't") else said
    )
