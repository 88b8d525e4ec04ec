"""Takes memories from Markdown: notes, CLAUDE.md, AGENTS.md and Claude Code's own memory files."""

import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from zm.base.text import one_line

Entry = tuple[int, dict[str, Any]]  # A line number, and the fields that a line of JSON would have.

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_FRONT_MATTER_FIELD = re.compile(r"^[ \t]*(\w+):[ \t]*[\"']?(.*?)[\"']?[ \t]*$", re.MULTILINE)
_CLAUDE_KINDS = {"user": "preference", "feedback": "convention", "project": "fact", "reference": "reference"}
_KINDS_BY_HEADING = {
    "decision": "decision",
    "convention|style|rule|guideline|standard": "convention",
    "preference": "preference",
    "gotcha|pitfall|caveat|trap|known issue|troubleshoot": "gotcha",
    "reference|link|command": "reference",
    "to-?do|task": "task",
    "open question": "open-question",
}
_LIST_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")
_CHECK_BOX = re.compile(r"\[([ xX])\]\s+")
# Lines that only point to another file: an import, or an entry in Claude Code's index.
_POINTER = re.compile(r"@\S+|\[[^\]]+\]\([^)]+\.md\)(?:\s*[-—–:].*)?|This file provides guidance to .*", re.DOTALL)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


def entries_of(text: str, default_kind: str) -> Iterator[Entry]:
    """A list item, paragraph or table each, with the heading above it. A Claude Code memory file is one whole."""
    if front_matter := _FRONT_MATTER.match(text):
        fields = dict(_FRONT_MATTER_FIELD.findall(front_matter[1]))
        body = text[front_matter.end() :]
        if kind := _CLAUDE_KINDS.get(fields.get("type", "")):
            yield 1, {"content": body.strip() or fields.get("description", ""), "kind": kind}
            return
        text = "\n" * front_matter[0].count("\n") + body
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    lines, heading, kind = text.split("\n"), "", default_kind
    blocks = SyntaxTreeNode(MarkdownIt().enable("table").parse(text)).children
    introduction = ""
    for index, block in enumerate(blocks):
        following = blocks[index + 1].type if index + 1 < len(blocks) else ""
        if block.type == "heading":
            title = block.children[0].content.strip(" :") if block.children else ""
            kind = next(
                (kind for words, kind in _KINDS_BY_HEADING.items() if re.search(rf"\b(?:{words})s?\b", title, re.I)), ""
            )
            # A title, or a heading that only names the kind, says nothing about what follows.
            is_bare_kind = kind and len(title.split()) == 1
            heading, kind, introduction = "" if block.tag == "h1" or is_bare_kind else title, kind or default_kind, ""
        elif (
            block.type == "paragraph"
            and _source(block, lines).rstrip("*").endswith(":")
            and following not in ("", "heading", "paragraph")
        ):
            introduction = one_line(_source(block, lines))
        elif block.type != "hr":
            for item in block.children if block.type.endswith("_list") else [block]:
                if entry := _entry(
                    item, lines, " ".join(filter(None, [heading and f"{heading}:", introduction])), kind
                ):
                    yield entry
            introduction = ""


def _entry(block: SyntaxTreeNode, lines: list[str], context: str, kind: str) -> Entry | None:
    content = _source(block, lines)
    if block.type == "list_item" and (marker := _LIST_MARKER.match(f"{content} ")):
        content = content[marker.end() :]
    if box := _CHECK_BOX.match(content):
        content, kind = content[box.end() :] if box[1] == " " else "", "task"
    if not any(map(str.isalnum, content)) or _POINTER.fullmatch(content):
        return None
    if block.type == "paragraph" or [child.type for child in block.children] == ["paragraph"]:
        content = one_line(content)
    separator = "\n" if block.type in ("fence", "code_block", "table") else " "
    return (block.map or [0])[0] + 1, {"content": f"{context}{separator}{content}".strip(), "kind": kind}


def _source(block: SyntaxTreeNode, lines: list[str]) -> str:
    start, end = block.map or (0, 0)
    return "\n".join(lines[start:end]).strip()
