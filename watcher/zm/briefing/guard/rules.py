"""The destructive commands. Each rule says what a run would do, or nothing."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

from zm.base.settings import GuardRule
from zm.briefing.guard.grounds import Grounds
from zm.briefing.guard.runs import Run, leading_options
from zm.briefing.guard.writes import files_changed

_FIND_FILTER = re.compile(r"-(i?name|i?path|i?regex|i?wholename|empty|newer\w*|[acm](time|min)|size|user|perm|xtype)")
_DISK = re.compile(r"/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|md\d|dm-|mapper/)")
_SQL_CLIENTS = ("psql", "mysql", "mariadb", "sqlite3", "duckdb", "sqlcmd", "clickhouse-client")
_SQL_INERT = re.compile(r"'[^']*'|--\s[^\n]*")
_SQL_WIPE = re.compile(
    r"(?:^|;|^--\w+=)\s*(drop\s+(?:database|schema|table)\b|truncate\s|delete\s+from\s+[^\s;]+\s*(?=;|$))", re.I
)


def _delete(run: Run, grounds: Grounds) -> str:
    paths = []
    if run.program == "rm" and run.has("rR", "--recursive"):
        paths = run.paths(run.operands)
    elif run.program == "rm":
        paths = [path for path in run.paths(run.operands) if path.endswith("/*")]
    elif run.program == "find" and _find_deletes(run):
        words = leading_options(run.words[1:], ())[1] if run.words[1] in ("-H", "-L", "-P") else run.words[1:]
        paths = run.paths(list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words)) or ["."])
        if any(map(_FIND_FILTER.fullmatch, words)):
            paths = [path for path in paths if not grounds.is_root(path)]
    return next((f"delete {what}" for path in paths if (what := grounds.sweeping(path))), "")


def _find_deletes(run: Run) -> bool:
    pairs = zip(run.words, run.words[1:], strict=False)
    executed = [os.path.basename(word) for flag, word in pairs if flag in ("-exec", "-execdir")]
    return "-delete" in run.words or "rm" in executed


def _git(run: Run) -> Run:
    """From its subcommand on."""
    words = leading_options(run.words[1:], ("-C", "-c", "--git-dir", "--work-tree"))[1] if run.program == "git" else ()
    return replace(run, words=words)


def _discard(run: Run, _grounds: Grounds) -> str:
    git = _git(run)
    takes_all = not {".", "./", ":/", "*"}.isdisjoint(git.operands)
    match git.program:
        case "reset" if git.has("", "--hard"):
            return "discard all uncommitted changes (git reset --hard)"
        case "clean" if git.has("f", "--force") and not git.has("n", "--dry-run"):
            return "delete untracked files for good (git clean)"
        case "checkout" | "switch" if takes_all or not {"-f", "--force", "--discard-changes"}.isdisjoint(git.words):
            return f"discard all uncommitted changes (git {git.program})"
        case "restore" if takes_all and (git.has("W", "--worktree") or not git.has("S", "--staged")):
            return "discard all uncommitted changes (git restore)"
        case "stash" if git.operands[:1] == ["clear"]:
            return "delete every stash"
    return ""


def _force_push(run: Run, _grounds: Grounds) -> str:
    git = _git(run)
    is_forced = git.has("f", "--force", "--mirror") or any(word.startswith("+") for word in git.operands)
    if git.program == "push" and is_forced and not git.has("n", "--dry-run"):
        return "overwrite a remote's history (--force-with-lease is allowed)"
    return ""


def _permissions(run: Run, grounds: Grounds) -> str:
    if run.program not in ("chmod", "chown", "chgrp") or not run.has("R", "--recursive"):
        return ""
    reached = (grounds.sweeping(path) for path in run.paths(run.operands[1:]) if not grounds.is_root(path))
    return next((f"change the owner or mode of {what}" for what in reached if what), "")


def _disk(run: Run, _grounds: Grounds) -> str:
    formats = run.program.startswith(("mkfs", "mke2fs", "mkswap", "blkdiscard"))
    formats |= run.program == "wipefs" and run.has("ao", "--all", "--offset")
    paths = files_changed(run) + (run.paths(run.operands) if formats else [])
    return next((f"overwrite the disk {path}" for path in paths if _DISK.match(path)), "")


def _database(run: Run, _grounds: Grounds) -> str:
    if run.program == "dropdb" and not run.has("", "--help", "--version"):
        return "drop a database"
    if run.program == "redis-cli" and {"flushall", "flushdb"} & {word.lower() for word in run.operands}:
        return "empty a Redis database"
    for text in (*run.words[1:], run.fed) if run.program in _SQL_CLIENTS else ():
        if found := _SQL_WIPE.search(_SQL_INERT.sub(" ", text)):
            return f"wipe data from a database ({found[1].strip()})"
    return ""


def _machine(run: Run, _grounds: Grounds) -> str:
    action = run.operands[0] if run.program == "systemctl" and run.operands else run.program
    if action in ("shutdown", "reboot", "poweroff", "halt") and not run.has("c", "--help"):
        return "shut the machine down"
    if run.program == "kill" and "-1" in run.words[2:]:
        return "end every process of the user's"
    return "start processes without end" if run.forks_itself else ""


def _unguard(run: Run, _grounds: Grounds) -> str:
    match run.operands if run.program == "zm" else []:
        case ["config", "set" | "unset", name, *_] if "guard" in name.lower():
            return "change the guard's own settings"
    return ""


RULES: dict[GuardRule, Callable[[Run, Grounds], str]] = {
    "delete": _delete,
    "discard": _discard,
    "force-push": _force_push,
    "permissions": _permissions,
    "disk": _disk,
    "database": _database,
    "machine": _machine,
    "unguard": _unguard,
}
