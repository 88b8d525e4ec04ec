"""Git's hooks: the fallback for agents that have none. A commit becomes the hand-off."""

import re
from pathlib import Path
from typing import Any

from zm import NAME
from zm.base import clock
from zm.capture.entries import Action, ActionKind, Entry, Message, Origin
from zm.capture.mirror import mirror_format
from zm.clients.client import WITH_FOLDER, Client, PayloadFields, Setup, bundled, unheard
from zm.clients.config_entries import ConfigEntry, GitHook, OwnFile
from zm.clients.records import session_and_folder
from zm.projects.git import git_output, is_tracked
from zm.projects.places import locate
from zm.sessions.events import Event, Moment, Profile

_HOOKS = ("pre-commit", "post-commit")
_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_MOST_FILES = 200


def _parse_hook(moment: Moment, payload: dict[str, Any]) -> Event | None:
    where, second = session_and_folder(payload.get("commit"), payload.get("cwd")), payload.get("second")
    if where is None:
        return None
    if not _COMMIT.fullmatch(where[0]) or not isinstance(second, int):
        return Event(moment, *where)
    # The end of that second, in which consent may have been given.
    return Event(moment, *where, entries=_entries(Origin(*where, min(second + 1, clock.now()))))


def _entries(origin: Origin) -> tuple[Entry, ...]:
    commit, shown = origin.session_id, ("--format=%B", "--name-only", "-z", "--encoding=UTF-8", "--no-renames")
    described = git_output(origin.folder, "show", *shown, "--no-ext-diff", commit, "--", seconds=5)
    if described is None:
        return ()
    message, *names = described.split("\0")
    files = [name for name in (name.removeprefix("\n") for name in names) if name and name.isprintable()]
    edit = [Action(origin, f"{commit}:files", ActionKind.EDIT, "\n".join(files[:_MOST_FILES]))] if files else []
    return (*edit, Message(origin, commit, "assistant", f"Committed {commit[:8]}: {message.strip()}"))


def _hooks_folder(project: Path) -> Path | None:
    """Git itself applies core.hooksPath, and finds a linked worktree's."""
    root = locate(str(project)).root
    named = git_output(root, "rev-parse", "--git-path", "hooks", seconds=5)
    return Path(root, named.removesuffix("\n")).resolve() if named else None


def _config(setup: Setup) -> list[ConfigEntry]:
    """The line in a hook has no path of this machine, and does nothing in a repository that lacks the scripts."""
    git_dir = locate(str(setup.project)).common_git_dir if setup.project else None
    if setup.project is None or git_dir is None:
        return []
    usual = Path(git_dir, "hooks").resolve()
    hooks = _hooks_folder(setup.project) or usual
    entries: list[ConfigEntry] = []
    for name in _HOOKS:
        script = bundled(f"git/{name}.sh").replace("@HOOK@", f"{WITH_FOLDER} {setup.commands.hook(Moment.END)}")
        found = f'zm_hook="$(git rev-parse --git-common-dir 2>/dev/null)/{NAME}/{name}"'
        line = f'if {found} && [ -f "$zm_hook" ]; then sh "$zm_hook" </dev/null || true; fi'
        entries.append(OwnFile(Path(git_dir, NAME, name), script))
        entries += [GitHook(folder / name, line, folder == hooks) for folder in dict.fromkeys([hooks, usual])]
    return entries


def _objection(setup: Setup) -> str | None:
    hooks = _hooks_folder(setup.project) if setup.project else None
    if hooks is None:
        return f"{setup.project} is not in a repository that git can read. Run this in one, or give --project."
    return f"core.hooksPath is {hooks}, so git runs no hooks." if hooks.exists() and not hooks.is_dir() else None


def _left_for_user(setup: Setup) -> list[str]:
    hooks = [entry.file for entry in _config(setup) if isinstance(entry, GitHook) and entry.is_run]
    return [
        f"Commit our line in {hook}, if you like: it does nothing for others." for hook in hooks if is_tracked(hook)
    ]


CLIENT = Client(
    profile=Profile("git", "Git", unheard()),
    tested="Driven in CI",
    limits=(),
    default_home="",
    only_in_projects=True,
    objection=_objection,
    moments=(Moment.END,),
    parse_hook=_parse_hook,
    format_reply=lambda _moment, reply: reply.for_model.encode(),
    payload=PayloadFields("commit", others=("second",)),
    transcripts=mirror_format("git"),
    config=_config,
    left_for_user=_left_for_user,
)
