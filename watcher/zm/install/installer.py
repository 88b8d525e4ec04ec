"""Installs into clients and out of them. Every file is read and checked before the first is written."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from zm.base import jsonc
from zm.base.errors import Conflict, InvalidInput, ZmError
from zm.base.files import TextFile, make_private_folder, read_text_file, write_atomically
from zm.base.json_patch import patch_json
from zm.base.paths import Paths
from zm.clients.client import Client, ConfigEntry, HookGroups, OwnFile
from zm.install import merge
from zm.install.commands import commands_for
from zm.install.record import Installation, read_installations, write_installations
from zm.install.toml_patch import parse_toml, patch_toml


class Change(NamedTuple):
    client: str
    file: Path
    content: bytes | None  # None deletes the file.


class Installer:
    def __init__(self, paths: Paths, environment: Mapping[str, str]) -> None:
        self._paths = paths
        self._environment = environment
        self._installations = read_installations(paths.installs_file)

    def install(self, clients: Sequence[Client]) -> list[Change]:
        changes = []
        for client in clients:
            installation = self._installation(client)
            for entry in self._entries(client, installation):
                changes += _refusing_on_fault(_plan_install, entry, installation)
        make_private_folder(self._paths.data)
        write_installations(self._paths.installs_file, self._installations)
        _apply(changes)
        return changes

    def uninstall(self, clients: Sequence[Client]) -> list[Change]:
        changes, leaving = [], []
        for client in clients:
            self._installation(client)
            for installation in self._installations:
                if installation.client == client.name:
                    leaving.append(installation)
                    for entry in self._entries(client, installation):
                        changes += _refusing_on_fault(_plan_uninstall, entry, installation)
        _apply(changes)
        for folder in sorted((path for each in leaving for path in each.created), reverse=True):
            with suppress(OSError):  # It is a file, or the client has put something in it.
                os.rmdir(folder)
        if self._paths.installs_file.exists():
            write_installations(
                self._paths.installs_file, [each for each in self._installations if each not in leaving]
            )
        return changes

    def obstacles(self, client: Client) -> list[str]:
        """What in the user's own files will keep our hooks from running."""
        found = []
        for entry in self.entries_of(client):
            if not isinstance(entry, OwnFile) and entry.file.suffix == ".json":
                text = read_text_file(entry.file).text.removeprefix("\ufeff")
                if jsonc.as_strict_json(text) != text:
                    found.append(f"{entry.file} has comments or trailing commas, which {client.profile.title} refuses.")
                if isinstance(entry, HookGroups) and jsonc.parse_object(text, entry.file).get(entry.off_switch):
                    found.append(f"{entry.file} sets {entry.off_switch}, so no hook will run.")
        return found

    def entries_of(self, client: Client) -> Sequence[ConfigEntry]:
        return self._entries(client, self._installation(client))

    def _installation(self, client: Client) -> Installation:
        home = str(client.home(self._paths.home, self._environment))
        for known in self._installations:
            if (known.client, known.home) == (client.name, home):
                return known
        self._installations.append(Installation(client.name, home, bool(self._environment.get(client.home_variable))))
        return self._installations[-1]

    def _entries(self, client: Client, installation: Installation) -> Sequence[ConfigEntry]:
        return client.config(Path(installation.home), installation.moved, commands_for(client.name, self._paths))


def _refusing_on_fault(
    plan: Callable[[ConfigEntry, Installation], list[Change]], entry: ConfigEntry, installation: Installation
) -> list[Change]:
    try:
        return plan(entry, installation)
    except (InvalidInput, Conflict) as error:
        raise InvalidInput(f"{error}. Nothing was changed: fix that file and run this again.") from None


def _plan_install(entry: ConfigEntry, installation: Installation) -> list[Change]:
    saved = read_text_file(entry.file)
    if isinstance(entry, OwnFile):
        text = entry.text
    else:
        config = _parse(saved, entry.file)
        installation.empty_before.setdefault(str(entry.file), merge.empty_containers(config, entry))
        merge.add(config, entry)
        text = _patch(saved, config, entry.file)
    for path in map(str, (entry.file, *entry.file.parents)):
        if not os.path.lexists(path) and path not in installation.created:
            installation.created.append(path)
    return [Change(installation.client, entry.file, text.encode(saved.encoding))] if text != saved.text else []


def _plan_uninstall(entry: ConfigEntry, installation: Installation) -> list[Change]:
    if not entry.file.exists():
        return []
    if isinstance(entry, OwnFile):
        return [Change(installation.client, entry.file, None)]
    saved = read_text_file(entry.file)
    config = _parse(saved, entry.file)
    merge.remove(config, entry, installation.empty_before.get(str(entry.file), []))
    text = _patch(saved, config, entry.file) if saved.text.strip() else saved.text
    if text.strip() in ("", "{}") and str(entry.file) in installation.created:
        return [Change(installation.client, entry.file, None)]
    return [Change(installation.client, entry.file, text.encode(saved.encoding))] if text != saved.text else []


def _parse(saved: TextFile, file: Path) -> merge.Config:
    return parse_toml(saved.text, file) if file.suffix == ".toml" else jsonc.parse_object(saved.text, file)


def _patch(saved: TextFile, config: merge.Config, file: Path) -> str:
    return patch_toml(saved.text, config, file) if file.suffix == ".toml" else patch_json(saved.text, config)


def _apply(changes: list[Change]) -> None:
    for change in changes:
        try:
            if change.content is None:
                change.file.unlink(missing_ok=True)
            else:
                write_atomically(change.file, change.content)
        except OSError as error:
            raise ZmError(f"{change.file} cannot be written: {error.strerror}. Fix that and run this again.") from None
