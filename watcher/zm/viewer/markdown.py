"""Renders a turn's Markdown. HTML in it stays text, and a picture becomes a link, so that nothing is fetched."""

from markdown_it import MarkdownIt
from markupsafe import Markup

from zm.base.text import printable


class _Markdown(MarkdownIt):
    def __init__(self, *without: str) -> None:
        super().__init__("commonmark", {"html": False, "breaks": True})
        # A link's definition would vanish from the text.
        self.enable("table").disable(["image", "reference", "entity", *without])

    def validateLink(self, url: str) -> bool:
        """Any other link, such as a file's path, would lead into the viewer."""
        return url.startswith(("https://", "http://"))


_OF_AGENT = _Markdown()
# People type `__init__.py` and `C:\*` without backticks, and mean them as they stand.
_OF_PERSON = _Markdown("emphasis", "escape", "lheading")


def rendered(text: str, role: str) -> Markup:
    parser = _OF_PERSON if role == "user" else _OF_AGENT
    tokens = parser.parse(printable(text))
    for token in tokens:
        token.attrs.pop("style", None)  # A column's alignment, which the page's policy forbids.
    return Markup(parser.renderer.render(tokens, parser.options, {}))
