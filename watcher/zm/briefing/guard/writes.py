"""The files that a run would write, move or remove, as far as its words tell."""

import os

from zm.briefing.guard.runs import Run

_CHANGE_ALL = ("rm", "unlink", "shred", "truncate", "tee", "mv")
_CHANGE_LAST = ("cp", "mv", "install", "ln", "rsync")


def files_changed(run: Run) -> list[str]:
    names, operands = list(run.redirected_to), run.operands
    if run.program in _CHANGE_LAST and len(operands) > 1:
        *sources, target = operands
        is_into_folder = any(map(os.path.isdir, run.paths([target])))
        names += [os.path.join(target, os.path.basename(each)) for each in sources] if is_into_folder else [target]
        operands = sources
    if run.program in _CHANGE_ALL:
        names += operands
    elif run.program in ("sed", "perl") and run.has("i", "--in-place"):
        names += [each for each in operands if each][1:]  # The first is the script.
    elif run.program == "dd":
        names += [word.removeprefix("of=") for word in operands if word.startswith("of=")]
    return run.paths(names)
