"""Changes a TOML file's value and nothing else."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from zm.base.errors import InvalidInput
from zm.base.formats.toml import parse_toml
from zm.base.text import newline_of

_BOM = "\ufeff"
_HEADER = re.compile(r"\s*\[[^\[\],=]+\]\s*(#.*\s*)?")


def patch_toml(text: str, wanted: dict[str, Any], path: Path) -> str:
    """Tries the least intrusive edit first, and takes the first whose result reads back as wanted."""
    present = parse_toml(text, path)
    newline = newline_of(text)
    # Whole tables go at the end as plain text, which is what lets their removal restore the file's bytes.
    added, removed = (_tables(_extra(*pair), newline) for pair in ((wanted, present), (present, wanted)))
    attempts: tuple[Callable[[], str], ...] = (
        lambda: text,
        lambda: text + (newline if text else "") + added,
        lambda: _without_last(text, removed, newline),
        lambda: _without_tables(text, wanted),
        lambda: _edit_in_place(text, present, wanted),
    )
    for attempt in attempts:
        try:
            patched = attempt()
            if repr(_sorted(parse_toml(patched, path))) == repr(_sorted(wanted)):
                return patched
        except (InvalidInput, TOMLKitError, ValueError):
            continue
    raise InvalidInput(f"{path}: its layout cannot be edited safely")


def _without_last(text: str, tables: str, newline: str) -> str:
    rest = text.removesuffix(tables)
    return rest.removesuffix(newline) if rest.endswith(newline * 2) else rest


def _without_tables(text: str, wanted: dict[str, Any]) -> str:
    """Works by lines, since tomlkit would take the comments that follow a table along with it."""
    kept: list[str] = []
    is_leaving = False
    for line in re.findall(r".*\n|.+", text.removeprefix(_BOM)):
        if line.lstrip().startswith("[["):
            is_leaving = False
        elif _HEADER.fullmatch(line):
            is_leaving = bool(_extra(tomllib.loads(line), wanted))
            if is_leaving and kept and not kept[-1].strip():
                kept.pop()
        if not is_leaving or line.strip()[:1] in ("", "#"):
            kept.append(line)
    return (_BOM if text.startswith(_BOM) else "") + "".join(kept)


def _extra(more: dict[str, Any], less: dict[str, Any]) -> dict[str, Any]:
    extra = {key: value for key, value in more.items() if key not in less}
    for key, value in more.items():
        if isinstance(value, dict) and isinstance(less.get(key), dict) and (nested := _extra(value, less[key])):
            extra[key] = nested
    return extra


def _tables(value: dict[str, Any], newline: str) -> str:
    return tomlkit.dumps(value).replace("\n", newline)


def _edit_in_place(text: str, present: dict[str, Any], wanted: dict[str, Any]) -> str:
    document = tomlkit.parse(text.removeprefix(_BOM))
    _update(document, present, wanted)
    return (_BOM if text.startswith(_BOM) else "") + tomlkit.dumps(document)


def _update(table: Any, present: dict[str, Any], wanted: dict[str, Any]) -> None:
    for key in present.keys() - wanted.keys():
        del table[key]
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(present.get(key), dict):
            _update(table[key], present[key], value)
        elif repr(present.get(key)) != repr(value):
            table[key] = value


def _sorted(value: Any) -> Any:
    return sorted((key, _sorted(item)) for key, item in value.items()) if isinstance(value, dict) else value
