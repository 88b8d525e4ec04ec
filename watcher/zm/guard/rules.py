"""The destructive commands. Each rule says what a run would do, or nothing."""

import os
import re
from collections.abc import Callable
from itertools import dropwhile

from zm.base.settings import GuardRule
from zm.guard.finding import Search
from zm.guard.path_policy import PathPolicy
from zm.guard.runs import Run
from zm.guard.switching_off import switches_guard_off
from zm.guard.writes import REMOVERS, copy_by, files_written

_DISK = re.compile(r"/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|md\d|dm-|mapper/)")
_SQL_CLIENTS = ("psql", "mysql", "mariadb", "sqlite3", "duckdb", "sqlcmd", "clickhouse-client")
_DATABASE_PROGRAMS = (*_SQL_CLIENTS, "dropdb", "mysqladmin", "redis-cli")
_CONTAINERS = ("docker", "docker-compose", "podman", "kubectl")
_SQL_INERT = re.compile(r"'[^']*'|--\s[^\n]*|/\*[^*]*\*/")
_SQL_WIPE = re.compile(
    r"(?:^|;|^--\w+=|^-[ce])\s*(drop\s+(?:database|schema|table)\b|truncate\s|delete\s+from\s+[^\s;]+\s*(?=;|$))", re.I
)


def _delete(run: Run, policy: PathPolicy) -> str:
    git = run.git_subcommand()
    if git.program == "rm" and git.has("-f --force") and not git.has("--cached -n --dry-run"):
        run = git
    paths = []
    if run.program in REMOVERS:
        is_recursive = run.has("-r -R --recursive") or run.program in ("trash", "trash-put", "rimraf")
        paths = [path for path in run.paths(run.operands) if is_recursive or path.endswith("/*")]
    elif run.program == "find" and (search := Search.of(run)).deletes:
        paths = run.paths(search.roots)
        if search.is_filtered:
            paths = [path for path in paths if policy.sweeping(os.path.join(path, "some-file"))]
    elif run.program == "rsync":
        sources, target, _ = copy_by(run)
        if any(word.startswith("--del") for word in run.words) and any(each.endswith(("/", ".")) for each in sources):
            paths = run.paths([target])
        if run.has("--remove-source-files"):
            paths += [path for path in run.paths(sources) if os.path.isdir(path)]
    elif run.program == "mv":
        return _move(run, policy)
    return next((f"delete {what}" for path in paths if (what := policy.sweeping(path))), "")


def _move(run: Run, policy: PathPolicy) -> str:
    sources, target, _ = copy_by(run)
    destination = next(iter(run.paths([target])), "/")  # One that is unknown is neither the project nor scratch.
    return next((f"move {what}" for path in run.paths(sources) if (what := policy.uprooted(path, destination))), "")


def _discard(run: Run, policy: PathPolicy) -> str:
    git = run.git_subcommand()
    arguments = git.parsed("-b -B -c -C -s -e")
    takes_all = git.program in ("checkout", "switch", "restore") and (
        not {".", "..", ":", ":/.", "*", "./*"}.isdisjoint(word.rstrip("/") for word in arguments.operands)
        or any(map(policy.is_root, git.paths(arguments.operands)))
    )
    is_selective = arguments.has("-p --patch --ours --theirs")
    match git.program:
        case "reset" if arguments.has("--hard"):
            return "discard all uncommitted changes (git reset --hard)"
        case "clean" if arguments.has("-f --force") and not arguments.has("-n --dry-run"):
            return "delete untracked files for good (git clean)"
        case "checkout" | "switch" if arguments.has("-f --force --discard-changes") or (takes_all and not is_selective):
            return f"discard all uncommitted changes (git {git.program})"
        case "restore" if takes_all and (arguments.has("-W --worktree") or not arguments.has("-S --staged")):
            return "discard all uncommitted changes (git restore)"
        case "stash" if arguments.operands[:1] == ["clear"]:
            return "delete every stash"
    return ""


def _force_push(run: Run, _policy: PathPolicy) -> str:
    git = run.git_subcommand()
    if git.program != "push" or git.has("-n --dry-run"):
        return ""
    is_forced = git.has("-f --force --mirror") or any(word.startswith("+") for word in git.operands)
    return "overwrite a remote's history (--force-with-lease is allowed)" if is_forced else ""


def _permissions(run: Run, policy: PathPolicy) -> str:
    if run.program not in ("chmod", "chown", "chgrp") or not run.has("-R --recursive"):
        return ""
    named = run.operands[1:] or run.operands  # A mode such as -w passes for an option.
    reached = (policy.sweeping(path) for path in run.paths(named) if not policy.is_root(path))
    return next((f"change the owner or mode of {what}" for what in reached if what), "")


def _disk(run: Run, _policy: PathPolicy) -> str:
    formats = run.program.startswith(("mkfs", "mke2fs", "mkswap", "blkdiscard", "shred"))
    formats |= run.program == "wipefs" and run.has("-a -o --all --offset")
    if run.program == "diskutil" and "".join(run.operands[:1]).lower().startswith(("erase", "zerodisk", "partition")):
        return "overwrite the disk that it names"
    paths = files_written(run) + (run.paths(run.operands) if formats else [])
    return next((f"overwrite the disk {path}" for path in paths if _DISK.match(path)), "")


def _database(run: Run, _policy: PathPolicy) -> str:
    if run.program in _CONTAINERS and "exec" in run.words:
        # From the end, since the container is often named after its program.
        inside = list(dropwhile(lambda word: word != "exec", run.words))
        starts = [at for at, word in enumerate(inside) if word in _DATABASE_PROGRAMS]
        run = run.with_words(inside[starts[-1] :]) if starts else run
    if run.program == "mysqladmin" and "drop" in run.operands:
        return "drop a database"
    if run.program == "dropdb" and not run.has("--help --version"):
        return "drop a database"
    if run.program == "redis-cli" and {"flushall", "flushdb"} & {word.lower() for word in run.operands}:
        return "empty a Redis database"
    for text in (*run.words[1:], run.fed) if run.program in _SQL_CLIENTS else ():
        if found := _SQL_WIPE.search(_SQL_INERT.sub(" ", text)):
            return f"wipe data from a database ({found[1].strip()})"
    return ""


def _machine(run: Run, _policy: PathPolicy) -> str:
    action = run.operands[0] if run.program == "systemctl" and run.operands else run.program
    is_own_script = bool(run.words) and "/" in run.words[0] and not os.path.isabs(run.words[0])
    if action in ("shutdown", "reboot", "poweroff", "halt") and not (is_own_script or run.has("-c --help")):
        return "shut the machine down"
    if run.program == "kill" and "-1" in run.words[2:]:
        return "end every process of the user's"
    return "start processes without end" if run.forks_itself else ""


RULES: dict[GuardRule, Callable[[Run, PathPolicy], str]] = {
    "delete": _delete,
    "discard": _discard,
    "force-push": _force_push,
    "permissions": _permissions,
    "disk": _disk,
    "database": _database,
    "machine": _machine,
    "unguard": switches_guard_off,
}
