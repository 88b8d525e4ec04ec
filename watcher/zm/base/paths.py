"""Where one installation keeps its files."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple


class Paths(NamedTuple):
    home: Path
    config_file: Path
    ingest_file: Path
    data: Path
    state: Path

    @property
    def store_file(self) -> Path:
        return self.data / "memory.db"

    @property
    def installs_file(self) -> Path:
        return self.data / "installs.json"

    @property
    def model_record(self) -> Path:
        return self.data / "model-folder"

    @property
    def log_file(self) -> Path:
        return self.state / "daemon.log"

    @property
    def lock_file(self) -> Path:
        return self.state / "daemon.lock"


def find_paths(environment: Mapping[str, str] = os.environ) -> Paths:
    home = Path(os.path.abspath(environment.get("HOME") or Path.home()))

    def chosen(variable: str, default: Path) -> Path:
        value = environment.get(variable, "")
        return Path(value) if os.path.isabs(value) else default

    return Paths(
        home=home,
        config_file=chosen("ZM_CONFIG", chosen("XDG_CONFIG_HOME", home / ".config") / "zero-memory/config.json"),
        # The original zero-memory does not consult XDG for this file, and both must read the same consent.
        ingest_file=chosen("ZM_INGEST_CONFIG", home / ".config/zero-memory/ingest.json"),
        data=chosen("XDG_DATA_HOME", home / ".local/share") / "zero-memory",
        state=chosen("XDG_STATE_HOME", home / ".local/state") / "zero-memory",
    )
