"""Tokens, by the URL of the server that issued them: in the keyring, or else in a private file."""

import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from zm import NAME
from zm.base.files import write_atomically

_KEYRING_SECONDS = 20
_ASK_AGAIN_SECONDS = 300  # A locked keyring may put up a dialog each time.


class Tokens(BaseModel):
    access_token: str
    refresh_token: str | None = None
    client_id: str


class _Entry(BaseModel):
    tokens: Tokens | None = None  # None while the keyring has them.
    variables: dict[str, str] = {}


_ENTRIES = TypeAdapter(dict[str, _Entry])


class Logins:
    def __init__(self, file: Path, home: Path) -> None:
        self.lock = threading.RLock()
        self._file = file
        self._home = home
        self._from_keyring: dict[str, tuple[Tokens | None, float]] = {}

    def tokens(self, url: str) -> Tokens | None:
        with self.lock:
            entry = self._read().get(url)
            if entry is None or entry.tokens:
                return entry.tokens if entry else None
            tokens, asked_at = self._from_keyring.get(url, (None, -_ASK_AGAIN_SECONDS))
            if tokens is None and time.monotonic() - asked_at >= _ASK_AGAIN_SECONDS:
                tokens = self._get(url, entry)
                self._from_keyring[url] = tokens, time.monotonic()
            return tokens

    def urls(self) -> list[str]:
        return list(self._read())

    def place(self, url: str) -> str | None:
        entry = self._read().get(url)
        return None if entry is None else str(self._file) if entry.tokens else "keyring"

    def save(self, url: str, tokens: Tokens, variables: Mapping[str, str] | None = None) -> None:
        """Without `variables`, the tokens go where the last ones went."""
        with self.lock:
            entries = self._read()
            entry = entries.get(url, _Entry()) if variables is None else _Entry(variables=dict(variables))
            if entry.tokens is None:
                self._keyring("set", url, entry, tokens.model_dump_json())
            # Read back, since one backend takes whatever it is given and keeps nothing.
            is_in_keyring = entry.tokens is None and self._get(url, entry) == tokens
            entry.tokens = None if is_in_keyring else tokens
            self._from_keyring[url] = tokens, 0
            self._write(entries | {url: entry})

    def remove(self, url: str) -> None:
        with self.lock:
            entries = self._read()
            self._from_keyring.pop(url, None)
            if entry := entries.pop(url, None):
                if entry.tokens is None:
                    self._keyring("del", url, entry)
                self._write(entries)

    def remove_all(self) -> None:
        for url in self.urls():
            self.remove(url)

    def _read(self) -> dict[str, _Entry]:
        try:
            return _ENTRIES.validate_json(self._file.read_bytes())
        except (OSError, ValidationError):
            return {}

    def _write(self, entries: dict[str, _Entry]) -> None:
        if self._file.exists():
            self._file.chmod(0o600)
        write_atomically(self._file, _ENTRIES.dump_json(entries))

    def _get(self, url: str, entry: _Entry) -> Tokens | None:
        try:
            return Tokens.model_validate_json(self._keyring("get", url, entry))
        except ValidationError:
            return None

    def _keyring(self, action: str, url: str, entry: _Entry, secret: str = "") -> bytes:
        """It runs in a process of its own, since a keyring can block for good and its libraries would stay in RAM."""
        account = f"{url} {self._file.parent}"  # Installations in two homes can share one keyring.
        try:
            return subprocess.run(
                [sys.executable, "-P", "-m", "keyring", action, NAME, account],
                input=secret.encode(),
                capture_output=True,
                env={"HOME": str(self._home), "LANG": "C.UTF-8", **entry.variables},
                timeout=_KEYRING_SECONDS,
            ).stdout
        except (OSError, subprocess.TimeoutExpired):
            return b""
