"""Realistic memories that no labelled prompt needs, to grow a store with."""

import ast
import random
import re
import sysconfig
from pathlib import Path
from pydoc_data.topics import topics

_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def _sentences(texts, shortest=60):
    """Distinct, about as long as a memory, and in a fixed random order."""
    found = {
        " ".join(sentence.split()).strip("-*# ")
        for text in texts
        for sentence in re.split(r"(?<=[.!?])\s+|\n\s*\n|\n\s*(?:[-*]|\d+\.) ", text)
    }
    prose = sorted(each for each in found if shortest <= len(each) <= 220 and _is_prose(each))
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


def installed_prose():
    """Docstrings and comments of the standard library and of every installed package, a folder after another."""
    seen = {}
    for library in dict.fromkeys(sysconfig.get_path(name) for name in ("stdlib", "purelib")):
        for path in sorted(Path(library).rglob("*.py")):
            if "site-packages" not in path.relative_to(library).parts:
                source = path.read_text(errors="replace")
                comments = [re.sub(r"\s*#", "", block) for block in re.findall(r"(?m)(?:^ *#.*\n)+", source)]
                seen |= dict.fromkeys(_sentences([*source.split('"""')[1::2], *comments], shortest=30))
    return list(seen)


def _is_prose(text):
    return sum(character.isalpha() or character == " " for character in text) > 0.85 * len(text)
