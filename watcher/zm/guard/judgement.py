"""Holds a call against the rules, and words the refusal."""

import os
import pwd
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from zm.base.settings import Settings
from zm.base.shell.effort import LONGEST_COMMAND, CannotJudge, Effort
from zm.base.text import clip, one_line, storable
from zm.guard.expansion import Variables
from zm.guard.path_policy import PathPolicy
from zm.guard.rules import RULES
from zm.guard.runs import Run
from zm.guard.script import follow
from zm.guard.writes import files_removed, files_written
from zm.memory.fence import as_data


class _Harm(Exception):
    """Ends a judgement. The arguments are what the call would do, and the setting that would allow it."""


def judge(settings: Settings, folder: str, command: str, edited_paths: Sequence[str], runs_in: str = "") -> str:
    try:
        _check_call(settings, folder, command, edited_paths, runs_in)
    except _Harm as error:
        harm, setting = error.args
        return (
            f"zero-memory's guard refused this call: it would {as_data(clip(one_line(storable(harm)), 300))}. "
            f"Do not work around it. If it is needed, ask the user to do it, or to allow it with {setting}."
        )
    except CannotJudge as error:
        return (
            f"zero-memory's guard refused this call: {error}. "
            "Split it into smaller calls, and write long texts with a tool for editing files."
        )
    return ""


def _check_call(settings: Settings, folder: str, command: str, edited_paths: Sequence[str], runs_in: str) -> None:
    if len(command) > LONGEST_COMMAND:
        raise CannotJudge(f"it is too long to judge, at {len(command):,} characters. The limit is {LONGEST_COMMAND:,}")
    effort = Effort()
    policy = PathPolicy(folder, settings.guard_paths, effort)
    check, variables = partial(_check_run, settings, policy), _known_variables(policy, runs_in)
    if edited_paths:  # An edit is judged as a redirection into its files.
        check(Run((), policy.folder, variables, effort, tuple(_with_home(name, policy) for name in edited_paths)))
    follow(storable(command.replace("\0", "")), variables, policy.root, effort, check)


def _with_home(name: str, policy: PathPolicy) -> str:
    return storable(policy.home + name[1:] if name.partition("/")[0] == "~" else name)


def _known_variables(policy: PathPolicy, runs_in: str) -> Variables:
    folder = os.path.normpath(os.path.join(policy.folder, _with_home(runs_in, policy)))
    variables = {"HOME": (policy.home,), "PWD": (folder,)}
    with suppress(KeyError):  # A container's user may have no name.
        variables["USER"] = variables["LOGNAME"] = (pwd.getpwuid(os.getuid()).pw_name,)
    return variables


def _check_run(settings: Settings, policy: PathPolicy, run: Run) -> None:
    for name, rule in RULES.items():
        if name not in settings.guard_allow and (harm := rule(run, policy)):
            raise _Harm(harm, f'"{name}" in the setting guardAllow')
    for files_of, protecting in ((files_removed, policy.protecting_from_removal), (files_written, policy.protecting)):
        for path in dict.fromkeys(files_of(run)):
            if pattern := protecting(path):
                raise _Harm(f"change {path}, which is protected by the pattern {pattern}", "the setting guardPaths")
