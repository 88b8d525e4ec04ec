"""Where each client was installed, and what its files were like before. It holds no copy of any."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path

from zm.base.errors import InvalidInput
from zm.base.files import Signature, is_within, signature, write_atomically
from zm.base.formats import jsonc


@dataclass(frozen=True)
class Installation:
    client: str
    home: str
    moved: bool
    project: str | None = None
    plugin: bool = False
    config_file: str | None = None

    def replaces(self, other: "Installation") -> bool:
        return (self.client, self.home, self.project) == (other.client, other.home, other.project)

    @property
    def is_lost(self) -> bool:
        """Whether its project has been moved or deleted."""
        return self.project is not None and not os.path.isdir(self.project)


@dataclass
class Residue:
    """Edits that lead from a file with our entries taken out to its very bytes before they went in."""

    digest: str
    edits: list[tuple[int, int, str]]


@dataclass
class Record:
    installations: list[Installation] = field(default_factory=list)
    created: list[str] = field(default_factory=list)  # Files and folders.
    there_before: dict[str, list[str]] = field(default_factory=dict)  # By file: the containers that were not ours.
    residues: dict[str, Residue] = field(default_factory=dict)
    model_declined: bool = False


def lost_projects(installations: Iterable[Installation]) -> list[str]:
    """Returns the projects that are gone. If one was moved, our files in it have moved along."""
    return sorted({each.project for each in installations if each.project and each.is_lost})


def is_damaged(file: Path) -> bool:
    return file.exists() and _read(file) is None


def read_record(file: Path) -> Record:
    """A lost record is no obstacle: our entries are recognised by their commands."""
    return _read(file) or Record()


def _read(file: Path) -> Record | None:
    try:
        record = Record(**jsonc.read_object(file))
        record.installations = [Installation(**each) for each in vars(record)["installations"]]
        record.residues = {path: Residue(**each) for path, each in vars(record)["residues"].items()}
    except (InvalidInput, TypeError, AttributeError):
        return None
    return record


def write_record(file: Path, record: Record) -> None:
    write_atomically(file, json.dumps(asdict(record), indent=2).encode())


def is_installed(file: Path, client: str, folder: str) -> bool:
    """Whether the client is installed for every project, or for the one with this folder."""
    projects = [each.project for each in read_installations(file) if each.client == client]
    return any(project is None or is_within(os.path.realpath(folder), project) for project in projects)


def read_installations(file: Path) -> tuple[Installation, ...]:
    """This costs one stat while the file is unchanged."""
    return _installations(file, signature(file))


@lru_cache(maxsize=1)
def _installations(file: Path, _version: Signature | None) -> tuple[Installation, ...]:
    return tuple(read_record(file).installations)
