"""Keeps one command's idea of where the files are from becoming the daemon's, which serves all terminals.

Clients strip variables from their agents' shells, so a variable that a command lacks says nothing, and the recorded
one holds.
"""

import os
from collections.abc import Mapping

from zm.base.errors import Conflict
from zm.base.files import make_private_folder, write_atomically
from zm.base.paths import Paths, find_paths
from zm_shims import launch

# Each variable has the field of Paths that it moves.
_MOVING = {
    "ZM_CONFIG": "config_file",
    "XDG_CONFIG_HOME": "config_file",
    "ZM_INGEST_CONFIG": "ingest_file",
    "XDG_DATA_HOME": "data",
}


def command_variables() -> dict[str, str]:
    """Returns this command's variables, with the recorded locations in place of those that it lacks."""
    kept = {name: value for name, value in _recorded().items() if name in _MOVING and not os.environ.get(name)}
    # Without an install to confirm them, our own variables of the very first command may have been meant for it alone.
    if kept and not find_paths(os.environ | kept).installs_file.exists():
        kept = {name: value for name, value in kept.items() if not name.startswith("ZM_")}
    return os.environ | kept


def command_paths() -> Paths:
    return find_paths(command_variables())


def daemon_paths() -> Paths:
    """Raises Conflict if the daemon would read or write another file than the one that this command names."""
    own, recorded = command_paths(), _recorded()
    for variable, field in _MOVING.items():
        if recorded and os.path.isabs(os.environ.get(variable, "")) and _differ(find_paths(recorded), own, field):
            raise Conflict(
                f"{variable} points to {getattr(own, field)}, but the daemon uses "
                f"{getattr(find_paths(recorded), field)}. "
                "Unset it, or run `zm daemon restart` with it to make the change for every terminal and client."
            )
    return own


def has_lapsed_variable() -> bool:
    """Whether the daemon was given a location that no install has confirmed, and that this command does not repeat."""
    return bool((_recorded().keys() & _MOVING.keys()) - command_variables().keys())


def agrees_with_record(paths: Paths) -> bool:
    recorded = _recorded()
    return not recorded or find_paths(recorded)._replace(state=paths.state) == paths


def record_locations(variables: Mapping[str, str]) -> bool:
    """Makes these the daemon's locations, whoever starts it. Returns whether it has had others, and so must stop."""
    paths, before = find_paths(variables), _recorded()
    make_private_folder(paths.state)
    file = paths.state / os.fsdecode(launch.LOCATIONS_FILE)
    content = launch.locations({os.fsencode(name): os.fsencode(value) for name, value in variables.items()})
    if not file.exists() or file.read_bytes() != content:  # So that a daemon can start on a full disk.
        write_atomically(file, content, durable=False)
    return bool(before) and any(_differ(find_paths(before), paths, field) for field in _MOVING.values())


def _recorded() -> dict[str, str]:
    variables = launch.recorded_locations(os.fsencode(find_paths().state)) or {}
    return {os.fsdecode(name): os.fsdecode(value) for name, value in variables.items()}


def _differ(one: Paths, other: Paths, field: str) -> bool:
    return os.path.realpath(str(getattr(one, field))) != os.path.realpath(str(getattr(other, field)))
