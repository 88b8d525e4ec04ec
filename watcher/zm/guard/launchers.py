"""Follows a run into those that it starts, as `sudo`, `xargs` and `find -exec` do."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from zm.base.shell.arguments import Arguments
from zm.base.shell.launchers import Launch, launch_by
from zm.guard.finding import Search
from zm.guard.runs import Run


def launched_by(run: Run) -> Iterator[Run]:
    """The runs that this one starts. Each may be a launcher in turn."""
    if launch := launch_by(run.words, run.effort):
        yield from _launched(run, launch)
    elif run.program in ("su", "runuser"):
        script = run.parsed("-c --command -s -u").value("-c --command")
        yield run.with_words(["sh", "-c", script] if script else ["sh"])
    elif run.program == "find":
        search = Search.of(run)
        for command in search.commands:
            yield from _for_each(run, command, "{}", search.found)


def _launched(run: Run, launch: Launch) -> Iterator[Run]:
    launcher, words, arguments = run.program, launch.words, launch.options
    if launch.assignments:
        given = {name: (value,) for name, _, value in (each.partition("=") for each in launch.assignments)}
        run.effort.spend(len(run.variables) / 20)
        run = replace(run, variables={**run.variables, **given})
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
        yield run.with_words(words, within=launch.folders)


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
