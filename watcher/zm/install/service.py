"""A systemd user unit or a launchd agent, which starts the daemon at login and again after a crash."""

import os
import plistlib
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from zm import NAME
from zm.base.files import write_atomically
from zm.base.paths import Paths
from zm.install.commands import commands_for

_UNIT = f"{NAME}.service"
_LABEL = f"local.{NAME}"
_MANAGER_SECONDS = 20


class Installed(NamedTuple):
    file: Path
    started: bool


def install_service(manager: str, paths: Paths, environment: Mapping[str, str]) -> Installed:
    commands = commands_for("", paths)
    variables = {name: value for name, value in commands.locations.items() if value}
    variables["PATH"] = environment.get("PATH", os.defpath)
    command = [*commands.zm, "daemon", "run", "--replace"]
    if manager == "launchd":
        file = _agent_file(paths)
        write_atomically(file, _agent(command, variables))
        _ask("launchctl", "bootout", f"gui/{os.getuid()}", str(file))
        return Installed(file, _ask("launchctl", "bootstrap", f"gui/{os.getuid()}", str(file)))
    file, link = _unit_files(paths, environment)
    write_atomically(file, os.fsencode(_unit(command, variables)))
    # What `systemctl enable` does, but this works where no manager is running yet.
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(file)
    return Installed(
        file, _ask("systemctl", "--user", "daemon-reload") and _ask("systemctl", "--user", "restart", _UNIT)
    )


def remove_service(paths: Paths, environment: Mapping[str, str]) -> list[Path]:
    """Returns the files that were there."""
    (unit, link), agent = _unit_files(paths, environment), _agent_file(paths)
    found = [file for file in (unit, link, agent) if os.path.lexists(file)]
    if agent in found:
        _ask("launchctl", "bootout", f"gui/{os.getuid()}", str(agent))
    if unit in found:
        _ask("systemctl", "--user", "stop", _UNIT)
    for file in found:
        file.unlink()
    if unit in found:
        _ask("systemctl", "--user", "daemon-reload")
    return found


def _unit_files(paths: Paths, environment: Mapping[str, str]) -> tuple[Path, Path]:
    chosen = environment.get("XDG_CONFIG_HOME", "")
    folder = (Path(chosen) if os.path.isabs(chosen) else paths.home / ".config") / "systemd/user"
    return folder / _UNIT, folder / "default.target.wants" / _UNIT


def _agent_file(paths: Paths) -> Path:
    return paths.home / f"Library/LaunchAgents/{_LABEL}.plist"


def _unit(command: list[str], variables: Mapping[str, str]) -> str:
    # Through a shell, since systemd refuses a program whose path has a quote in it.
    words = [_quoted(word).replace("$", "$$") for word in ("/bin/sh", "-c", 'exec "$0" "$@"', *command)]
    lines = [
        "[Unit]",
        f"Description={NAME} daemon",
        "StartLimitIntervalSec=120",
        "",
        "[Service]",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()),
        f"ExecStart={' '.join(words)}",
        "Restart=on-failure",
        "RestartSec=5",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines) + "\n"


def _quoted(word: str) -> str:
    return '"' + word.translate(str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%"})) + '"'


def _agent(command: list[str], variables: Mapping[str, str]) -> bytes:
    return plistlib.dumps(
        {
            "Label": _LABEL,
            "ProgramArguments": command,
            "EnvironmentVariables": dict(variables),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
        }
    )


def _ask(*command: str) -> bool:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_MANAGER_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0
