"""Where each client was installed, and what had to be created there."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from zm.base import jsonc
from zm.base.errors import InvalidInput
from zm.base.files import write_atomically


@dataclass
class Installation:
    client: str
    home: str
    moved: bool
    created: list[str] = field(default_factory=list)  # Files and folders.
    empty_before: dict[str, list[str]] = field(default_factory=dict)  # By file.


def read_installations(file: Path) -> list[Installation]:
    """A lost record is no obstacle: our entries are recognised by their commands."""
    try:
        return [Installation(**each) for each in jsonc.read_object(file).get("installations", [])]
    except (InvalidInput, TypeError):
        return []


def write_installations(file: Path, installations: list[Installation]) -> None:
    write_atomically(file, json.dumps({"installations": [asdict(each) for each in installations]}, indent=2).encode())
