"""Realistic memories that no labelled prompt needs, to grow a store with."""

import ast
import random
import re
import sysconfig
from pathlib import Path
from pydoc_data.topics import topics

_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def _sentences(texts):
    """Distinct, about as long as a memory, and in a fixed random order."""
    found = {
        " ".join(sentence.split()).strip("-*# ")
        for text in texts
        for sentence in re.split(r"(?<=[.!?])\s+|\n\s*\n|\n\s*(?:[-*]|\d+\.) ", text)
    }
    prose = sorted(each for each in found if 60 <= len(each) <= 220 and _is_prose(each))
    random.Random(1).shuffle(prose)
    return prose


def python_documentation():
    """The language reference and the standard library's docstrings."""
    texts, library = list(topics.values()), Path(sysconfig.get_path("stdlib"))
    for path in [*library.glob("*.py"), *library.glob("*/*.py")]:
        if path.parent.name not in ("test", "site-packages", "encodings"):
            nodes = ast.walk(ast.parse(path.read_bytes()))
            texts += [ast.get_docstring(node) or "" for node in nodes if isinstance(node, _DOCUMENTED)]
    return _sentences(texts)


def _is_prose(text):
    return sum(character.isalpha() or character == " " for character in text) > 0.85 * len(text)
