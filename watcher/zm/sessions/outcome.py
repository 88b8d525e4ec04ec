"""What a session's commands show of its outcome: the commits that it made, and what still fails."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from zm.base.shell.arguments import parse_arguments
from zm.base.shell.steps import steps_of
from zm.capture.commits import commits_in
from zm.capture.entries import ActionKind
from zm.sessions.commands import does_work, head_of, job_of
from zm.store.records import ToolCall

_COMMITTING = ("commit", "cherry-pick", "revert", "merge", "rebase")
_HERE_DOCUMENT = re.compile(r"<<-? ?['\"]?\w+['\"]?\n\s*(.+)")
_SCRATCH_REPOSITORY = re.compile(r"\bmktemp\b|\b(?:cd|mkdir) .*\bgit init\b", re.DOTALL)
_MOST_COMMANDS = 40


class Commit(NamedTuple):
    hash: str  # Short, and empty where git was quiet.
    subject: str


def commits_and_rest(calls: Sequence[ToolCall]) -> tuple[list[Commit], Sequence[ToolCall]]:
    """Returns the commits, and the calls after the last of them. What came before that counts as settled."""
    commits, settled = list[Commit](), 0
    for count, call in enumerate(calls, 1):
        if call.kind == ActionKind.COMMAND and (made := commits_made_by(call)):
            commits[len(commits) - ("--amend" in call.subject) :] = made
            settled = count - bool(call.failed)  # What follows a commit, such as a push, may still have failed.
    return commits, calls[settled:]


def still_failing(commands: Sequence[ToolCall]) -> ToolCall | None:
    """Returns the latest test, lint or build that failed and was not run again, or else a last command that failed."""
    run_later: set[str | None] = set()
    for call in commands[: -_MOST_COMMANDS - 1 : -1] if any(each.exit_code for each in commands) else ():
        steps = [
            each for each in steps_of(call.subject) if does_work(each) or each.git_subcommand in ("push", *_COMMITTING)
        ]
        jobs = {job_of(head_of(step)) for step in steps}
        if call.exit_code and jobs and (run_later.isdisjoint(jobs - {None}) if jobs != {None} else not run_later):
            return call
        if call.failed is False:
            run_later |= jobs | ({"build"} if "test" in jobs else set())
    return None


def commits_made_by(call: ToolCall) -> list[Commit]:
    if "git" not in call.subject or call.failed is None or _SCRATCH_REPOSITORY.search(call.subject):
        return []
    reported, is_cut = commits_in(call.detail), call.subject.endswith("…")
    every_step = steps_of(call.subject) if reported or "commit" in call.subject else ()
    steps = [step for step in every_step if step.git_subcommand in _COMMITTING]
    if reported:
        return [Commit(*each) for each in reported] if steps or is_cut else []
    # Git was quiet, or the version that read this kept no output. The status must then be the commit's own.
    if call.failed or not steps or steps[-1].git_subcommand != "commit" or "--dry-run" in steps[-1].words:
        return []
    if any(step.runs_regardless or step.is_piped_into for step in every_step[every_step.index(steps[-1]) + 1 :]):
        return []
    here = _HERE_DOCUMENT.search(call.subject)
    messages = [here[1]] if here else parse_arguments(steps[-1].words[1:], "-m --message").values("-m --message")
    return [Commit("", message.strip().partition("\n")[0]) for message in messages[:1]]
