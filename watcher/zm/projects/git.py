"""Asks git what its files do not tell."""

import os
from pathlib import Path

from zm.base.text import storable


def git_output(folder: str, *arguments: str, seconds: float = 0.3) -> str | None:
    """Returns None if git is absent, fails or is too slow."""
    import subprocess

    # A repository's own config could otherwise name a program for git to run.
    command = ["git", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return os.fsdecode(done.stdout) if done.returncode == 0 else None


def former_names(root: str, path: str) -> list[str]:
    """Returns what a file was called before it was renamed."""
    if not os.path.isfile(os.path.join(root, path)):
        return []
    shown = "--follow", "--diff-filter=R", "--name-status", "--format=", "-z"
    fields = (git_output(root, "--literal-pathspecs", "log", *shown, "--", path, seconds=2) or "").split("\0")
    return list(map(storable, fields[1::3]))


def is_tracked(file: Path) -> bool:
    folder = next(parent for parent in file.parents if parent.is_dir())
    return bool(git_output(str(folder), "--literal-pathspecs", "ls-files", "--", str(file), seconds=5))
