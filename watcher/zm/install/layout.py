"""The entries that an installation consists of."""

import hashlib
import os
import re
from collections.abc import Collection
from pathlib import Path

from zm.base.files import is_within
from zm.base.paths import Paths
from zm.clients.client import Setup
from zm.clients.config_entries import BriefingFile, ConfigEntry, Line
from zm.clients.table import CLIENTS
from zm.install.commands import commands_for
from zm.install.record import Installation, read_installations
from zm.projects.places import locate


def setup_of(installation: Installation, paths: Paths) -> Setup:
    home_digest = hashlib.blake2b(os.fsencode(installation.home), digest_size=4).hexdigest()
    return Setup(
        Path(installation.home),
        installation.moved,
        Path(installation.project) if installation.project else None,
        paths.marketplaces / f"{installation.client}-{home_digest}" if installation.plugin else None,
        commands_for(installation.client, paths),
        paths.home,
        Path(installation.config_file) if installation.config_file else None,
    )


def is_covered(installation: Installation, among: Collection[Installation]) -> bool:
    """Whether the installation is for a project, although the client has zero-memory everywhere."""
    user_level = Installation(installation.client, installation.home, installation.moved)
    return installation.project is not None and any(other.replaces(user_level) for other in among)


def entries_of(installation: Installation, among: Collection[Installation], paths: Paths) -> list[ConfigEntry]:
    if installation.client not in CLIENTS:
        return []
    entries = CLIENTS[installation.client].config(setup_of(installation, paths))
    # Or every hook would run twice.
    return [entry for entry in entries if isinstance(entry, BriefingFile) or not is_covered(installation, among)]


def hiding_from_git(file: Path, project: str) -> list[Line]:
    """Returns the lines that hide the file in the repository's own list of exclusions, which is not tracked."""
    place = locate(project)
    if place.common_git_dir is None or not is_within(str(file), project) or not str(file).isprintable():
        return []
    if is_within(str(file), place.common_git_dir):
        return []
    hidden = [file, file.with_name("__pycache__")] if file.suffix == ".py" else [file]
    patterns = (re.sub(r"([*?\[\\])", r"\\\1", os.path.relpath(path, place.root)) for path in hidden)
    return [Line(Path(place.common_git_dir, "info/exclude"), f"/{pattern}") for pattern in patterns]


def briefing_files(paths: Paths) -> list[tuple[Installation, BriefingFile]]:
    among = read_installations(paths.installs_file)
    found = [(each, entry) for each in among if each.project for entry in entries_of(each, among, paths)]
    return [(each, entry) for each, entry in found if isinstance(entry, BriefingFile)]
