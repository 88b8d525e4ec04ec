"""What a Markdown file's place and front matter say: its kind, and the paths that it applies to."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from zm.base.errors import InvalidInput
from zm.base.files import is_within
from zm.memory.drafts import MAX_PATHS
from zm.memory.front_matter import LINE_END, fields_in

GUIDANCE_FILES = ("CLAUDE", "AGENTS", "GEMINI")

_CLAUDE_KINDS = {"user": "preference", "feedback": "convention", "project": "fact", "reference": "reference"}
_PATH_FIELDS = ("globs", "paths", "applyto")  # Cursor's, Claude Code's and Copilot's.
_FIELD = re.compile(r"[ \t]*([A-Za-z_][\w-]*):(?:\s+(.*))?")
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,\n])+")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_CLIENT_FOLDERS = re.compile(r"(?:^|/)\.(?:claude|cursor|github|windsurf|gemini|clinerules)(?:/.*)?$")


class FrontMatter(NamedTuple):
    kind: str | None  # Only a file of Claude Code's memory has one, and is then one memory.
    description: str
    globs: list[str]
    ignored: list[str]  # The names of the other fields.


def read_front_matter(text: str) -> FrontMatter:
    fields = _fields(text)
    kind = _CLAUDE_KINDS.get(str(fields.get("type")))
    given = [each for name in _PATH_FIELDS for each in _as_list(fields.get(name))]
    globs = [glob for each in given for found in _GLOB.findall(each) for glob in _expanded(found.strip(" \"'[]"))]
    if str(fields.get("alwaysapply")).lower() == "true" or {"*", "**", "**/*"} & set(globs):
        globs = []
    used = (*_PATH_FIELDS, "alwaysapply", *(("type", "name", "description") if kind else ()))
    ignored = [name for name, value in fields.items() if name not in used and value]
    return FrontMatter(kind, str(fields.get("description") or ""), list(filter(None, globs)), ignored)


def paths_of(file: Path, globs: list[str], checkout: str) -> list[str]:
    """A guidance file applies to the folder that it lies in, and a client's rule to the one above the client's."""
    parent = os.path.realpath(file.parent)
    inside = os.path.relpath(parent, checkout) if file.is_absolute() and is_within(parent, checkout) else "."
    is_scoped = file.name.startswith(GUIDANCE_FILES) or _CLIENT_FOLDERS.search(inside)
    folder = (_CLIENT_FOLDERS.sub("", inside) or ".") if is_scoped else "."
    paths = [each if is_within(each, folder) else os.path.join(folder, each.lstrip("/")) for each in globs] or [folder]
    return [path for path in dict.fromkeys(map(os.path.normpath, paths)) if path != "."][:MAX_PATHS]


def _fields(text: str) -> dict[str, Any]:
    """Cursor and models write what is not YAML, such as `globs: *.ts`. Each line is then read by itself."""
    with suppress(InvalidInput):
        fields = fields_in(text)
        nested = fields.pop("metadata") if isinstance(fields.get("metadata"), dict) else {}
        return {**nested, **fields}
    fields, name = {}, ""
    for line in LINE_END.split(text[:8000]):
        if found := _FIELD.fullmatch(line.rstrip()):
            name = found[1].lower()
            fields[name] = found[2] or []
            with suppress(InvalidInput):
                fields[name] = fields_in(line.strip())[name] or []
        elif line.lstrip().startswith("- ") and isinstance(fields.get(name), list):
            fields[name].append(line.lstrip()[2:])
    return fields


def _as_list(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def _expanded(glob: str) -> list[str]:
    globs = [glob]
    while len(globs) <= MAX_PATHS and (braced := next((each for each in globs if _BRACES.search(each)), None)):
        before, choices, after = _BRACES.split(braced, maxsplit=1)
        place = globs.index(braced)
        globs[place : place + 1] = [before + choice.strip() + after for choice in choices.split(",")]
    return globs
