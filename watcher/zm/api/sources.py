"""The folders in which this user's clients keep transcripts and notes."""

import os
from collections.abc import Mapping
from pathlib import Path

from zm.base.paths import Paths
from zm.capture.mirror import mirror_folder
from zm.capture.transcripts import Source
from zm.clients.table import CLIENTS
from zm.install.record import read_installations
from zm.projects.places import Place


class Sources:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._reported: frozenset[tuple[str, Path]] = frozenset()
        self._known_homes: list[tuple[str, Path]] = []

    def note_environment(self, environment: Mapping[str, str]) -> None:
        """A command's variables may say that a client's home has moved."""
        self._reported |= {(name, client.home(self._paths.home, environment)) for name, client in CLIENTS.items()}

    def notes_folders(self, place: Place) -> list[Path]:
        """Returns those in which clients keep their own memory of this project."""
        homes = self._known_homes or self._homes()  # A hook asks, so they are as the last scan found them.
        folders = (each for name, home in homes for each in CLIENTS[name].notes_folders(home, place.main_root))
        return [folder for folder in folders if folder.is_dir()]

    def all(self) -> list[Source]:
        found = {
            os.path.realpath(folder): CLIENTS[name].transcripts
            for name, home in self._homes()
            for folder in CLIENTS[name].transcripts.folders(home)
        }
        for name, client in CLIENTS.items():
            if client.transcripts.is_mirror:
                found[os.path.realpath(mirror_folder(self._paths.state, name))] = client.transcripts
        return [Source(folder, form) for folder, form in found.items()]

    def _homes(self) -> list[tuple[str, Path]]:
        homes = {(name, client.home(self._paths.home, {})) for name, client in CLIENTS.items()} | self._reported
        homes |= {(each.client, Path(each.home)) for each in read_installations(self._paths.installs_file)}
        self._known_homes = sorted(each for each in homes if each[0] in CLIENTS)
        return self._known_homes
