"""Where one installation keeps its files."""

import os
import pwd
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from zm.base.errors import InvalidInput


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
    def server_file(self) -> Path:
        return self.data / "server.db"

    @property
    def login_file(self) -> Path:
        return self.state / "login.json"

    @property
    def provider_login_file(self) -> Path:
        return self.state / "provider-login.json"

    @property
    def backups(self) -> Path:
        return self.data / "backups"

    @property
    def erasures_file(self) -> Path:
        return self.data / "erasures.jsonl"

    @property
    def installs_file(self) -> Path:
        return self.data / "installs.json"

    @property
    def marketplaces(self) -> Path:
        return self.data / "marketplaces"

    @property
    def model_record(self) -> Path:
        return self.data / "model-folder"

    @property
    def log_file(self) -> Path:
        return self.state / "daemon.log"

    @property
    def lock_file(self) -> Path:
        return self.state / "daemon.lock"


def real_home(environment: Mapping[str, str]) -> str:
    """An agent may run its commands with a home of their own. One that was set on purpose must not be escaped."""
    home, profile = environment.get("HOME"), environment.get("HERMES_HOME")
    if stated := environment.get("HERMES_REAL_HOME"):
        return stated
    if home and not (profile and os.path.abspath(home) == os.path.abspath(f"{profile}/home")):
        return home
    return pwd.getpwuid(os.getuid()).pw_dir


def find_paths(environment: Mapping[str, str] = os.environ) -> Paths:
    home = Path(os.path.abspath(real_home(environment)))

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


def working_folder() -> str:
    """Returns the folder as the shell names it, links and all, since consent may be written either way."""
    try:
        folder, named = os.getcwd(), os.environ.get("PWD", "")
    except FileNotFoundError:
        raise InvalidInput("The working directory no longer exists. Change to another.") from None
    is_same = os.path.isabs(named) and os.path.realpath(os.path.abspath(named)) == folder
    return os.path.abspath(named) if is_same else folder
