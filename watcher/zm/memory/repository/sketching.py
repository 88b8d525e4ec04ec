"""Sketches the files that a memory file is about, as they were when it was written, so that it can go stale too."""

import os

from zm.memory.sketches import SKETCHED, hashes_in, is_glob, sketch_from, sketches_of
from zm.projects.git import git_output
from zm.store.records import Memory


def sketches_from_history(memory: Memory, root: str, seconds: float) -> dict[str, list[int]] | None:
    """Returns None if git is too slow."""

    def git(*arguments: str) -> str | None:
        return git_output(root, "--literal-pathspecs", *arguments, seconds=seconds)

    written_in = git("log", "-1", "--format=%H", "--", memory.source or ".")
    if written_in is None:
        return None
    sketches = sketches_of(memory.paths, root)
    for path in (each for each in memory.paths if not is_glob(each) and not os.path.isdir(os.path.join(root, each))):
        if (then := git("cat-file", "blob", f"{written_in.strip() or 'HEAD'}:{path}")) is not None and written_in:
            sketches[path] = sketch_from(hashes_in(os.fsencode(then)))
        elif path not in sketches and git("log", "-1", "--format=%H", "--", path):
            sketches[path] = []  # It was there once.
    return sketches | {SKETCHED: []}
