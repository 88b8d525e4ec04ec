"""The command lines that go into clients' files. They hold absolute paths, since clients strip PATH and XDG_*."""

import os
import shlex
import sys

import zm_shims
from zm.base.paths import Paths
from zm.base.settings import load_settings
from zm.clients.client import Commands

_SHIMS = os.path.dirname(os.path.abspath(zm_shims.__file__))


def relay_command(paths: Paths) -> list[str]:
    return [sys.executable, "-I", "-S", f"{_SHIMS}/relay.py", str(paths.state)]


def commands_for(client: str, paths: Paths) -> Commands:
    def hook(moment: str) -> str:
        # Python exits with 2 if the shim has been deleted, and on that status clients drop the person's prompt.
        return (
            shlex.join([sys.executable, "-I", "-S", f"{_SHIMS}/hook.py", client, moment, str(paths.state)]) + " || true"
        )

    return Commands(hook, relay_command(paths), load_settings(paths.config_file, {}).settings.path_recall == "deny")


def is_our_hook(handler: object) -> bool:
    """From any installation, so that a new one replaces an old one."""
    return isinstance(handler, dict) and "/zm_shims/hook.py" in str(handler.get("command"))


def is_our_server(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    by_hand = os.path.basename(str(entry.get("command"))) == "zm" and entry.get("args") == ["mcp"]
    return by_hand or "/zm_shims/relay.py" in str(entry.get("args"))
