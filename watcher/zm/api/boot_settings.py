"""The settings that `zm boot` heeds. Checking settings is most of its time, so that is done only if one is set."""

import os
from pathlib import Path
from typing import NamedTuple


class BootSettings(NamedTuple):
    """The defaults repeat those of `Settings`."""

    boot: str = "on"
    model_dir: str | None = None
    ack_words: tuple[str, ...] = ()
    handoff_ttl_days: float = 7
    brief_handoff_chars: int | None = None


def load_boot_settings(file: Path) -> tuple[BootSettings, tuple[str, ...]]:
    """Returns the settings and their faults."""
    try:
        written = file.read_bytes().replace(b"\0", b"").decode(errors="replace").lower()
    except FileNotFoundError:
        written = ""
    except OSError:
        written = "boot"
    variables = {name: value for name, value in os.environ.items() if name.startswith("ZM_")}
    if not any(name.replace("_", "") in written or f"ZM_{name.upper()}" in variables for name in BootSettings._fields):
        return BootSettings(), ()
    from zm.base.settings import load_settings

    loaded = load_settings(file, variables)
    settings = BootSettings(*(getattr(loaded.settings, name) for name in BootSettings._fields))
    return settings, tuple(filter(None, [loaded.file_fault, loaded.variable_fault]))
