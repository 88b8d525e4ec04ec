"""What the user chose to sync, for each account on a team server.

The file lies outside the store, so that restoring a backup cannot bring back a choice that was withdrawn since.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from zm.base.files import write_atomically


class Choice(BaseModel):
    projects: set[str] = set()  # By id.
    despite_denial: set[str] = set()  # Those that were chosen by name although ingest.json denied them.
    all_projects: bool = False
    personal: bool = False
    is_untold: bool = False  # It was carried over from a version that synced everything, and the user has yet to hear.
    switched_off: list[str] = []  # Settings that were meant for the account before, until the user has heard.


_CHOICES = TypeAdapter(dict[str, Choice])


def account_key(server_id: str, user: str) -> str:
    return f"{user} on {server_id}"


class Choices:
    """A choice is kept under its account's key. One made before signing in waits under the server's URL."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._lock = threading.Lock()

    def all(self) -> dict[str, Choice]:
        """A file that cannot be read chooses nothing."""
        try:
            return _CHOICES.validate_json(self.file.read_bytes())
        except (OSError, ValidationError):
            return {}

    @contextmanager
    def editing(self) -> Iterator[dict[str, Choice]]:
        with self._lock:
            choices = self.all()
            yield choices
            write_atomically(self.file, _CHOICES.dump_json(choices, exclude_defaults=True, indent=2))
