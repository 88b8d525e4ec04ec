"""The files that a run would write, move or remove, as far as its words tell."""

import os
import re

from zm.briefing.guard.runs import Run

_CHANGE_ALL = ("rm", "unlink", "shred", "truncate", "tee")
# With their options that take a value.
_COPIERS = {
    **dict.fromkeys(["cp", "mv", "ln"], "-t --target-directory -S"),
    "install": "-t --target-directory -S -m -o -g",
    "rsync": "--exclude --include --exclude-from --include-from --files-from --filter -f --rsh -e",
}
_PERL_IN_PLACE = re.compile(r"-[0-9alnpw]*i")


def files_changed(run: Run) -> list[str]:
    names = list(run.redirected_to)
    if run.program in _COPIERS:
        sources, target = sources_and_target(run)
        is_into_folder = any(map(os.path.isdir, run.paths([target])))
        names += [os.path.join(target, os.path.basename(each)) for each in sources] if is_into_folder else [target]
        names += sources if run.program == "mv" else []
    elif run.program in _CHANGE_ALL:
        names += run.operands
    elif run.program in ("sed", "perl"):
        names += _edited_in_place(run)
    elif run.program == "dd":
        names += [word.removeprefix("of=") for word in run.operands if word.startswith("of=")]
    return run.paths(names)


def sources_and_target(run: Run) -> tuple[list[str], str]:
    options, operands = run.parsed(_COPIERS[run.program])
    if run.program != "rsync" and (folder := options.get("-t") or options.get("--target-directory")):
        return operands, folder
    return (operands[:-1], operands[-1]) if len(operands) > 1 else ([], "")


def _edited_in_place(run: Run) -> list[str]:
    is_sed = run.program == "sed"
    if not (run.has("i", "--in-place") if is_sed else any(map(_PERL_IN_PLACE.match, run.words))):
        return []
    with_script = "-e --expression -f --file" if is_sed else "-e -E"
    options, operands = run.parsed(with_script)
    return [each for each in operands if each][options.keys().isdisjoint(with_script.split()) :]
