"""A Codex profile that lasts for one run. It is the only file through which Codex adds to its instructions.

Codex saves what the user chooses, such as a model or trust in a folder, in the active profile. So this module also runs
as a program once Codex has ended, and carries those choices over to the file where they would have gone.
"""

import sys
import tomllib
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit

from zm.base.files import locked, read_text_file, write_atomically
from zm.clients.wrapping.launching import Launch

_SUFFIX = ".config.toml"


def profile_file(home: Path, name: str) -> Path:
    return home / f"{name}{_SUFFIX}"


def add_profile(launch: Launch, home: Path, own_profile: str | None, instructions: str) -> str:
    """Returns the profile's name. Codex takes only one profile, so the user's own is copied into it."""
    own_file = profile_file(home, own_profile) if own_profile else home / "config.toml"
    settings = tomllib.loads(_text_of(own_file)) if own_profile else {}
    text = tomlkit.dumps(settings | {"developer_instructions": instructions})
    file, as_written = launch.file("profile.toml", text), launch.file("profile-as-written.toml", text)
    # Codex looks only in its home. A link keeps the briefing itself out of there, and out of a dotfiles repository.
    link = profile_file(home, file.parent.name)
    launch.afterwards(sys.executable, "-P", "-m", __name__, link, as_written, own_file)
    home.mkdir(0o700, parents=True, exist_ok=True)
    link.symlink_to(file)
    return file.parent.name


def _keep_choices(link: Path, as_written: Path, own_file: Path) -> None:
    try:
        before, after = tomllib.loads(_text_of(as_written)), tomllib.loads(_text_of(link))
    finally:
        link.unlink(missing_ok=True)
    if after and after != before:
        with locked(Path.home()):  # An install, which edits the same file, holds this lock too.
            document = tomlkit.parse(_text_of(own_file))
            _apply_changes(before, after, document)
            write_atomically(own_file, tomlkit.dumps(document).encode())


def _apply_changes(before: Mapping[str, Any], after: Mapping[str, Any], target: MutableMapping[str, Any]) -> None:
    for key in before.keys() - after.keys():
        target.pop(key, None)
    for key, value in after.items():
        if value == before.get(key):
            continue
        if isinstance(value, dict) and isinstance(target.get(key), MutableMapping):
            _apply_changes(before.get(key, {}), value, target[key])
        else:
            target[key] = value


def _text_of(file: Path) -> str:
    return read_text_file(file).text.removeprefix("\ufeff")


if __name__ == "__main__":
    _keep_choices(*map(Path, sys.argv[1:]))
