"""Reads and changes single settings by name."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from zm.base import jsonc
from zm.base.errors import InvalidInput
from zm.base.files import read_text_file, write_atomically
from zm.base.json_patch import patch_json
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
    key, saved = _key(name), read_text_file(file)
    content = jsonc.parse_object(saved.text, file)
    if text is None:
        content.pop(key, None)
    else:
        given: dict[str, Any] = {FIELDS[key]: "0" if text == "off" and key.endswith("Chars") else text}
        try:
            content[key] = Settings(**given).model_dump(mode="json")[FIELDS[key]]
        except ValidationError as error:
            raise InvalidInput(f"{key} cannot be {text!r}: {error.errors()[0]['msg']}.") from None
    write_atomically(file, patch_json(saved.text, content).encode(saved.encoding))


def _key(name: str) -> str:
    keys = {key.lower(): key for key in FIELDS}
    plain = name.lower().removeprefix("zm_").replace("_", "").replace("-", "")
    if plain not in keys:
        close = get_close_matches(plain, keys, 1)
        hint = f"Did you mean {keys[close[0]]}?" if close else "`zm config` lists them."
        raise InvalidInput(f"There is no setting {name!r}. {hint}")
    return keys[plain]
