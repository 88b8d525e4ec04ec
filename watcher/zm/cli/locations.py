"""Keeps one command's idea of where the files are from becoming the daemon's, which serves all terminals."""

import os

from zm.base.errors import Conflict
from zm.base.files import make_private_folder, write_atomically
from zm.base.paths import Paths, find_paths
from zm_shims import launch

# Each with the path that it moves. Clients strip variables, so one that a command lacks says nothing.
_MOVING = {
    "ZM_CONFIG": "config_file",
    "XDG_CONFIG_HOME": "config_file",
    "ZM_INGEST_CONFIG": "ingest_file",
    "XDG_DATA_HOME": "data",
}


def record_locations(paths: Paths) -> None:
    """Makes this command's locations those of the daemon, whoever starts it. One that runs with others is stopped."""
    make_private_folder(paths.state)
    file, locations = paths.state / os.fsdecode(launch.LOCATIONS_FILE), launch.locations(os.environb)
    before = _recorded(paths)
    if not file.exists() or file.read_bytes() != locations:  # So that a daemon can start on a full disk.
        write_atomically(file, locations, durable=False)
    if before and any(_differs(before, paths, field) for field in _MOVING.values()):
        from zm.daemon import singleton

        singleton.stop(paths)


def note_locations_at_start(paths: Paths) -> None:
    recorded = _recorded(paths)
    if recorded is None or recorded == paths:  # In the second case only the PATH can have changed.
        record_locations(paths)


def check_locations(paths: Paths) -> None:
    """Raises Conflict if the daemon would read or write another file than the one that this command means."""
    recorded = _recorded(paths)
    if recorded is None or recorded == paths:
        return
    for variable, field in _MOVING.items():
        if os.path.isabs(os.environ.get(variable, "")) and _differs(recorded, paths, field):
            raise Conflict(
                f"{variable} points to {getattr(paths, field)}, but the daemon uses {getattr(recorded, field)}. "
                "Unset it, or run `zm daemon restart` with it to make the change for every terminal and client."
            )
    variables = launch.recorded_locations(os.fsencode(paths.state)) or {}
    # Without an install to confirm them, our own variables of the very first command may have been meant for it alone.
    has_dropped_one = any(name.startswith(b"ZM_") and name not in os.environb for name in variables)
    if has_dropped_one and not recorded.installs_file.exists() and not _differs(recorded, paths, "data"):
        record_locations(paths)


def _recorded(paths: Paths) -> Paths | None:
    variables = launch.recorded_locations(os.fsencode(paths.state))
    if not variables:
        return None
    found = find_paths({os.fsdecode(name): os.fsdecode(value) for name, value in variables.items()})
    return found._replace(state=paths.state)


def _differs(one: Paths, other: Paths, field: str) -> bool:
    return os.path.realpath(str(getattr(one, field))) != os.path.realpath(str(getattr(other, field)))
