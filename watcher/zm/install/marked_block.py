"""Our block in a Markdown file of the user's. It names its owners, and goes with the last of them."""

import re

from zm import NAME
from zm.base.errors import InvalidInput
from zm.clients.config_entries import Block
from zm.clients.guidance import BLOCK, BLOCK_CLOSING, BLOCK_OPENING, is_only_block, owners_in, users_rules

_MARK = re.compile(rf"<!-- {NAME}:(?:begin|end)")


def with_owner(text: str, block: Block) -> str:
    found = _blocks_in(text, block)
    newline = "\r\n" if "\r\n" in (found[0][0] if found else text) else "\n"
    lines = [_opening([*owners_in(text), block.owner]), *block.text.splitlines(), BLOCK_CLOSING, ""]
    if not found:
        gap = "" if text in ("", "\ufeff") else newline if text.endswith("\n") else newline * 2
        return text + gap + newline.join(lines)
    for surplus in reversed(found[1:]):  # A merge has kept two.
        text = _cut(text, surplus)
    return text[: found[0].start()] + newline.join(lines) + text[found[0].end() :]


def without_owner(text: str, block: Block) -> str:
    for found in reversed(_blocks_in(text, block)) if block.owner in owners_in(text) else ():
        if others := [owner for owner in owners_in(found[0]) if owner != block.owner]:
            text = text[: found.start()] + BLOCK_OPENING.sub(lambda _: _opening(others), found[0]) + text[found.end() :]
        else:
            text = _cut(text, found)
    return text


def hidden_by(block: Block) -> str | None:
    """A file of the user's that has come since, and that some clients pass over for one that is only ours."""
    hidden = users_rules(block.file.parent, block.hides) if is_only_block(block.file) else []
    return str(hidden[0].relative_to(block.file.parent)) if hidden else None


def _opening(owners: list[str]) -> str:
    return f"<!-- {NAME}:begin owners: {', '.join(sorted(set(owners)))} -->"


def _blocks_in(text: str, block: Block) -> list[re.Match[str]]:
    found = list(BLOCK.finditer(text))
    if len(_MARK.findall(text)) != 2 * len(found):
        raise InvalidInput(f"{block.file}: the begin and end marks of the {NAME} block do not pair up")
    return found


def _cut(text: str, found: re.Match[str]) -> str:
    """With the blank line that sets it off, unless that now parts two paragraphs of the user's."""
    before, after = text[: found.start()], text[found.end() :]
    return (before if after[:1].strip() else re.sub(r"(?<=\n)\r?\n\Z", "", before)) + after
