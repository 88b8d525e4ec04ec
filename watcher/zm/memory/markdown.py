"""Takes memories from Markdown: notes, CLAUDE.md, AGENTS.md and Claude Code's own memory files."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from zm.base.errors import InvalidInput
from zm.base.text import one_line
from zm.memory.front_matter import fields_in, split_text
from zm.memory.kinds import LOOP_KINDS

_CLAUDE_FIELD = re.compile(r"^[ \t]*((?:type|description):.*)", re.MULTILINE)  # The type may stand under `metadata`.
_CLAUDE_KINDS = {"user": "preference", "feedback": "convention", "project": "fact", "reference": "reference"}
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
_ODD_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f]")
_TYPESET_BULLET = re.compile(r"^( *)[•◦▪] ", re.MULTILINE)
_LIST_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")
_CHECK_BOX = re.compile(r"\[([ xX])\]\s+")
# Lines that only point to another file: an import, or an entry in Claude Code's index.
_POINTER = re.compile(r"@\S+|\[[^\]]+\]\([^)]+\.md\)(?:\s*[-—–:].*)?|This file provides guidance to .*", re.DOTALL)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


class Point(NamedTuple):
    line: int
    context: str  # The headings and introduction above it, ready to be put before the text.
    text: str
    kind: str


class _Block(NamedTuple):
    type: str
    text: str
    node: SyntaxTreeNode


class _Section(NamedTuple):
    level: int
    title: str  # Empty where it says nothing about what follows.
    kind: str


def points_in(text: str, default_kind: str) -> Iterator[Point]:
    """Yields a point for each list item, paragraph and table. A Claude Code memory file is one whole."""
    parts = split_text(text)
    if parts.opening:
        fields = _claude_fields(parts.front_matter)
        if kind := _CLAUDE_KINDS.get(fields.get("type", "")):
            yield Point(1, "", parts.body.strip() or fields.get("description", ""), kind)
            return
        text = "\n" * (text.count("\n") - parts.body.count("\n")) + parts.body
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    text = _TYPESET_BULLET.sub(r"\1- ", _ODD_SPACE.sub(" ", text))
    yield from _points(text, default_kind)


def _claude_fields(front_matter: str) -> dict[str, str]:
    """Models write these files, and not always as valid YAML, so each line is read by itself."""
    fields = {}
    for line in _CLAUDE_FIELD.findall(front_matter):
        name, _, as_written = line.partition(":")
        try:
            value = fields_in(line).get(name)
        except InvalidInput:
            value = None
        fields[name] = value if isinstance(value, str) else as_written.strip()
    return fields


def _points(text: str, default_kind: str) -> Iterator[Point]:
    lines, nodes = text.split("\n"), SyntaxTreeNode(MarkdownIt().enable("table").parse(text)).children
    blocks = [_Block(node.type, _source(node, lines), node) for node in nodes if node.type != "hr"]
    has_one_title = sum(node.tag == "h1" for node in nodes) == 1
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
            items = block.node.children if _is_list(block) else [block.node]
            yield from filter(None, (_point(item, lines, context, sections[-1].kind) for item in items))
            if not (following and _is_same_series(introduction, block, following)):
                introduction = ""


def _heading(block: _Block) -> tuple[int, str] | None:
    if block.type == "heading":
        return int(block.node.tag[1]), block.node.children[0].content.strip(" :") if block.node.children else ""
    bold = block.type == "paragraph" and _BOLD_LINE.fullmatch(block.text)
    return (_BELOW_EVERY_HEADING, bold[2].strip(" :")) if bold else None


def _section(level: int, title: str, outer_kind: str, default_kind: str, *, is_title: bool) -> _Section:
    name = " ".join(re.findall(r"[\w-]+", title.lower()))
    kind = next((kind for pattern, kind in _KINDS_BY_HEADING.items() if re.search(pattern, name)), "")
    # The file's title, or a heading that only names the kind, says nothing about what follows.
    is_mute = (is_title or (kind and len(name.split()) == 1)) and not _WARNS.search(title)
    inherited = default_kind if outer_kind in LOOP_KINDS else outer_kind
    return _Section(level, "" if is_mute else title, kind or inherited)


def _introduces(block: _Block, following: _Block) -> bool:
    if block.type != "paragraph":
        return False
    if heading := _heading(following):
        return block.text.endswith(":") and heading[0] > 2
    is_label = len(block.text) < 80 and block.text[-1:].isalpha()
    leads_to_list = _is_list(following) and (is_label or _POINTS_AHEAD.search(block.text))
    return block.text.rstrip("*_").endswith(":") or bool(leads_to_list and _WARNS.search(block.text))


def _is_same_series(introduction: str, block: _Block, following: _Block) -> bool:
    if _is_list(block):
        return _is_list(following)
    is_plain = block.type == following.type == "paragraph" and not following.text.rstrip("*_").endswith(":")
    return is_plain and bool(_WARNS.search(introduction) and _POINTS_AHEAD.search(introduction))


def _is_list(block: _Block) -> bool:
    return block.type.endswith("_list")


def _point(node: SyntaxTreeNode, lines: list[str], context: str, kind: str) -> Point | None:
    text = _source(node, lines)
    if node.type == "list_item" and (marker := _LIST_MARKER.match(f"{text} ")):
        text = text[marker.end() :]
    if box := _CHECK_BOX.match(text):
        text, kind = text[box.end() :] if box[1] == " " else "", kind if _IS_PROCEDURE.search(context) else "task"
    if not any(map(str.isalnum, text)) or _POINTER.fullmatch(text):
        return None
    if node.type == "paragraph" or [child.type for child in node.children] == ["paragraph"]:
        text = one_line(text)
    separator = "\n" if node.type in ("fence", "code_block", "table") else " "
    return Point((node.map or [0])[0] + 1, context and context + separator, text, kind)


def _source(node: SyntaxTreeNode, lines: list[str]) -> str:
    start, end = node.map or (0, 0)
    return "\n".join(lines[start:end]).strip()
