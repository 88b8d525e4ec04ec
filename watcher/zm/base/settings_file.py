"""Reads and changes single settings by name."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from zm.base.errors import InvalidInput
from zm.base.files import locked, read_text_file, write_atomically
from zm.base.formats import jsonc
from zm.base.formats.json_patch import patch_json
from zm.base.key_names import plain_name
from zm.base.settings import Settings

FIELDS = {to_camel(name): name for name in Settings.model_fields}


def describe_settings(settings: Settings, only: str | None = None) -> dict[str, dict[str, Any]]:
    values, defaults = settings.model_dump(mode="json"), Settings.model_construct().model_dump(mode="json")
    return {
        key: {"value": values[name], "default": defaults[name], "description": Settings.model_fields[name].description}
        for key, name in FIELDS.items()
        if only is None or key == _key(only)
    }


def change_setting(file: Path, name: str, text: str | list[str] | None) -> None:
    """Without a text, it goes back to its default."""
    key = _key(name)
    with _editing(file) as content:
        _put(content, key, text)


def change_list(file: Path, name: str, change: Callable[[tuple[str, ...]], Sequence[str]]) -> None:
    """`change` is given the entries that the file holds at that moment, so that changes made at once all hold."""
    key = _key(name)
    with _editing(file) as content:
        entries = tuple(_validated(key, content.get(key, [])))
        if (changed := tuple(dict.fromkeys(change(entries)))) != entries:
            _put(content, key, list(changed) or None)


@contextmanager
def _editing(file: Path) -> Iterator[dict[str, Any]]:
    with locked(file.parent):
        saved = read_text_file(file)
        content = jsonc.parse_object(saved.text, file, unique_keys=True)
        before = dict(content)
        yield content
        if content != before:
            write_atomically(file, patch_json(saved.text, content).encode(saved.encoding))


def _put(content: dict[str, Any], key: str, text: str | list[str] | None) -> None:
    if text is None:
        content.pop(key, None)
    else:
        content[key] = _validated(key, "0" if text == "off" and key.endswith("Chars") else text)


def _validated(key: str, value: object) -> Any:
    given: dict[str, Any] = {FIELDS[key]: value}
    try:
        return Settings(**given).model_dump(mode="json")[FIELDS[key]]
    except ValidationError as error:
        raise InvalidInput(f"{key} cannot be {value!r}: {error.errors()[0]['msg']}.") from None


def _key(name: str) -> str:
    keys = {key.lower(): key for key in FIELDS}
    plain = plain_name(name)
    if plain not in keys:
        close = get_close_matches(plain, keys, 1)
        hint = f"Did you mean {keys[close[0]]}?" if close else "`zm config` lists them."
        raise InvalidInput(f"There is no setting {name!r}. {hint}")
    return keys[plain]
