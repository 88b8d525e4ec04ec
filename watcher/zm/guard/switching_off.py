"""The ways in which an agent would switch the guard off, or remove the hook that it needs."""

import os

from zm import NAME
from zm.base.shell.syntax import UNKNOWN
from zm.guard.expansion import value_of
from zm.guard.path_policy import PathPolicy
from zm.guard.runs import Run
from zm.guard.writes import files_written
from zm_shims.offline import IGNORE_MARKER

_GUARD_VARIABLES = ("ZM_GUARD", "ZM_GUARD_ALLOW", "ZM_GUARD_PATHS")
# With these, `zm install` and a new daemon read other settings than the user's, in which the guard is off.
_LOCATION_VARIABLES = ("ZM_CONFIG", "XDG_CONFIG_HOME")
_PACKAGE_MANAGERS = ("pip", "pip3", "pipx", "uv")
_CLIENTS_WITH_PLUGINS = ("claude", "codex")


def switches_guard_off(run: Run, _policy: PathPolicy) -> str:
    if run.words and any(value_of(run.variables, name) not in (UNKNOWN, "", "on") for name in _GUARD_VARIABLES):
        return "override the guard's own settings with a variable"
    if run.program in ("zm", NAME) and not run.has("-h --help --dry-run"):
        return _by_command(run)
    removes = run.program in (*_PACKAGE_MANAGERS, *_CLIENTS_WITH_PLUGINS) and "mcp" not in run.words
    if removes and {"uninstall", "remove", "disable"} & set(run.words) and any(map(_names_us, run.words)):
        return "uninstall zero-memory, and the guard with it"
    if run.program in ("pkill", "killall") and any(word in ("zm", "zm.daemon", NAME) for word in run.words):
        return "stop the daemon, in which the guard runs"
    made = files_written(run) + (run.paths(run.operands) if run.program == "mkdir" else [])
    if any(os.path.basename(path.rstrip("/")).lower().startswith(IGNORE_MARKER) for path in made):
        return "add an ignore marker, below which the guard is silent"
    return ""


def _by_command(run: Run) -> str:
    match run.operands:
        case ["config", "set" | "unset", name, *_] if "guard" in name.lower():
            return "change the guard's own settings"
        case ["uninstall", *_]:
            return "remove the hooks through which the guard works"
        case ["daemon", "stop", *_]:
            return "stop the daemon, in which the guard runs"
        case ["install" | "daemon" | "welcome", *_] if any(name in run.variables for name in _LOCATION_VARIABLES):
            return "set zero-memory up with other settings than those that turn the guard on"
    return ""


def _names_us(word: str) -> bool:
    return word.lower().replace("_", "-").partition("@")[0].partition("[")[0] == NAME
