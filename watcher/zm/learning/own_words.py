"""The sentences of a message that the person wrote, as against what they pasted or quoted."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from zm.base.text import one_line
from zm.capture.details import PASTE
from zm.search.terms import STOP_WORDS

# Past this, all but the opening paragraph is taken for something pasted. It also bounds the time spent on a message.
_LONGEST_TYPED_MESSAGE = 1500
_WRAPPED_FROM = 60

CUE = re.compile(r"\b(?:remember|from now on|going forward)\b", re.IGNORECASE)
TASK_OPENING = re.compile(
    r"(?i)(?:please|now|next|then|also|thanks|fix|add|run|update|write|make|check|remove|create|start|go|look)\b"
)

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)\s+")
_QUOTATION = re.compile(r'"[^"]*"|“[^”]*”|`[^`]*`|(?<!\w)\'.*?\'(?!\w)', re.DOTALL)
_BULLET = re.compile(r"(\s*)(?:[-*•]|\d{1,2}[.)])\s+")
_PASTED_LINE = re.compile(
    r"\s{4}|\t|\s*(?:[>$#|<{\[]|//|/\*|```|~~~|---|===|\d{1,4}[-:/]\d\d|Traceback |(?:From|Subject): "
    r"|(?:[\w.:-]+ )?(?:ERR(?:OR)?|WARN(?:ING)?|INFO|DEBUG|TRACE|FATAL|CRITICAL|NOTICE|FAIL(?:ED)?|PASS(?:ED)?)\b"
    r"|(?:npm|pnpm|yarn) (?:error|warn|notice|info)\b|(?i:\w*(?:error|exception)|warning|fatal|panic|hint|remote)[:\[]"
    r"|[\w./-]+\.\w+[:(]\d)"
)
_REPORTS = r"(?:wrote|writes|said|says|sent|posted|reads|forwarded|replied|shared|emailed|told me|got|received|found)"
_POINTS_AHEAD = r"(?:this|these|the following|below)"
_INTRODUCES_OTHERS_WORDS = re.compile(
    rf"\b{_REPORTS}(?: me| us)?(?: {_POINTS_AHEAD}\b(?: \S+){{0,4}}$|(?: \w+){{0,3}}:|\W*$)"
    r"|^(?:here(?:'s| is| are)|below is|this is (?:from|what)|(?:copied|pasted|quoting|quoted) )"
    rf"|\b(?:summari[sz]e|translate|proofread|rewrite|reword|rephrase|reply to) {_POINTS_AHEAD}\b",
    re.IGNORECASE,
)
_REPORTS_OTHERS_WORDS = re.compile(
    r"(?i)(?<!\byou )(?<!\bI )\b(?:wrote|writes|said|says|sent|posted|forwarded|replied|emailed)(?: \w+){0,4}:"
    r"|\b(?:summari[sz]e|translate|proofread|reply to) th(?:is|e following)\b|^(?:From|Subject): "
)
_ANSWERS_IN_LINE = re.compile(r" (?:<-+|-+>|=>) ")


class Sentence(NamedTuple):
    text: str
    listed: tuple[str, ...] = ()  # What follows it, if it ends in a colon.


def own_sentences(message: str) -> Iterator[Sentence]:
    """Up to the first sign of pasted text, and none that begins inside a quotation."""
    lines = _unwrapped(_own_lines(PASTE.sub("", message).strip() if "````" in message else message))
    masked_lines = without_quotations("\n".join(lines)).split("\n")
    index = 0
    while index < len(lines):
        line, masked = lines[index], masked_lines[index]
        index += 1
        start = bullet.end() if (bullet := _BULLET.match(masked)) else 0
        for end in [*(match.start() for match in _SENTENCE_END.finditer(masked, start)), len(line)]:
            text, bare, start = one_line(line[start:end]), one_line(masked[start:end]), end
            listed: tuple[str, ...] = ()
            if text.endswith(":") and CUE.search(bare):
                listed, index = _list_at(lines, index)
            if bare.strip("‹ "):
                yield Sentence(text, listed)
            may_introduce = (end == len(line) or ":" in bare) and not CUE.search(bare.partition(":")[0])
            if may_introduce and (text.endswith(":") or _INTRODUCES_OTHERS_WORDS.search(bare)):
                return


def was_pasted(message: str, position: int) -> bool:
    """Returns whether this place in a message is in a block of code or in a quoted line."""
    line = message[message.rfind("\n", 0, position) + 1 : position + 40].partition("\n")[0]
    is_fenced = message.count("```", 0, position) % 2 == 1 and "```" in message[position:]
    is_fenced = is_fenced or any(each.start() <= position < each.end() for each in PASTE.finditer(message))
    # People type on at the end of a line that they have pasted.
    return is_fenced or bool(line.lstrip().startswith(">") and not _ANSWERS_IN_LINE.search(line))


def may_be_anothers(message: str, position: int) -> bool:
    """Returns whether this place looks like a program's output, or follows words such as "Ann wrote:"."""
    *above, line = message[:position].split("\n")[-200:]
    opening = line + message[position : position + 40].partition("\n")[0]
    is_output = _PASTED_LINE.match(opening) and not (_BULLET.match(opening) or _ANSWERS_IN_LINE.search(line))
    return bool(is_output or any(_REPORTS_OTHERS_WORDS.search(each[:500]) for each in (*above, line)))


