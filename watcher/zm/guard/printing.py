"""What a run would print, for the few programs whose output commonly becomes a path or a script."""

import os
import re
from itertools import dropwhile

from zm.base.shell.syntax import UNKNOWN
from zm.base.shell.word_reader import unescaped
from zm.guard.expansion import value_of
from zm.guard.finding import Search
from zm.guard.runs import Run

_SILENT = ("", ":", "true", "false", "test", "[", "cd", "set", "shift", "export", "local", "read", "exit", "return")
_PASS_ON = ("cat", "sort", "uniq", "tac")
_ECHO_OPTION = re.compile(r"-[neE]+")
_CONVERSION = re.compile(r"%[-0-9.]*+[a-z]")


def printed_by(run: Run, project_root: str) -> str:
    match run.program:
        case program if program in _SILENT:
            return ""
        case program if program == "tee" or (program in _PASS_ON and run.operands in ([], ["-"])):
            return run.fed
        case "echo":
            return unescaped(" ".join(dropwhile(_ECHO_OPTION.fullmatch, run.words[1:]))) + "\n"
        case "printf":
            return _formatted(run)
        case "pwd":
            lines = [run.folder]
        case "whoami":
            lines = [value_of(run.variables, "USER")]
        case "ls" if run.has("-d"):
            lines = run.operands or ["."]
        case "ls":
            lines = [os.path.join(each, "*") if _is_folder(run, each) else each for each in run.operands or ["."]]
        case "find":
            lines = Search.of(run).found
        case "dirname":
            lines = [os.path.dirname(each.rstrip("/") or "/") or "." for each in run.operands if UNKNOWN not in each]
        case "basename" if len(run.operands) == 1:
            lines = [os.path.basename(run.operands[0].rstrip("/"))]
        case "realpath" | "readlink" if run.program == "realpath" or run.has("-f -e -m"):
            lines = [os.path.normpath(path) for path in run.paths(run.operands)]
        case "git" if run.git_subcommand().words == ("rev-parse", "--show-toplevel"):
            lines = [project_root] if f"{run.git_subcommand().folder}/".startswith(f"{project_root}/") else []
        case _:
            lines = []
    return "".join(f"{line}\n" for line in lines or [UNKNOWN])


def _is_folder(run: Run, name: str) -> bool:
    return any(map(os.path.isdir, run.paths([name])[:1]))


def _formatted(run: Run) -> str:
    """The format is used again for as long as there are values."""
    form, *values = run.parsed("-v", options_first=True).operands or [""]
    first, *between = _CONVERSION.split(unescaped(form))
    if not between:
        return first
    pieces = []
    for start in range(0, len(values) or 1, len(between)):
        run.effort.spend(len(between), characters=len(form))
        given = [*values[start : start + len(between)], *[""] * len(between)]
        pieces += [first, *(value + text for value, text in zip(given, between, strict=False))]
    return "".join(pieces)
