"""One program's run within a command line, with the programs that only launch it taken off."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from fnmatch import filter as matching_names
from itertools import islice

# Stands for whatever only running the command would tell. No real argument can hold it.
UNKNOWN = "\0"

# With their options that take a value.
_LAUNCHERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir --prompt",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "xargs": "-I -n -P -L -d -E -s -a --max-args --max-procs --delimiter --arg-file",
    "timeout": "-s -k --signal --kill-after",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "time": "-f -o",
    "exec": "-a",
    **dict.fromkeys(["command", "builtin", "nohup", "setsid", "busybox", "caffeinate"], ""),
}
_CHANGES_FOLDER = {"sudo": ("-D", "--chdir"), "env": ("-C", "--chdir")}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MOST_EXPANDED = 64
_MOST_LISTED = 5000


@dataclass(frozen=True, slots=True)
class Run:
    words: tuple[str, ...]
    folder: str
    redirected_to: tuple[str, ...] = ()
    fed: str = UNKNOWN  # Its standard input.
    forks_itself: bool = False

    @property
    def program(self) -> str:
        return os.path.basename(self.words[0]) if self.words else ""

    @property
    def operands(self) -> list[str]:
        options, rest = self._split()
        return [word for word in options if not word.startswith("-")] + list(rest)

    def parsed(self, with_value: str) -> tuple[dict[str, str], list[str]]:
        """Its options and operands, for a program of which these options take a value."""
        options, operands = dict[str, str](), list[str]()
        words, rest = self._split()
        while words and len(operands) < _MOST_LISTED:
            found, words = leading_options(words, with_value.split())
            options.update(found)
            operands, words = [*operands, *words[:1]], words[1:]
        return options, [*operands, *rest]

    def has(self, letters: str, *long_options: str) -> bool:
        """Whether it is given any of these options, alone or run together as in -rf."""
        return any(
            word.partition("=")[0] in long_options if word.startswith("--") else not set(letters).isdisjoint(word[1:])
            for word in self._split()[0]
            if word.startswith("-")
        )

    def paths(self, names: Sequence[str]) -> list[str]:
        """Absolute, with braces and a last component's wildcards expanded. Unknown ones are left out."""
        joined = [os.path.join(self.folder, each) for name in names if name for each in _without_braces(name)]
        return [each for path in joined if UNKNOWN not in path for each in (path, *_matches(path))]

    def _split(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        end = self.words.index("--") if "--" in self.words else len(self.words)
        return self.words[1:end], self.words[end + 1 :]


def leading_options(words: Sequence[str], with_value: Collection[str]) -> tuple[list[tuple[str, str]], tuple[str, ...]]:
    """The options before the first operand, each with its value; and the rest."""
    options, index = [], 0
    while index < len(words) and (word := words[index]).startswith("-"):
        index += 1
        if word == "--":
            break
        is_long = word.startswith("--")
        name, _, value = word.partition("=")
        if not is_long:
            at = next((at for at in range(1, len(word)) if f"-{word[at]}" in with_value), None)
            name, value = (f"-{word[at]}", word[at + 1 :]) if at else (word, "")
        if name in with_value and not value and index < len(words):
            value, index = words[index], index + 1
        options.append((name, value))
    return options, tuple(words[index:])


def launched_by(run: Run) -> Run:
    while (launcher := run.program) in _LAUNCHERS:
        listed, words = leading_options(run.words[1:], _LAUNCHERS[launcher].split())
        options, folder = dict(listed), run.folder
        if launcher == "command" and options.keys() & {"-v", "-V"}:
            break
        for option in options.keys() & _CHANGES_FOLDER.get(launcher, ()):
            folder = os.path.join(folder, options[option])
        words = words[next((at for at, word in enumerate(words) if not _ASSIGNMENT.match(word)), len(words)) :]
        if launcher == "timeout":
            words = words[1:]
        elif launcher == "xargs" and options.get("-I"):
            words = tuple(word.replace(options["-I"], run.fed.strip()) for word in words)
        elif launcher == "xargs" and words:
            words += tuple(run.fed.split())
        run = replace(run, words=words, folder=folder)
    return run


def _without_braces(word: str) -> list[str]:
    done, waiting = list[str](), [word]
    while waiting and len(done) + len(waiting) < _MOST_EXPANDED:
        each = waiting.pop()
        if found := _BRACES.search(each):
            waiting += [each[: found.start()] + choice + each[found.end() :] for choice in found[1].split(",")]
        else:
            done.append(each)
    return done + waiting


def _matches(path: str) -> list[str]:
    folder, pattern = os.path.split(path)
    if set("*?[").isdisjoint(pattern):
        return []
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in islice(entries, _MOST_LISTED)]
    except OSError:
        return []
    visible = [name for name in names if pattern.startswith(".") or not name.startswith(".")]
    return [os.path.join(folder, name) for name in matching_names(visible, pattern)[:_MOST_EXPANDED]]
