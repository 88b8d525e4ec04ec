"""Takes memories from Markdown: notes, CLAUDE.md, AGENTS.md and clients' rules."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from zm.base.text import one_line
from zm.memory.imports.blocks import Block, blocks_in
from zm.memory.kinds import LOOP_KINDS

_KINDS_BY_HEADING = {
    # An open loop nags until it is closed, so its heading must say that and nothing else.
    r"^(?:(?:open|pending|remaining|outstanding|current) )?(?:to[- ]?do|task)s?(?: list)?$": "task",
    r"^open questions?$": "open-question",
    r"\bdecisions?\b": "decision",
    r"\b(?:convention|style|rule|guideline|standard)s?\b": "convention",
    r"\bpreferences?\b": "preference",
    r"\b(?:gotcha|pitfall|caveat|trap|known issue|troubleshoot(?:ing)?)s?\b": "gotcha",
    r"\b(?:reference|link|command)s?\b": "reference",
}
# Without a heading or introduction that has one of these, what follows would read as advice.
_WARNS = re.compile(
    r"(?i)\b(?:never|not?|don['’]?ts?|avoid\w*|forbidden|prohibited|banned|disallowed|deprecated|obsolete|outdated"
    r"|legacy|rejected|anti-?patterns?|pitfalls?|mistakes?|bad|wrong)\b|[❌🚫⛔]"
)
_POINTS_AHEAD = re.compile(r"(?i)\b(?:following|these|below)\b")
_IS_PROCEDURE = re.compile(r"(?i)\b(?:checklist|workflow|template|before)\b")
_BOLD_LINE = re.compile(r"(\*\*|__)([^*_\n]{1,80}(?<![.!]))\1:?")
_BELOW_EVERY_HEADING = 7
_IN_ORDER = re.compile(r"(?i)\b(?:checklist|steps|procedure|in (?:this )?order)\b")
_NUMBER = re.compile(r"(\d+)[.)]")
_STEP_HEADING = re.compile(r"(?i)step \d")
_LIST_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")
_CHECK_BOX = re.compile(r"\[([ xX])\]\s+")
# Lines that only point to another file: an import, or an entry in Claude Code's index.
_POINTER = re.compile(r"@\S+|\[[^\]]+\]\([^)]+\.md\)(?:\s*[-—–:].*)?|This file provides guidance to .*", re.DOTALL)
_MOST_BETWEEN_STEPS = 6
_TABLE_CHARACTERS = 4000


class Point(NamedTuple):
    line: int
    context: str  # The headings and introduction above it, ready to be put before the text.
    text: str
    kind: str


class _Section(NamedTuple):
    level: int
    title: str  # Empty where it says nothing about what follows.
    kind: str


def points_in(text: str, default_kind: str) -> Iterator[Point]:
    """Yields a point for each list item, paragraph, table and procedure."""
    blocks = _with_steps_joined(list(blocks_in(text)))
    has_one_title = sum(block.level == 1 for block in blocks) == 1
    sections, introduction = [_Section(0, "", default_kind)], ""
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if heading := _heading(block):
            level, title = heading
            sections = [each for each in sections if each.level < level]
            is_title = level == 1 and has_one_title
            sections.append(_section(level, title, sections[-1].kind, default_kind, is_title=is_title))
            introduction = ""
        elif following and _introduces(block, following):
            if introduction:  # Two in a row: the first stands over the second and its like.
                sections.append(_Section(_BELOW_EVERY_HEADING, introduction.rstrip(":"), sections[-1].kind))
            introduction = one_line(block.text)
            if _heading(following):
                title = " > ".join(filter(None, [sections[-1].title, introduction.rstrip(":")]))
                sections[-1] = sections[-1]._replace(title=title)
        else:
            titles = " > ".join(each.title for each in sections if each.title)
            context = " ".join(filter(None, [titles and f"{titles}:", introduction]))
            parts = _parts_of(block, context, sections[-1].kind)
            yield from filter(None, (_point(part, context, sections[-1].kind) for part in parts))
            if not (following and _is_same_series(introduction, block, following)):
                introduction = ""


def _with_steps_joined(blocks: list[Block]) -> list[Block]:
    """Code between two steps ends a list for the parser, and steps may be headings, yet it is one procedure."""
    joined: list[Block] = []
    open_at, next_number, step_level = None, 0, 0
    for block in blocks:
        number = int(found[1]) if block.type == "ordered_list" and (found := _NUMBER.match(block.text)) else 0
        if step_level and not 0 < block.level < step_level + (not _STEP_HEADING.match(block.text)):
            joined[-1].text += f"\n{block.text}"
            continue
        step_level = block.level if _STEP_HEADING.match(block.text) else 0
        between: list[Block] = joined[open_at + 1 :] if open_at is not None else []
        is_its_code = block.is_code and not between and bool(joined) and joined[-1].text.endswith(":")
        if open_at is not None and (is_its_code or (number == next_number and len(between) <= _MOST_BETWEEN_STEPS)):
            text = "\n".join(each.text for each in (*joined[open_at:], block))
            joined[open_at:] = [Block("procedure", joined[open_at].lines, text)]
        else:
            joined.append(Block("procedure", block.lines, block.text) if step_level else block)
            is_over = block.level or len(between) >= _MOST_BETWEEN_STEPS
            open_at = len(joined) - 1 if number else None if is_over else open_at
        next_number = number + len(block.items) if number else next_number
    return joined


def _parts_of(block: Block, context: str, kind: str) -> list[Block]:
    """Numbered decisions and tasks stand each for itself. Other numbered items may depend on their order."""
    if block.type == "table" and len(block.text) > _TABLE_CHARACTERS:
        return list(_table_parts(block))
    is_ordered = block.type == "ordered_list" and kind not in ("decision", *LOOP_KINDS)
    is_to_do = "[ ]" in block.text and not _IS_PROCEDURE.search(context)
    if len(block.items) > 1 and (is_ordered or _IN_ORDER.search(context)) and kind not in LOOP_KINDS and not is_to_do:
        return [Block("procedure", block.lines, block.text)]
    return block.items or [block]


def _table_parts(table: Block) -> Iterator[Block]:
    """Each part repeats the table's head."""
    names, rule, *rows = table.text.split("\n")
    at_once = max(len(rows) * _TABLE_CHARACTERS // len(table.text), 1)
    for part, run in groupby(enumerate(rows), key=lambda each: each[0] // at_once):
        yield Block("table", [table.lines[0] + part * at_once], "\n".join([names, rule, *(row for _, row in run)]))


def _heading(block: Block) -> tuple[int, str] | None:
    if block.level:
        return block.level, block.text.strip(" :")
    bold = block.type == "paragraph" and _BOLD_LINE.fullmatch(block.text)
    return (_BELOW_EVERY_HEADING, bold[2].strip(" :")) if bold else None


def _section(level: int, title: str, outer_kind: str, default_kind: str, *, is_title: bool) -> _Section:
    name = " ".join(re.findall(r"[\w-]+", title.lower()))
    kind = next((kind for pattern, kind in _KINDS_BY_HEADING.items() if re.search(pattern, name)), "")
    # The file's title, or a heading that only names the kind, says nothing about what follows.
    is_mute = (is_title or (kind and len(name.split()) == 1)) and not _WARNS.search(title)
    inherited = default_kind if outer_kind in LOOP_KINDS else outer_kind
    return _Section(level, "" if is_mute else title, kind or inherited)


def _introduces(block: Block, following: Block) -> bool:
    if block.type != "paragraph":
        return False
    if heading := _heading(following):
        return block.text.endswith(":") and heading[0] > 2
    is_label = len(block.text) < 80 and block.text[-1:].isalpha()
    leads_to_list = following.is_list and (is_label or _POINTS_AHEAD.search(block.text))
    return block.text.rstrip("*_").endswith(":") or bool(leads_to_list and _WARNS.search(block.text))


def _is_same_series(introduction: str, block: Block, following: Block) -> bool:
    if block.is_list:
        return following.is_list
    is_plain = block.type == following.type == "paragraph" and not following.text.rstrip("*_").endswith(":")
    return is_plain and bool(_WARNS.search(introduction) and _POINTS_AHEAD.search(introduction))


def _point(block: Block, context: str, kind: str) -> Point | None:
    text = block.text
    if block.type == "list_item" and (marker := _LIST_MARKER.match(f"{text} ")):
        text = text[marker.end() :]
    if box := _CHECK_BOX.match(text):
        text, kind = text[box.end() :] if box[1] == " " else "", kind if _IS_PROCEDURE.search(context) else "task"
    if not any(map(str.isalnum, text)) or _POINTER.fullmatch(text):
        return None
    if block.type == "paragraph" or block.parts == 1:
        text = one_line(text)
    separator = "\n" if block.is_code or block.type in ("table", "procedure") else " "
    return Point(block.lines[0] + 1, context and context + separator, text, kind)
