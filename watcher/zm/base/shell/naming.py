"""Whether a command line runs a command that someone has named, such as `git push` or `deploy`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from os.path import basename, join, splitext

from zm.base.shell.arguments import GIT_OPTIONS, parse_arguments
from zm.base.shell.steps import Step, steps_of

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish")
_INTERPRETER = re.compile(r"python[0-9.]*|node|tsx|ruby|perl|source|\.")
_REHEARSALS = ("--help", "--dry-run")
_FILE_UTILITIES = ("mkdir", "rmdir", "rm", "cp", "mv", "ln", "touch", "chmod", "tee", "pushd")
_MOST_SHELLS_DEEP = 3
_PLAIN_WORD = re.compile(r"[A-Za-z0-9_]+")


def named_steps(name: str) -> list[Step]:
    """Returns the programs' runs that a name stands for. It has none if it is no command."""
    steps = [step for step in _runs(name) if step.program[:1] not in ("", "-") and step.program != "cd"]
    return [step for step in steps if not (step.is_piped_into or step.is_substituted)]


def telltale_words(name: str) -> list[list[str]]:
    """A command line that runs the named command holds all the words of one of these lists."""
    return [_PLAIN_WORD.findall(" ".join([step.program, *step.words[1:]])) for step in named_steps(name)]


def steps_that_run(name: str, command_line: str) -> list[Step]:
    named = named_steps(name)
    return [step for step in _runs(command_line) if any(_is_run_by(each, step) for each in named)]


def _runs(command_line: str, folder: str = "", depth: int = 0) -> Iterator[Step]:
    """Yields the steps, with what a shell or an interpreter is given to run in place of that program."""
    for found in steps_of(command_line):
        step = replace(found, folder=join(folder, found.folder))
        is_shell = step.program in _SHELLS
        if not (is_shell or step.program == "eval" or _INTERPRETER.fullmatch(step.program)):
            yield step
            continue
        arguments = parse_arguments(step.words[1:], "-o -O" if is_shell else "", options_first=True)
        if step.program == "eval" or (is_shell and arguments.has("-c")):
            script = " ".join(arguments.operands[:1] if is_shell else arguments.operands)
            yield from _runs(script, step.folder, depth + 1) if depth < _MOST_SHELLS_DEEP else ()
        elif arguments.operands and not arguments.has("-c -n"):
            yield replace(step, words=tuple(arguments.operands), launchers=(*step.launchers, step.words[:1]))
        else:
            yield step


def _is_run_by(named: Step, step: Step) -> bool:
    if any(word in step.words and word not in named.words for word in _REHEARSALS):
        return False
    if len(named.words) == 1:
        programs = [step.program, splitext(step.program)[0], *(basename(each[0]) for each in step.launchers)]
        return named.program in (*programs, _action_of(step))
    if (named.program, named.git_subcommand) != (step.program, step.git_subcommand):
        return False
    wanted, given = (parse_arguments(_after_program(each)) for each in (named, step))
    operands = iter(given.operands)
    return all(word in operands for word in wanted.operands) and all(
        any(option == name and value in ("", its) for option, its in given.options) for name, value in wanted.options
    )


def _after_program(step: Step) -> Sequence[str]:
    if step.program == "git":
        return parse_arguments(step.words[1:], GIT_OPTIONS, options_first=True).operands
    return step.words[1:]


def _action_of(step: Step) -> str | None:
    """Returns the subcommand or task, such as `commit` in `git commit` and `deploy` in `npm run deploy`."""
    if step.program == "git":
        return step.git_subcommand
    if step.only_looks or step.program in (*_FILE_UTILITIES, *_SHELLS):
        return None
    return next((word for word in step.operands if word != "run"), None)
