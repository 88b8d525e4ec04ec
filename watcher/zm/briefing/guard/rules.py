"""The destructive commands. Each rule says what a run would do, or nothing."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import dropwhile, takewhile

from zm.base.settings import GuardRule
from zm.briefing.guard.grounds import Grounds
from zm.briefing.guard.runs import Run, leading_options
from zm.briefing.guard.writes import files_changed, sources_and_target

# A test and the word after it.
_FIND_FILTER = re.compile(
    r"-(i?l?name|i?path|i?regex|i?wholename|empty|newer\w*|[acm](time|min)|size|user|perm|xtype) (?!\*$)|-type l"
)
_SELECTIVE = ("-p", "--patch", "--ours", "--theirs")
_DISK = re.compile(r"/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|md\d|dm-|mapper/)")
_SQL_CLIENTS = ("psql", "mysql", "mariadb", "sqlite3", "duckdb", "sqlcmd", "clickhouse-client")
_DATABASE_PROGRAMS = (*_SQL_CLIENTS, "dropdb", "mysqladmin", "redis-cli")
_CONTAINERS = ("docker", "docker-compose", "podman", "kubectl")
_SQL_INERT = re.compile(r"'[^']*'|--\s[^\n]*|/\*[^*]*\*/")
_SQL_WIPE = re.compile(
    r"(?:^|;|^--\w+=|^-[ce])\s*(drop\s+(?:database|schema|table)\b|truncate\s|delete\s+from\s+[^\s;]+\s*(?=;|$))", re.I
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
        if any(_FIND_FILTER.match(" ".join(pair)) for pair in zip(words, [*words[1:], ""], strict=True)):
            paths = [path for path in paths if grounds.sweeping(os.path.join(path, "some-file"))]
    elif run.program == "rsync" and any(word.startswith("--del") for word in run.words):
        sources, target = sources_and_target(run)
        if any(each.endswith(("/", ".")) for each in sources) and not run.has("n", "--dry-run"):
            paths = run.paths([target])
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
    takes_all = not {".", "..", ":", ":/.", "*", "./*"}.isdisjoint(word.rstrip("/") for word in git.operands)
    options = git.parsed("-b -B -c -C -s")[0]  # With the name of a branch taken off.
    is_forced = replace(git, words=("", *options)).has("f", "--force", "--discard-changes")
    match git.program:
        case "reset" if git.has("", "--hard"):
            return "discard all uncommitted changes (git reset --hard)"
        case "clean" if git.has("f", "--force") and not git.has("n", "--dry-run"):
            return "delete untracked files for good (git clean)"
        case "checkout" | "switch" if is_forced or (takes_all and options.keys().isdisjoint(_SELECTIVE)):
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
    named = run.operands[1:] or run.operands  # A mode such as -w passes for an option.
    reached = (grounds.sweeping(path) for path in run.paths(named) if not grounds.is_root(path))
    return next((f"change the owner or mode of {what}" for what in reached if what), "")


def _disk(run: Run, _grounds: Grounds) -> str:
    formats = run.program.startswith(("mkfs", "mke2fs", "mkswap", "blkdiscard"))
    formats |= run.program == "wipefs" and run.has("ao", "--all", "--offset")
    if run.program == "diskutil" and "".join(run.operands[:1]).lower().startswith(("erase", "zerodisk", "partition")):
        return "overwrite the disk that it names"
    paths = files_changed(run) + (run.paths(run.operands) if formats else [])
    return next((f"overwrite the disk {path}" for path in paths if _DISK.match(path)), "")


def _database(run: Run, _grounds: Grounds) -> str:
    if run.program in _CONTAINERS and "exec" in run.words:
        # From the end, since the container is often named after its program.
        inside = list(dropwhile(lambda word: word != "exec", run.words))
        starts = [at for at, word in enumerate(inside) if word in _DATABASE_PROGRAMS]
        run = replace(run, words=tuple(inside[starts[-1] :])) if starts else run
    if run.program == "mysqladmin" and "drop" in run.operands:
        return "drop a database"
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
    is_own_script = bool(run.words) and "/" in run.words[0] and not os.path.isabs(run.words[0])
    if action in ("shutdown", "reboot", "poweroff", "halt") and not (is_own_script or run.has("c", "--help")):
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
