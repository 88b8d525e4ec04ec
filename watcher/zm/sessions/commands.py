"""What the commands in a session were for, and which of them work in a project."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from zm.base.redaction import REDACTED
from zm.base.shell.steps import IDLE_LAUNCHERS, Step, steps_of
from zm.capture.error_signature import is_about_the_call
from zm.store.records import ToolCall

# They do the same in every project, and so say nothing about this one.
_UTILITIES = frozenset(
    """
    . basename bat break cd chmod chown cmp code comm continue cp curl df dirname du eval exit export false gh git glab
    gzip hexdump id kill killall ln lsof md5 md5sum mkdir mktemp mv od open paste pgrep ping pkill popd ps pushd read
    readlink realpath rm rmdir rsync scp seq set sha256sum shasum source ssh strings tar tee touch tr trap uname unset
    unzip wait wget whoami xargs xxd yes zip zm …
    """.split()  # noqa: SIM905
)
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:_-]*")
_INLINE_CODE = ("-c", "-e", "-", "--version", "-V")
_JOBS = {
    "test": re.compile(r"test|jest|spec\b|\btox\b|\bnox\b"),
    "lint": re.compile(r"lint|clippy|\bvet\b|ruff check|mypy|flake8|\btsc\b|typecheck"),
    "build": re.compile(r"build|compile"),
    "format": re.compile(r"fmt|format|prettier"),
}
_LONGEST_FORM = 160
_USUAL_SESSIONS = 3
_USUAL_SHARE = 1 / 3


@dataclass
class WorkingCommand:
    command: str
    head: tuple[str, ...]
    last_at: float
    sessions: set[str] = field(default_factory=set)
    has_passed: bool = False  # A pipe hides a command's status, so a run before one does not show this.


class _Form(NamedTuple):
    command: str
    head: tuple[str, ...]
    shows_status: bool


def head_of(step: Step) -> tuple[str, ...]:
    """Returns the program and its subcommands, such as `npm run test`."""
    rest = step.words[2:] if step.words[1:2] == ("-m",) else step.words[1:]
    return (step.program, *takewhile(_SUBCOMMAND.fullmatch, rest[:3]))


def job_of(head: Sequence[str]) -> str | None:
    return next((job for job, pattern in _JOBS.items() if pattern.search(" ".join(head))), None)


def does_work(step: Step) -> bool:
    is_aside = step.is_piped_into or step.is_substituted or not step.words
    return not (
        is_aside
        or step.only_looks
        or step.program in _UTILITIES
        or (step.writes_file and step.program in ("cat", "echo", "printf", "sed", "awk"))
    )


def working_commands(latest_first: Iterable[ToolCall], roots: Sequence[str]) -> list[WorkingCommand]:
    """Returns each form that has passed, those of the most sessions first. `roots` are the project's checkouts."""
    found: dict[str, WorkingCommand] = {}
    broken: set[str] = set()
    for call in latest_first:
        forms = _forms(call.subject, call.folder, tuple(roots))
        if call.failed:
            # Tests fail every day. A task that has been renamed since it last worked is another matter.
            if len(forms) == 1 and forms[0].command not in found and is_about_the_call(call.detail, call.exit_code):
                broken.add(forms[0].command)
            continue
        for form in forms:
            entry = found.setdefault(form.command, WorkingCommand(form.command, form.head, call.at))
            entry.sessions.add(call.session_id)
            entry.has_passed |= form.shows_status
    working = [each for each in found.values() if each.has_passed and each.command not in broken]
    return sorted(working, key=lambda each: (len(each.sessions), each.last_at), reverse=True)


def usual(commands: Sequence[WorkingCommand]) -> list[WorkingCommand]:
    """Keeps the forms that are a habit: run just so in several sessions, and in many that ran the same program so."""
    by_head: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for each in commands:
        by_head[each.head] |= each.sessions
    return [
        each for each in commands if len(each.sessions) >= max(_USUAL_SESSIONS, _USUAL_SHARE * len(by_head[each.head]))
    ]


@lru_cache(maxsize=4096)
def _forms(command: str, began_in: str, roots: tuple[str, ...]) -> tuple[_Form, ...]:
    steps = [step for step in steps_of(command) if not step.is_substituted]
    forms = []
    for index, step in enumerate(steps):
        if not does_work(step) or any(word in _INLINE_CODE for word in step.words[1:2]):
            continue
        folder = _within(os.path.normpath(os.path.join(began_in, step.folder)), roots)
        launchers = [word for each in step.launchers if each[0] not in IDLE_LAUNCHERS for word in each]
        words = [*step.assignments, *launchers, *step.words]
        text = shlex.join(words) if folder == "." else f"cd {shlex.quote(folder)} && {shlex.join(words)}"
        is_portable = not (folder.startswith(("/", "..")) or re.search(r"[$\n…]|/tmp/", text) or REDACTED in text)
        if is_portable and len(text) <= _LONGEST_FORM:
            is_hidden = any(later.is_piped_into or later.runs_regardless for later in steps[index + 1 : index + 2])
            is_hidden |= any(later.runs_regardless for later in steps[index + 1 :])
            forms.append(_Form(text, head_of(step), not is_hidden))
    return tuple(forms)


def _within(folder: str, roots: Sequence[str]) -> str:
    inside = (os.path.relpath(folder, root) for root in roots if f"{folder}/".startswith(f"{root}/"))
    return min(inside, key=len, default=folder)
