"""A local marketplace with our one plugin, in the layout that Claude Code and Codex share."""

import json
from pathlib import Path
from typing import Any

from zm import NAME
from zm.clients.config_entries import OwnFile

MARKETPLACE = "zm-local"
PLUGIN_ID = f"{NAME}@{MARKETPLACE}"
PLUGIN_PATH = f"plugins/{NAME}"
# Not the program's: the plugin only points to that, and Codex withdraws its trust from one whose version changes.
PLUGIN_VERSION = "1.0.0"
MANIFEST = {"name": NAME, "version": PLUGIN_VERSION, "description": "One memory for every coding agent you use"}


def json_file(file: Path, value: dict[str, Any]) -> OwnFile:
    return OwnFile(file, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def plugin_files(folder: Path, manifest_folder: str, hooks: dict[str, dict[str, Any]]) -> list[OwnFile]:
    return [
        json_file(folder / manifest_folder / "plugin.json", MANIFEST),
        json_file(folder / "hooks/hooks.json", {"hooks": {event: [group] for event, group in hooks.items()}}),
    ]
