"""The command lines that go into clients' files, and how ours are recognised there."""

import os
import sys

import zm_shims
from zm.base.paths import Paths
from zm.base.settings import load_settings
from zm.clients.client import Commands
from zm.install.locations import command_variables
from zm_shims.launch import LOCATION_VARIABLES

# As the clients spell them in a server's entry.
COMMAND_KEYS = ("command", "cmd", "args")
ENVIRONMENT_KEYS = ("env", "envs", "environment")


def commands_for(client: str, paths: Paths) -> Commands:
    python, shims = [sys.executable, "-I", "-S"], _shims_folder()
    names = [*(os.fsdecode(name) for name in LOCATION_VARIABLES if name != b"PATH"), "XDG_STATE_HOME"]
    variables = command_variables()
    settings = load_settings(paths.config_file, {}).settings
    return Commands(
        shim=[*python, f"{shims}/hook.py", client],
        state=str(paths.state),
        relay=[*python, f"{shims}/relay.py", str(paths.state)],
        zm=[sys.executable, "-I", "-m", "zm"],
        locations={name: variables.get(name, "") for name in names} | {"HOME": str(paths.home)},
        denies_tools=settings.path_recall == "deny",
        guards=settings.guard,
        gate=["/bin/sh", f"{shims}/gate.sh"],
    )


def _shims_folder() -> str:
    """Prefers the deploy script's link, so that a new Python does not change the hooks' commands."""
    folder, linked = os.path.dirname(os.path.abspath(zm_shims.__file__)), f"{sys.prefix}/site/zm_shims"
    return linked if os.path.realpath(linked) == os.path.realpath(folder) else folder


def is_our_hook(handler: object) -> bool:
    """Recognises the hook of any installation, so that a new one replaces an old one."""
    return isinstance(handler, dict) and "/zm_shims/hook.py" in str(handler.get("command"))


def is_our_server(entry: object) -> bool:
    return any("/zm_shims/relay.py" in word for word in command_of(entry))


def is_registered_by_hand(entry: object) -> bool:
    """Recognises a `zm mcp` entry. It serves the same tools, and is the user's to change or remove."""
    program, *arguments = command_of(entry) or [""]
    return os.path.basename(program) == "zm" and arguments == ["mcp"]


def command_of(server: object) -> list[str]:
    parts = [server[key] for key in COMMAND_KEYS if key in server] if isinstance(server, dict) else []
    return [str(word) for part in parts for word in (part if isinstance(part, list) else [part])]
