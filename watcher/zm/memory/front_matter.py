"""Reads the YAML at the top of a Markdown file, for memory files and for imports. The file is untrusted."""

import re
from typing import Any, NamedTuple

from zm.base.errors import InvalidInput

LINE_END = re.compile(r"\r\n?|\n")

_LONGEST = 8000
_MOST_VALUES = 300  # The parser's time goes by these, and by the square of their nesting.
_VALUE_START = re.compile(r"[\[{,\n]|[-?] (?=[-?] )")
_PREAMBLE = re.compile(r"\ufeff?\s*(?:<!--.*?-->\s*)*", re.DOTALL)
_FRONT_MATTER = re.compile(r"(---[ \t]*(?:\r\n?|\n))(.*?)(?<=[\r\n])(---[ \t]*)(?![^\r\n])", re.DOTALL)


class Parts(NamedTuple):
    """A file's text as it was saved, cut into pieces that add up to it."""

    encoding: str
    preamble: str  # A BOM, blank lines, and comments such as a licence header.
    opening: str  # The first `---` and its line end. It is empty in a file without front matter, as are the next two.
    front_matter: str
    closing: str
    body: str

    def joined(self) -> bytes:
        return "".join([self.preamble, self.opening, self.front_matter, self.closing, self.body]).encode(self.encoding)


def split_text(text: str, encoding: str = "utf-8") -> Parts:
    rest = _PREAMBLE.sub("", text, count=1)
    preamble = text[: len(text) - len(rest)]
    if found := _FRONT_MATTER.match(rest):
        return Parts(encoding, preamble, found[1], found[2], found[3], rest[found.end() :])
    return Parts(encoding, preamble, "", "", "", rest)


def fields_in(front_matter: str) -> dict[str, Any]:
    """Returns the fields by their names in lower case. Raises InvalidInput, which says what is wrong."""
    if not front_matter:
        return {}
    import yaml

    source = LINE_END.sub("\n", front_matter)
    if len(source) > _LONGEST:
        raise InvalidInput(f"its front matter is longer than {_LONGEST:,} characters")
    if len(_VALUE_START.findall(source)) > _MOST_VALUES:
        raise InvalidInput(f"its front matter has more than {_MOST_VALUES} values")
    try:
        # These loaders make only texts, lists and mappings.
        fields = yaml.load(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader)) or {}
    except (yaml.YAMLError, RecursionError, ValueError):
        fields = None
    if not isinstance(fields, dict):
        raise InvalidInput("its front matter is not YAML of the form `name: value`")
    return {name.lower(): value for name, value in fields.items()}
