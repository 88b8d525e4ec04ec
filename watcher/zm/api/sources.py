"""The folders in which this user's clients keep transcripts."""

import os
from collections.abc import Mapping
from pathlib import Path

from zm.base.paths import Paths
from zm.capture.mirror import mirror_folder
from zm.capture.transcripts import Source
from zm.clients.table import CLIENTS
from zm.install.record import read_installations


class Sources:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._reported: frozenset[tuple[str, Path]] = frozenset()

    def note_environment(self, environment: Mapping[str, str]) -> None:
        """A command's variables may say that a client's home has moved."""
        self._reported |= {(name, client.home(self._paths.home, environment)) for name, client in CLIENTS.items()}

    def all(self) -> list[Source]:
        homes = {(name, client.home(self._paths.home, {})) for name, client in CLIENTS.items()} | self._reported
        homes |= {(each.client, Path(each.home)) for each in read_installations(self._paths.installs_file)}
        found = {
            os.path.realpath(folder): CLIENTS[name].transcripts
            for name, home in sorted(homes)
            if name in CLIENTS
            for folder in CLIENTS[name].transcripts.folders(home)
        }
        for name, client in CLIENTS.items():
            if client.transcripts.is_mirror:
                found[os.path.realpath(mirror_folder(self._paths.state, name))] = client.transcripts
        return [Source(folder, form) for folder, form in found.items()]
