"""The repository's notes for agents, such as AGENTS.md: which file that is, and what it holds. Only ever read."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from zm.base.errors import Forbidden, InvalidInput
from zm.base.files import is_within, read_text_file, upwards
from zm.base.text import clip
from zm.projects.places import Place

NAMES = ("AGENTS.md", "CLAUDE.md", "AGENTS.MD", "CLAUDE.MD", "GEMINI.md")
_USUAL = 2  # The other names are a last resort: some clients would pass over such a file for a new AGENTS.md.
_LARGEST_BYTES = 200_000
_OUR_BLOCK = re.compile(r"<!-- (zero-memory[\w-]{0,20}):begin.*?(?:<!-- \1:end -->|\Z)", re.DOTALL)


class Entry(NamedTuple):
    """A list item with all that is nested in it, or a paragraph, table row or code block. Lines count from 1."""

    first_line: int
    last_line: int
    text: str
    section: str


def nearest_notes_file(place: Place, pinned_name: str | None) -> Path:
    """Where there is none, returns the one to create at the top of the project."""
    if pinned_name and (re.search(r"[/\\\0-\x1f]", pinned_name) or pinned_name in (".", "..")):
        raise InvalidInput(f"MEMORY_FILE must be a bare file name, such as GEMINI.md, not {clip(pinned_name, 80)!r}.")
    groups = [(pinned_name,)] if pinned_name else [NAMES[:_USUAL], NAMES[_USUAL:]]
    folders = [folder for folder in upwards(place.folder) if is_within(folder, place.root)]
    paths = (os.path.join(folder, name) for names in groups for folder in folders for name in names)
    file = next(filter(os.path.lexists, paths), os.path.join(place.root, groups[0][0]))
    target = os.path.realpath(file)
    if not is_within(target, place.root) or ".git" in Path(os.path.relpath(target, place.root)).parts:
        raise Forbidden(f"{file} is a link that leads out of the project's files. Ask the user, or use remember.")
    return Path(target)


def entries_in(file: Path) -> list[Entry]:
    """Leaves out the blocks that `zm install` and `zm init` manage."""
    from markdown_it import MarkdownIt

    if file.exists() and not (file.is_file() and file.stat().st_size <= _LARGEST_BYTES):
        raise InvalidInput(f"{file} is not a text file of at most {_LARGEST_BYTES:,} bytes. Use remember instead.")
    text = re.sub(r"\r\n?", "\n", read_text_file(file).text.removeprefix("\ufeff"))
    lines = _OUR_BLOCK.sub(lambda block: "\n" * block[0].count("\n"), text).split("\n")
    tokens = MarkdownIt().enable("table").parse("\n".join(lines))
    entries, section = [], ""
    for index, token in enumerate(tokens):
        is_block = token.level == 0 and token.type in ("paragraph_open", "fence", "code_block", "blockquote_open")
        if token.type == "heading_open" and token.level == 0:
            section = tokens[index + 1].content
        elif token.map and (is_block or token.type in ("list_item_open", "tr_open")):
            source = "\n".join(lines[slice(*token.map)]).rstrip()
            entries.append(Entry(token.map[0] + 1, token.map[0] + 1 + source.count("\n"), source, section))
    return entries
