"""A keyring in the scratch home, so that no test touches the real one."""

import json
from pathlib import Path

from keyring.backend import KeyringBackend

_FILE = Path.home() / "keyring.json"


class Keyring(KeyringBackend):
    priority = 1

    def get_password(self, service, username):
        return json.loads(_FILE.read_text()).get(f"{service} {username}")

    def set_password(self, service, username, password):
        _FILE.write_text(json.dumps({f"{service} {username}": password}))

    def delete_password(self, service, username):
        assert self.get_password(service, username)
        _FILE.write_text("{}")
