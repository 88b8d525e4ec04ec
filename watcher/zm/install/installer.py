"""Installs into clients and out of them. Every file is read and checked before the first is written."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from zm import NAME
from zm.base.errors import Conflict, InvalidInput, ZmError
from zm.base.files import TextFile, make_private_folder, read_text_file, write_atomically
from zm.base.paths import Paths
from zm.clients.client import Client
from zm.clients.config_entries import Block, BriefingFile, ConfigEntry, GitHook, OwnFile, Setting
from zm.clients.table import CLIENTS
from zm.install import git_hooks
from zm.install.changes import Change, apply_changes, content_of, installing, until_undisturbed
from zm.install.layout import entries_of, hiding_from_git, setup_of
from zm.install.patching import editing
from zm.install.record import Installation, read_record, write_record
from zm.projects.git import is_tracked
from zm.projects.places import locate

Entries = dict[Path, list[ConfigEntry]]
_SIGNED = "`zm install` writes this file"  # In those that differ between installations.


def carry_out(
    paths: Paths, environment: Mapping[str, str], plan: Callable[["Installer"], list[Change]]
) -> list[Change]:
    """Plans and applies as one step, so that installs which run at once all hold. Returns the changes."""

    def plan_and_apply() -> list[Change]:
        installer = Installer(paths, environment)
        changes = plan(installer)
        installer.apply(changes)
        return changes

    with installing(paths.home):
        return until_undisturbed(plan_and_apply)


def uninstall_obstacles(
    paths: Paths, environment: Mapping[str, str], clients: Sequence[Client], project: str | None
) -> dict[str, str]:
    """Returns, by client, why it cannot be cleaned. One broken file must not keep zero-memory in all the others."""
    obstacles = {}
    for client in clients:
        try:
            changes = Installer(paths, environment).plan_uninstall([client], project)
        except InvalidInput as error:
            obstacles[client.name] = str(error).replace("Nothing was changed: fix", "Fix")
            continue
        for folder in {Path(os.path.realpath(change.file)).parent for change in changes}:
            if folder.exists() and not os.access(folder, os.W_OK):
                obstacles[client.name] = f"{folder} is read-only. Make it writable, and run this again."
    return obstacles


class Installer:
    """An installer plans once, and then applies. `carry_out` does both under a lock."""

    def __init__(self, paths: Paths, environment: Mapping[str, str]) -> None:
        self._paths = paths
        self._environment = environment
        self.record = read_record(paths.installs_file)
        # By real path, what the plan has made of each file so far. Two clients' files may be links to the same one.
        self._planned: dict[str, TextFile] = {}

    def installation(
        self, client: Client, project: str | None = None, plugin: bool | None = None, config_file: str | None = None
    ) -> Installation:
        """Describes an installation. If `plugin` or `config_file` is not given, the earlier choice holds."""
        home, moved = str(client.home(self._paths.home, self._environment)), client.is_moved(self._environment)
        title = client.profile.title
        if plugin and not client.has_plugin_route:
            raise InvalidInput(f"{title} has only one way to be installed. Leave out --plugin.")
        if plugin and project:
            raise InvalidInput("A plugin is installed for all projects. Give either --plugin or --project.")
        if config_file and not client.config_suffixes:
            raise InvalidInput(f"{title} keeps its settings in a known place. Leave out --config.")
        if config_file and not config_file.endswith(client.config_suffixes):
            raise InvalidInput(f"For {title}, --config must name a {' or '.join(client.config_suffixes)} file.")
        wanted = Installation(client.name, home, moved, project)
        so_far = next((known for known in self.record.installations if wanted.replaces(known)), wanted)
        return replace(
            wanted, plugin=so_far.plugin if plugin is None else plugin, config_file=config_file or so_far.config_file
        )

    def plan_install(self, wanted: Sequence[Installation]) -> list[Change]:
        for each in wanted:
            if objection := CLIENTS[each.client].objection(setup_of(each, self._paths)):
                raise InvalidInput(f"{CLIENTS[each.client].profile.title}: {objection}")
        before = self.record.installations
        after = [known for known in before if not any(each.replaces(known) for each in wanted)] + list(wanted)
        return self._plan(before, after, wanted)

    def plan_uninstall(self, clients: Sequence[Client], project: str | None = None) -> list[Change]:
        """Without a project, this removes the clients' entries from every home and project."""
        before = list(self.record.installations)
        for client in clients:  # In case the record has been lost.
            for plugin in {False, client.has_plugin_route and project is None}:
                guess = self.installation(client, project, plugin)
                before += [] if any(map(guess.replaces, self.record.installations)) else [guess]
        names = [client.name for client in clients]
        after = [each for each in before if each.client not in names or project not in (None, each.project)]
        return self._plan(before, after, [])

    def apply(self, changes: Sequence[Change]) -> None:
        record, file = self.record, self._paths.installs_file
        earlier = content_of(file)
        if record.installations:  # First, so that whatever gets written can be found again.
            make_private_folder(self._paths.data)
            write_record(file, record)
        try:
            apply_changes(changes)
        except ZmError:  # The files are as they were, so the record must be too.
            if earlier is None:
                file.unlink(missing_ok=True)
            else:
                write_atomically(file, earlier)
            raise
        for deleted in (change.file for change in changes if change.after is None and not change.moved_from):
            _remove_bytecode(deleted)
        for folder in sorted(record.created, reverse=True):
            with suppress(OSError):  # It is a file, or has something in it.
                os.rmdir(folder)
        record.created = list(filter(os.path.lexists, record.created))
        if file.exists():
            write_record(file, record)

    def _plan(
        self, before: list[Installation], after: list[Installation], wanted: Sequence[Installation]
    ) -> list[Change]:
        for installation in wanted:
            self._note_new_files(installation, after)
        old, new = self._entries(before, self.record.installations), self._entries(after, after)
        # A project's own entries come back when the user-level ones go.
        to_add = self._entries(wanted, after).keys() | {file for file in new if new[file] != old.get(file)}
        recorded = self._entries(self.record.installations, self.record.installations)
        changes = []
        for file in old | new:
            is_guess = file not in recorded and file not in new
            if is_guess and not _is_readable(file):
                continue
            if file in to_add or old.get(file) != new.get(file):
                try:
                    changes += self._plan_file(file, old.get(file, []), new.get(file, []))
                except (InvalidInput, Conflict) as error:
                    if is_guess and isinstance(old[file][0], Setting) and "zm_shims" not in read_text_file(file).text:
                        continue  # Set up by hand, in a form that we could not have written to.
                    raise InvalidInput(f"{error}. Nothing was changed: fix that file and run this again.") from None
        self.record.installations = after
        return changes

    def _entries(self, installations: Iterable[Installation], among: list[Installation]) -> Entries:
        by_file: Entries = {}
        for installation in installations:
            project = installation.project
            if installation.is_lost:
                continue
            entries = entries_of(installation, among, self._paths)
            # They hold this machine's paths, or the user's memories.
            personal = [entry.file for entry in entries if project and not isinstance(entry, Block)]
            for file in dict.fromkeys(personal):
                entries += hiding_from_git(file, project or "") if str(file) in self.record.created else []
            for entry in entries:
                by_file[entry.file] = [*(each for each in by_file.get(entry.file, []) if each != entry), entry]
        return by_file

    def _note_new_files(self, installation: Installation, among: list[Installation]) -> None:
        for entry in entries_of(installation, among, self._paths):
            is_own = isinstance(entry, OwnFile | BriefingFile)
            if installation.project and is_own and (entry.file.is_symlink() or is_tracked(entry.file)):
                raise Conflict(f"{entry.file} is a link or is tracked by git, so it is not ours to write. Remove it.")
            if installation.project and isinstance(entry, Block) and not _is_inside(entry.file, installation.project):
                raise Conflict(
                    f"A rules file in {installation.project} is a link to {entry.file}, outside it. Remove it."
                )
            if self._is_someone_elses(entry):
                raise Conflict(f"{entry.file} exists and is not ours. Rename or remove it.")
            self._note_created(entry.file, is_own=is_own)

    def _is_someone_elses(self, entry: ConfigEntry) -> bool:
        """Also goes by the file's folder and content, in case the record has been lost."""
        file = entry.file
        if not isinstance(entry, OwnFile | BriefingFile):
            return False
        if str(file) in self.record.created or not file.exists() or file.is_relative_to(self._paths.data):
            return False
        if NAME in (file.parent.name, file.parent.parent.name):
            return False
        text = read_text_file(file).text
        if isinstance(entry, BriefingFile):
            return not text.startswith(entry.header)
        return text != entry.text and _SIGNED not in text

    def _note_created(self, file: Path, *, is_own: bool = False) -> None:
        absent = [str(path) for path in (file, *file.parents) if not os.path.lexists(path) or (is_own and path == file)]
        self.record.created = list(dict.fromkeys(self.record.created + absent))

    def _plan_file(self, file: Path, old: list[ConfigEntry], new: list[ConfigEntry]) -> list[Change]:
        for hook in (entry for entry in old + new if isinstance(entry, GitHook)):
            if not any(isinstance(entry, GitHook) and entry.is_run for entry in new):
                return git_hooks.plan_removal(hook)
            self._note_created(git_hooks.set_aside(file).parent)
            return git_hooks.plan_addition(hook)
        real, name, record = os.path.realpath(file), str(file), self.record
        exists = real in self._planned or file.exists()
        saved = self._planned.get(real) or read_text_file(file)
        is_own = any(isinstance(entry, OwnFile | BriefingFile) for entry in old + new)
        there_before = record.there_before.get(name, [])
        if is_own and not new and all(map(self._is_someone_elses, old)):
            return []
        leaving = [entry for entry in old if entry not in new]
        if not new:
            text = editing.without_entries(saved.text, leaving, there_before)
            text = editing.restored(text, record.residues.pop(name, None))
            is_known = record.there_before.pop(name, None) is not None
            # A block may have come with a clone, in a file that was made for it.
            was_only_block = not is_known and text != saved.text and isinstance(old[0], Block)
            is_spent = is_own or ((name in record.created or was_only_block) and text.strip() in ("", "{}"))
            after = None if is_spent or not exists else text.encode(saved.encoding)
        else:
            text = editing.with_entries(editing.without_entries(saved.text, leaving, there_before), new)
            if text != saved.text and not is_own:
                self._note_original(name, saved.text, text, old, new)
            if text:
                self._note_created(file)
            after = text.encode(saved.encoding) if text or exists else None
        before = saved.text.encode(saved.encoding) if exists else None
        if after is not None:
            self._planned[real] = TextFile(text, saved.encoding)
        mode = 0o644 if before is None and any(isinstance(entry, Block) for entry in new) else None
        return [Change(file, before, after, saved.encoding, mode)] if before != after else []

    def _note_original(self, name: str, text: str, edited: str, old: list[ConfigEntry], new: list[ConfigEntry]) -> None:
        record = self.record
        original = editing.without_entries(text, old + new, record.there_before.get(name, []))
        original = editing.restored(original, record.residues.pop(name, None))
        record.there_before[name] = editing.places_in(original, new)
        if residue := editing.residue_between(
            editing.without_entries(edited, new, record.there_before[name]), original
        ):
            record.residues[name] = residue


def _is_readable(file: Path) -> bool:
    try:
        read_text_file(file)
    except InvalidInput:
        return False
    return True


def _is_inside(file: Path, project: str) -> bool:
    """Whether the file is in the project's checkout, but not in git's own folder."""
    real = Path(os.path.realpath(file))
    return real.is_relative_to(locate(project).root) and ".git" not in real.parts


def _remove_bytecode(source: Path) -> None:
    """Removes what Python compiled when a client imported our plugin."""
    if source.suffix == ".py":
        with suppress(OSError):
            for compiled in source.parent.glob(f"__pycache__/{source.stem}.*.pyc"):
                compiled.unlink()
            (source.parent / "__pycache__").rmdir()
