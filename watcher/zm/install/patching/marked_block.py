"""Our block in a Markdown file of the user's. It names its owners, and goes with the last of them."""

import re

from zm import NAME
from zm.base.errors import InvalidInput
from zm.base.text import newline_of
from zm.clients.config_entries import Block
from zm.clients.guidance import BLOCK, BLOCK_CLOSING, BLOCK_OPENING, is_only_block, owners_in, users_rules
from zm.install.patching.paragraphs import with_paragraph, without_paragraph

_MARK = re.compile(rf"<!-- {NAME}:(?:begin|end)")


def with_owner(text: str, block: Block) -> str:
    found = _blocks_in(text, block)
    lines = [_opening([*owners_in(text), block.owner]), *block.text.splitlines(), BLOCK_CLOSING, ""]
    if not found:
        return with_paragraph(text, "\n".join(lines))
    for surplus in reversed(found[1:]):  # A merge has kept two.
        text = without_paragraph(text, surplus)
    return text[: found[0].start()] + newline_of(found[0][0]).join(lines) + text[found[0].end() :]


def without_owner(text: str, block: Block) -> str:
    for found in reversed(_blocks_in(text, block)) if block.owner in owners_in(text) else ():
        if others := [owner for owner in owners_in(found[0]) if owner != block.owner]:
            text = text[: found.start()] + BLOCK_OPENING.sub(lambda _: _opening(others), found[0]) + text[found.end() :]
        else:
            text = without_paragraph(text, found)
    return text


def hidden_by(block: Block) -> str | None:
    """Returns a file that the user has added since, and that some clients pass over for one that is only ours."""
    hidden = users_rules(block.file.parent, block.hides) if is_only_block(block.file) else []
    return str(hidden[0].relative_to(block.file.parent)) if hidden else None


def _opening(owners: list[str]) -> str:
    return f"<!-- {NAME}:begin owners: {', '.join(sorted(set(owners)))} -->"


def _blocks_in(text: str, block: Block) -> list[re.Match[str]]:
    found = list(BLOCK.finditer(text))
    if len(_MARK.findall(text)) != 2 * len(found):
        raise InvalidInput(f"{block.file}: the begin and end marks of the {NAME} block do not pair up")
    return found
