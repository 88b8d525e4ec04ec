"""Puts our line into a git hook, and takes it out. The hook that was there runs as before, and decides the commit."""

import os
import re
from pathlib import Path

from zm import NAME
from zm.base.errors import Conflict, InvalidInput
from zm.clients.config_entries import GitHook
from zm.install.changes import Change, content_of
from zm.projects.git import is_tracked

_SHELL = re.compile(rb"#! ?\S*/(?:env +)?(?:ba|da|z|k)?sh(?: [^\r\n]*)?\n")
# Such a script opens as shell, and then has another language read it.
_RUNS_ITSELF = re.compile(rb'exec\b.*\s"?\$0"?\s')
_STANDS_ALONE = re.compile(
    r"\..*|.*\.sample|(?:prepare-)?commit-msg|applypatch-msg|update|reference-transaction|fsmonitor-watchman"
    r"|pre-(?:applypatch|auto-gc|commit|merge-commit|push|rebase|receive)"
    r"|post-(?:applypatch|checkout|commit|index-change|merge|receive|rewrite|update)"
)
_SET_ASIDE = f".before-{NAME}"
_OWN_OPENING = b"#!/bin/sh\n# Written by `zm install git`.\n"
_CHAIN = f"""earlier="$(dirname "$0"){_SET_ASIDE}/$(basename "$0")"
[ ! -x "$earlier" ] || exec "$earlier" "$@"
""".encode()
_ANY_BYTES = "latin-1"


def set_aside(hook: Path) -> Path:
    """Returns a place with the hook's own name and depth, since hooks go by both."""
    return hook.parent.with_name(hook.parent.name + _SET_ASIDE) / hook.name


def plan_addition(hook: GitHook) -> list[Change]:
    file, line, found = hook.file, f"{hook.line}\n".encode(), _content(hook.file)
    if found is not None and line in found:
        return []
    aside = set_aside(file)
    if not os.path.lexists(file):
        chain = _CHAIN if os.path.lexists(aside) else b""
        return [Change(file, None, _OWN_OPENING + line + chain, _ANY_BYTES, mode=0o755)]
    shell = _SHELL.match(found or b"")
    if found and shell and not _RUNS_ITSELF.search(found) and not file.is_symlink() and os.access(file, os.X_OK):
        return [Change(file, found, shell[0] + line + found[shell.end() :], _ANY_BYTES)]
    leads_elsewhere = file.is_symlink() and (aside.parent / file.readlink()).resolve() != file.resolve()
    # It may look for these beside itself, and would then fail, or skip its checks.
    has_helpers = not all(map(_STANDS_ALONE.fullmatch, os.listdir(file.parent)))
    if is_tracked(file) or os.path.lexists(aside) or leads_elsewhere or has_helpers or file.parent.is_symlink():
        raise Conflict(f"{file} cannot be moved aside or edited. Have it run this line of shell: {hook.line}")
    return [
        Change(aside, None, None, _ANY_BYTES, moved_from=file),
        Change(file, None, _OWN_OPENING + line + _CHAIN, _ANY_BYTES, mode=0o755),
    ]


def plan_removal(hook: GitHook) -> list[Change]:
    file, line, found = hook.file, f"{hook.line}\n".encode(), _content(hook.file)
    aside = set_aside(file)
    back = [Change(file, None, None, _ANY_BYTES, moved_from=aside)] if os.path.lexists(aside) else []
    if not os.path.lexists(file):
        return back
    if found is None or line not in found or file.is_symlink():
        return []
    left = found.replace(line, b"")
    if left not in (_OWN_OPENING, _OWN_OPENING + _CHAIN):
        return [Change(file, found, left, _ANY_BYTES)]
    return [Change(file, found, None, _ANY_BYTES, mode=0o755), *back]


def _content(file: Path) -> bytes | None:
    try:
        return content_of(file)
    except OSError as error:
        raise InvalidInput(f"{file}: {error.strerror}") from None
