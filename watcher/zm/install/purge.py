"""Deletes all that zero-memory has stored, once the daemon is stopped."""

import shutil

from zm.base.files import write_atomically
from zm.base.paths import Paths
from zm.install.layout import briefing_files
from zm.remote.logins import Logins


def purge_all(paths: Paths) -> None:
    Logins(paths.login_file, paths.home).remove_all()
    # Consent goes too, or the next daemon would read the clients' transcripts in again.
    for file in (paths.ingest_file, paths.erasures_file, *paths.data.glob(f"{paths.store_file.stem}.*")):
        file.unlink(missing_ok=True)
    for folder in (paths.backups, paths.state):
        shutil.rmtree(folder, ignore_errors=True)
    for _, entry in briefing_files(paths):  # Of the clients that stay.
        if entry.file.is_file() and not entry.file.is_symlink():
            write_atomically(entry.file, entry.header.encode())