def without_quotations(text: str) -> str:
    """Blanked to the same length and the same lines."""
    return _QUOTATION.sub(lambda quotation: re.sub(r".", "‹", quotation[0]), text)


def _own_lines(message: str) -> list[str]:
    if len(message) > _LONGEST_TYPED_MESSAGE:
        opening, is_whole, _ = message[:_LONGEST_TYPED_MESSAGE].replace("\r", "").partition("\n\n")
        message = opening if is_whole else opening[: max(opening.rfind("\n"), opening.rfind(". ") + 1)]
    lines: list[str] = []
    for line in message.replace("’", "'").splitlines():
        is_in_list = lines and _BULLET.match(lines[-1]) and line.startswith(" ")
        if line.strip() and _PASTED_LINE.match(line.lstrip() if is_in_list or _BULLET.match(line) else line):
            break
        lines.append(line.rstrip())
    return lines


def _unwrapped(lines: list[str]) -> list[str]:
    joined = lines[:1]
    for before, line in pairwise(lines):
        if _continues(line, before, joined[-1]):
            joined[-1] += f" {line.lstrip()}"
        else:
            joined.append(line)
    return joined


def _continues(line: str, before: str, so_far: str) -> bool:
    """Whether a line break is only a hard wrap."""
    if not line or not before or before[-1] in ".!?:" or _BULLET.match(line):
        return False
    opening, last = line.split()[0], before.split()[-1]
    if line.startswith(" ") or last.endswith(",") or (last in STOP_WORDS and last not in ("it", "this", "on", "here")):
        return True
    if CUE.match(line) or TASK_OPENING.match(opening):
        return False
    if opening[0].isupper():
        return last == "on" or (len(before) >= _WRAPPED_FROM and opening.lower() not in STOP_WORDS)
    # Someone who opens a sentence with a capital would open the next with one too.
    return so_far[0].isupper() or len(before) >= _WRAPPED_FROM or opening in STOP_WORDS


def _list_at(lines: list[str], index: int) -> tuple[tuple[str, ...], int]:
    """The items that start at a line, each with those nested in it, and the line after them."""
    items: list[str] = []
    indent: int | None = None
    while index < len(lines):
        line, bullet = lines[index], _BULLET.match(lines[index])
        if bullet and indent is not None and len(bullet[1]) > indent:
            items[-1] += f"{'' if items[-1].endswith(':') else ';'} {line[bullet.end() :]}"
        elif bullet:
            indent = len(bullet[1])
            items.append(line[bullet.end() :])
        elif line and items:
            break
        elif line:
            items.append(_SENTENCE_END.split(line)[0])
        index += 1
    return tuple(map(one_line, items)), index
