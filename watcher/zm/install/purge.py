"""Deletes all that zero-memory has stored, once the daemon is stopped. The user's refusals and own files stay."""

import os
import re
import shutil
from pathlib import Path

from zm.base.credentials import Credentials
from zm.base.errors import InvalidInput
from zm.base.files import locked, read_text_file, write_atomically
from zm.base.formats import jsonc
from zm.base.formats.json_patch import patch_json
from zm.base.paths import Paths
from zm.base.text import counted
from zm.consent.policy import policy_from
from zm.install.layout import briefing_files
from zm.install.record import read_installations
from zm.memory.repository.record import RECORD_NAME
from zm.memory.repository.set_aside import SET_ASIDE_NAME
from zm.store.backups import list_backups
from zm_shims.launch import LOCATIONS_FILE

# The store, its drafts and the stores that a restore has set aside, each with SQLite's companion files.
_STORE_FILE = re.compile(r"memory\.(db|new|restoring|db\.before-restore-[\d-]+)(-wal|-shm|-journal|-wal\.orphaned)?")
_DRAFT_OR_COMPANION = re.compile(r"unfinished(-wal|-shm|-journal)?|memory-[\w-]+\.db(-wal|-shm|-journal|\.moving)")


def what_a_purge_deletes(paths: Paths, clients_that_stay: str) -> str:
    """Returns the object of a sentence that begins with "Delete"."""
    backups = len(list_backups(paths))
    return (
        "every memory and captured turn of all projects and clients"
        + (f" (including {clients_that_stay}, where zero-memory stays installed)" if clients_that_stay else "")
        + (f", {counted(backups, 'backup')} (including any made by hand)" if backups else "")
        + f", your consent to capture, your sign-ins, the record of erasures and everything in {paths.state}"
    )


def purge_all(paths: Paths) -> list[tuple[Path, str]]:
    """Returns the files that the user might have expected to go, each with the reason why it stays."""
    # Consent goes first, or the next daemon would read the clients' transcripts in again.
    kept = _withdraw_consent(paths.ingest_file)
    for file in (paths.login_file, paths.provider_login_file):
        Credentials(file, paths.home).remove_all()
    ours = [paths.erasures_file, paths.data / RECORD_NAME, paths.data / SET_ASIDE_NAME]
    ours += [each.file for each in list_backups(paths)]
    ours += [file for file in paths.data.glob("*") if _STORE_FILE.fullmatch(file.name)]
    ours += [file for file in paths.backups.glob("*") if _DRAFT_OR_COMPANION.fullmatch(file.name)]
    for file in ours:
        _delete(file)
    for _, entry in briefing_files(paths):  # Of the clients that stay.
        if entry.file.is_file() and not entry.file.is_symlink():
            write_atomically(entry.file, entry.header.encode())
    _empty_state(paths)
    others = sorted([*paths.data.glob(f"{paths.store_file.stem}*"), *paths.backups.glob("*")])
    kept += [(file, "This stays, since zero-memory did not name it, and it may hold memories") for file in others]
    if paths.server_file.exists():
        kept.append((paths.server_file, "A team server's database stays"))
    return kept


def _withdraw_consent(file: Path) -> list[tuple[Path, str]]:
    """A denylist consents to all that it does not name, so its entries move to `excluded`, which only refuses."""
    if not os.path.lexists(file):
        return []
    with locked(file.parent):
        try:
            saved = read_text_file(file)
            content = jsonc.parse_object(saved.text, file)
            policy_from(content, file)
        except InvalidInput:
            return [(file, "Your consent file stays, since it cannot be read, and keeps capture off until it can")]
        content.pop("allowlist", None)
        if refused := [*content.get("excluded", []), *content.pop("denylist", [])]:
            content["excluded"] = list(dict.fromkeys(refused))
        if not (any(content.values()) or file.is_symlink()):
            file.unlink()
            return []
        write_atomically(file, patch_json(saved.text, content).encode(saved.encoding))
    return [(file, "Your refusals stay")] if any(content.values()) else []


def _empty_state(paths: Paths) -> None:
    """The hooks of the clients that stay still need to be told where the daemon's folders are."""
    needed = [os.fsdecode(LOCATIONS_FILE)] if read_installations(paths.installs_file) else []
    # The locks go last, since a daemon can start as soon as they have.
    for each in sorted(paths.state.glob("*"), key=lambda file: file.suffix == ".lock"):
        if each.name not in needed:
            _delete(each)


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
