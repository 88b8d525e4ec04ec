"""Programs that start another program, such as `sudo`, `timeout` and `uv run`."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from zm.base.shell.arguments import Arguments, parse_arguments
from zm.base.shell.effort import Effort

# Each launcher is listed with those of its options that take a value.
_LAUNCHERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir --prompt",
    "doas": "-u -C",
    "env": "-u -C -S --unset --chdir --split-string",
    "xargs": "-I -J -n -P -L -d -E -s -a --max-args --max-procs --delimiter --arg-file",
    "parallel": "-j -n -N --jobs",
    "timeout": "-s -k --signal --kill-after",
    "flock": "-w -E --timeout --wait",
    "watch": "-n --interval",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "time": "-f -o --format --output",
    "exec": "-a",
    "npx": "-p --package",
    "uvx": "-p --python --from --with",
    **dict.fromkeys(["command", "builtin", "nohup", "setsid", "busybox", "caffeinate", "noglob", "bunx"], ""),
    **dict.fromkeys(["chronic", "unbuffer", "taskset"], ""),
}
# Their first operand is their own: a duration, a lock file, a mask.
_WITH_OWN_OPERAND = ("timeout", "flock", "taskset")
_RUNNERS = {
    *((tool, "run") for tool in ("uv", "poetry", "pipenv", "pdm", "pipx")),
    *((tool, "exec") for tool in ("bundle", "npm", "pnpm", "yarn")),
}
_RUNNER_OPTIONS = "-p --python --with --spec --project --directory --package --extra --group --env-file"
_FOLDER_OPTIONS = {"sudo": "-D --chdir", "env": "-C --chdir"}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_PYTHON = re.compile(r"python[0-9.]*")
# Homebrew installs the GNU programs under these names.
_GNU_NAME = re.compile(r"g(rm|mv|cp|ln|sed|awk|tar|find|xargs|timeout|install|sort|dd|tee|truncate|chmod|chown)")


class Launch(NamedTuple):
    """The program that a launcher starts, with its arguments, and the setting that the launcher gives it."""

    words: list[str]
    options: Arguments = Arguments([], [])  # The launcher's own.
    assignments: Sequence[str] = ()
    folders: Sequence[str] = ()  # It changes into each of them first.


def launch_by(words: Sequence[str], effort: Effort) -> Launch | None:
    """Returns None unless the first word is a launcher. What that starts may be a launcher in turn."""
    program = words[0].rpartition("/")[2] if words else ""
    if program in _LAUNCHERS:
        options = parse_arguments(words[1:], _LAUNCHERS[program], options_first=True, effort=effort)
        if program == "command" and options.has("-v -V"):
            return None
        rest = options.operands
        if program in _WITH_OWN_OPERAND or rest[:1] == ["-"]:
            rest = rest[1:]
        assignments = list(takewhile(_ASSIGNMENT.match, rest))
        return Launch(rest[len(assignments) :], options, assignments, options.values(_FOLDER_OPTIONS.get(program, "")))
    if (program, *words[1:2]) in _RUNNERS:
        return Launch(parse_arguments(words[2:], _RUNNER_OPTIONS, options_first=True, effort=effort).operands)
    if _PYTHON.fullmatch(program) and "-m" in words[1:4] and words[1].startswith("-"):
        effort.spend(len(words) / 10)
        return Launch(list(words[words.index("-m") + 1 :]))
    if found := _GNU_NAME.fullmatch(program):
        return Launch([found[1], *words[1:]])
    return None
