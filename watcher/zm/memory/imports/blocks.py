"""The top-level blocks of a Markdown text, as CommonMark finds them, with their text as it was written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token

from zm import NAME

_OWN_BEGIN, _OWN_END = f"<!-- {NAME}:begin", f"<!-- {NAME}:end"
# Code comes first, since a comment mark inside it is only text.
_CODE_OR_COMMENT = re.compile(r"(?<!`)(`+)(?!`).{1,20000}?(?<!`)\1(?!`)|(?P<comment><!--.{0,20000}?-->)", re.DOTALL)
_ODD_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f]")
_TYPESET_BULLET = re.compile(r"^( *)[•◦▪] ", re.MULTILINE)


@dataclass(slots=True)
class Block:
    type: str  # Such as heading, paragraph, bullet_list, ordered_list, list_item, fence or table.
    lines: list[int]  # The first, from 0, and the one after the last.
    text: str = ""
    level: int = 0  # Of a heading, whose text is then its title.
    items: list["Block"] = field(default_factory=list)
    parts: int = 0  # How many blocks an item holds.

    @property
    def is_list(self) -> bool:
        return self.type.endswith("_list")

    @property
    def is_code(self) -> bool:
        return self.type in ("fence", "code_block")


class _Collector(list[Token]):
    """Stands in for the parser's list of tokens, and keeps none. Those of a table take 200 times its size."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._last: Token | None = None

    def append(self, token: Token) -> None:
        self.flush()
        self._last = token  # The parser fills a token in after it has appended it.

    def flush(self) -> None:
        token, self._last = self._last, None
        if token is None or token.nesting < 0:
            return
        kind = token.type.removesuffix("_open")
        if token.level == 0:
            self.blocks.append(Block(kind, token.map or [0, 0], level=int(token.tag[1]) if kind == "heading" else 0))
        elif self.blocks[-1].level:
            self.blocks[-1].text = token.content
        elif self.blocks[-1].is_list and token.level == 1:
            self.blocks[-1].items.append(Block(kind, token.map or [0, 0]))
        elif self.blocks[-1].is_list and token.level == 2:
            self.blocks[-1].items[-1].parts += 1 if kind == "paragraph" else 2


def blocks_in(text: str) -> Iterator[Block]:
    """Leaves out comments, rules across the page, and the block that `zm install` has put there."""
    text = _TYPESET_BULLET.sub(r"\1- ", _ODD_SPACE.sub(" ", text))
    parser, collector, is_ours = MarkdownIt().enable("table"), _Collector(), False
    parser.block.parse(text, parser, {}, collector)
    collector.flush()
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    has_end = _OWN_END in text
    for block in collector.blocks:
        for each in () if block.level else (block, *block.items):
            each.text = text[starts[each.lines[0]] : starts[each.lines[1]]].strip()
        if block.type == "html_block" and block.text.startswith((_OWN_BEGIN, _OWN_END)):
            is_ours = has_end and block.text.startswith(_OWN_BEGIN)
        for each in () if block.is_code else (block, *block.items):
            each.text = _without_comments(each.text)
        if block.text and block.type != "hr" and not is_ours:
            yield block


def _without_comments(text: str) -> str:
    if "-->" not in text:
        return text
    return _CODE_OR_COMMENT.sub(lambda found: "" if found["comment"] else found[0], text).strip()
