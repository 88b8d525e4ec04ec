"""Programs that start other programs: `sudo`, `xargs`, `find -exec` and the like."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from zm.guard.finding import Search
from zm.guard.runs import Arguments, Run

# Each with its options that take a value.
_LAUNCHERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir --prompt",
    "doas": "-u -C",
    "env": "-u -C -S --unset --chdir --split-string",
    "xargs": "-I -J -n -P -L -d -E -s -a --max-args --max-procs --delimiter --arg-file",
    "parallel": "-j -n -N --jobs",
    "timeout": "-s -k --signal --kill-after",
    "flock": "-w -E --timeout --wait",
    "watch": "-n --interval",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "time": "-f -o --format --output",
    "exec": "-a",
    "npx": "-p --package",
    "uvx": "-p --python --from --with",
    **dict.fromkeys(["command", "builtin", "nohup", "setsid", "busybox", "caffeinate", "noglob", "bunx"], ""),
    **dict.fromkeys(["chronic", "unbuffer", "taskset"], ""),
}
# Their first operand is their own: a duration, a lock file, a mask.
_WITH_OWN_OPERAND = ("timeout", "flock", "taskset")
_RUNNERS = {
    *((tool, "run") for tool in ("uv", "poetry", "pipenv", "pdm", "pipx")),
    *((tool, "exec") for tool in ("bundle", "npm", "pnpm", "yarn")),
}
_RUNNER_OPTIONS = "-p --python --with --spec --project --directory --package --extra --group --env-file"
_FOLDER_OPTIONS = {"sudo": "-D --chdir", "env": "-C --chdir"}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_PYTHON = re.compile(r"python[0-9.]*")
# Homebrew installs the GNU programs under these names.
_GNU_NAME = re.compile(r"g(rm|mv|cp|ln|sed|awk|tar|find|xargs|timeout|install|sort|dd|tee|truncate|chmod|chown)")


def launched_by(run: Run) -> Iterator[Run]:
    """The runs that this one starts. Each may be a launcher in turn."""
    if run.program in _LAUNCHERS:
        yield from _launched(run, run.parsed(_LAUNCHERS[run.program], options_first=True))
    elif (run.program, *run.words[1:2]) in _RUNNERS:
        yield run.with_words(run.with_words(run.words[1:]).parsed(_RUNNER_OPTIONS, options_first=True).operands)
    elif _PYTHON.fullmatch(run.program) and "-m" in run.words[1:4]:
        yield run.with_words(run.words[run.words.index("-m") + 1 :])
    elif found := _GNU_NAME.fullmatch(run.program):
        yield run.with_words([found[1], *run.words[1:]])
    elif run.program in ("su", "runuser"):
        script = run.parsed("-c --command -s -u").value("-c --command")
        yield run.with_words(["sh", "-c", script] if script else ["sh"])
    elif run.program == "find":
        search = Search.of(run)
        for command in search.commands:
            yield from _for_each(run, command, "{}", search.found)


def _launched(run: Run, arguments: Arguments) -> Iterator[Run]:
    launcher, words = run.program, arguments.operands
    if launcher == "command" and arguments.has("-v -V"):
        return
    if launcher in _WITH_OWN_OPERAND or words[:1] == ["-"]:
        words = words[1:]
    if assignments := list(takewhile(_ASSIGNMENT.match, words)):
        given = {name: (value,) for name, _, value in (each.partition("=") for each in assignments)}
        run.effort.spend(len(run.variables) / 20)
        run, words = replace(run, variables={**run.variables, **given}), words[len(assignments) :]
    if launcher == "xargs":
        yield from _xargs(run, arguments, words)
    elif launcher == "parallel":
        command = list(takewhile(lambda word: word != ":::", words))
        items = words[len(command) + 1 :] or run.fed.splitlines()
        script = " ".join(command if any("{}" in word for word in command) else [*command, "{}"])
        yield from _for_each(run, ["sh", "-c", script], "{}", items)
    elif launcher == "watch" or (launcher == "env" and arguments.has("-S --split-string")):
        yield run.with_words(["sh", "-c", " ".join([arguments.value("-S --split-string"), *words])])
    elif words[:1] == ["-c"] or (launcher == "sudo" and not words and arguments.has("-s -i")):
        yield run.with_words(["sh", *words])
    else:
        yield run.with_words(words, within=arguments.values(_FOLDER_OPTIONS.get(launcher, "")))


def _xargs(run: Run, arguments: Arguments, words: list[str]) -> Iterator[Run]:
    delimiter = arguments.value("-d --delimiter")
    lines = run.fed.replace(delimiter, "\n") if len(delimiter) == 1 else run.fed
    if placeholder := arguments.value("-I -J --replace") or ("{}" if arguments.has("-i --replace") else ""):
        yield from _for_each(run, words, placeholder, [line.strip() for line in lines.splitlines()])
    elif arguments.value("-n --max-args") == "1":
        yield from (run.with_words([*words, item]) for item in lines.split())
    else:
        yield run.with_words([*(words or ["echo"]), *lines.split()])


def _for_each(run: Run, words: list[str], placeholder: str, items: list[str]) -> Iterator[Run]:
    places = sum(word.count(placeholder) for word in words)
    for item in items:
        run.effort.spend(characters=places * len(item))
        yield run.with_words(word.replace(placeholder, item) for word in words)
