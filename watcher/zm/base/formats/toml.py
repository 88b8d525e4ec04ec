"""Reads TOML as clients do."""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from zm.base.errors import InvalidInput


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    text = text.removeprefix("\ufeff")
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        import tomlkit
        from tomlkit.exceptions import TOMLKitError

        with suppress(TOMLKitError, RecursionError):  # Slower, but it knows TOML 1.1.
            return tomlkit.parse(text).unwrap()
        raise InvalidInput(f"{path}: not valid TOML ({error})") from None
