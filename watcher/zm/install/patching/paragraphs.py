"""Adds a paragraph to a user's Markdown file, and takes it out, in the file's own line ends."""

import re

from zm.base.text import newline_of


def with_paragraph(text: str, paragraph: str) -> str:
    gap = "" if text in ("", "\ufeff") else "\n" if text.endswith("\n") else "\n\n"
    return text + (gap + paragraph).replace("\n", newline_of(text))


def without_paragraph(text: str, found: re.Match[str]) -> str:
    """Also removes the blank line that sets it off, unless that now parts two paragraphs of the user's."""
    before, after = text[: found.start()], text[found.end() :]
    return (before if after[:1].strip() else re.sub(r"(?<=\n)\r?\n\Z", "", before)) + after
