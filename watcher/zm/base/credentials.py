"""Named sets of secrets: in the keyring, or else in a private file."""

import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from zm import NAME
from zm.base.files import write_atomically

Secrets = dict[str, str | None]

_KEYRING_SECONDS = 20
_ASK_AGAIN_SECONDS = 300  # A locked keyring may put up a dialog each time.


class _Entry(BaseModel):
    tokens: Secrets | None = None  # None while the keyring has them.
    variables: dict[str, str] = {}  # Those through which the keyring is found.


_ENTRIES = TypeAdapter(dict[str, _Entry])
_SECRETS = TypeAdapter(Secrets)


class Credentials:
    def __init__(self, file: Path, home: Path) -> None:
        self.lock = threading.RLock()
        self._file = file
        self._home = home
        self._from_keyring: dict[str, tuple[Secrets | None, float]] = {}

    def get(self, name: str) -> Secrets | None:
        with self.lock:
            entry = self._read().get(name)
            if entry is None or entry.tokens is not None:
                return entry.tokens if entry else None
            secrets, asked_at = self._from_keyring.get(name, (None, -_ASK_AGAIN_SECONDS))
            if secrets is None and time.monotonic() - asked_at >= _ASK_AGAIN_SECONDS:
                secrets = self._ask_keyring(name, entry)
                self._from_keyring[name] = secrets, time.monotonic()
            return secrets

    def names(self) -> list[str]:
        return list(self._read())

    def place(self, name: str) -> str | None:
        entry = self._read().get(name)
        return None if entry is None else "keyring" if entry.tokens is None else str(self._file)

    def put(self, name: str, secrets: Secrets, variables: Mapping[str, str] | None = None) -> None:
        """Without `variables`, the secrets go where the last ones went."""
        with self.lock:
            entries = self._read()
            entry = entries.get(name, _Entry()) if variables is None else _Entry(variables=dict(variables))
            if entry.tokens is None:
                self._keyring("set", name, entry, _SECRETS.dump_json(secrets))
            # Read back, since one backend takes whatever it is given and keeps nothing.
            is_in_keyring = entry.tokens is None and self._ask_keyring(name, entry) == secrets
            entry.tokens = None if is_in_keyring else secrets
            self._from_keyring[name] = secrets, 0
            self._write(entries | {name: entry})

    def remove(self, name: str) -> None:
        with self.lock:
            entries = self._read()
            self._from_keyring.pop(name, None)
            if entry := entries.pop(name, None):
                if entry.tokens is None:
                    self._keyring("del", name, entry)
                self._write(entries)

    def remove_all(self) -> None:
        for name in self.names():
            self.remove(name)

    def _read(self) -> dict[str, _Entry]:
        try:
            return _ENTRIES.validate_json(self._file.read_bytes())
        except (OSError, ValidationError):
            return {}

    def _write(self, entries: dict[str, _Entry]) -> None:
        if self._file.exists():
            self._file.chmod(0o600)
        write_atomically(self._file, _ENTRIES.dump_json(entries))

    def _ask_keyring(self, name: str, entry: _Entry) -> Secrets | None:
        try:
            return _SECRETS.validate_json(self._keyring("get", name, entry))
        except ValidationError:
            return None

    def _keyring(self, action: str, name: str, entry: _Entry, secret: bytes = b"") -> bytes:
        """It runs in a process of its own, since a keyring can block for good and its libraries would stay in RAM."""
        account = f"{name} {self._file.parent}"  # Installations in two homes can share one keyring.
        try:
            return subprocess.run(
                [sys.executable, "-P", "-m", "keyring", action, NAME, account],
                input=secret,
                capture_output=True,
                env={"HOME": str(self._home), "LANG": "C.UTF-8", **entry.variables},
                timeout=_KEYRING_SECONDS,
            ).stdout
        except (OSError, subprocess.TimeoutExpired):
            return b""
