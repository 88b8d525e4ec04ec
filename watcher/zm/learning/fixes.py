"""Known fixes: a command failed, something was done, and it then passed. Observed, so true, but not proved a cause."""

from dataclasses import dataclass

from zm.base.shell.steps import IDLE_LAUNCHERS, Step, only_looks, steps_of
from zm.capture.entries import ActionKind
from zm.capture.error_signature import is_about_the_call
from zm.sessions.commands import does_work, head_of, job_of
from zm.store.local.activity import Activity
from zm.store.records import SessionKey, ToolCall

_FAILURES_CONSIDERED = 10
# With more than this between failure and success, nobody could say what helped.
_MOST_STEPS = 8
_MOST_CALLS_BETWEEN = 30
_NARROWING_FLAGS = (
    "-k", "-run", "-t", "-m", "--help", "-h", "--version", "--dry-run", "--grep", "--filter", "--deselect",
)  # fmt: skip
_MOST_TRIES = 3  # A command that takes a wrong one's place comes within this many.
_SHARED_WORDS = 0.5


@dataclass(frozen=True)
class Fix:
    failure: ToolCall
    edited: list[str]
    commands: list[str]
    success: ToolCall
    is_replacement: bool = False  # Another command did the job.


def known_fix(activity: Activity, project_id: str, signature: str, command: str) -> Fix | None:
    """Returns the latest fix of an error with this signature, which this command has just met."""
    for failure in activity.failures(project_id, signature, _FAILURES_CONSIDERED):
        if fix := fix_after(activity, failure):
            return fix
        if _heads(failure.subject) & _heads(command) and (fix := replacement_after(activity, failure)):
            return fix
    return None


def replacement_after(activity: Activity, failure: ToolCall) -> Fix | None:
    """Where the command itself was wrong, returns the first like it that passed, before anything was edited."""
    if not is_about_the_call(failure.detail, failure.exit_code):
        return None
    session, kinds = SessionKey(failure.client, failure.session_id), (ActionKind.COMMAND, ActionKind.EDIT)
    for call in activity.facts_of(session, kinds, failure.position, _MOST_TRIES):
        if call.kind == ActionKind.EDIT:
            break
        if call.failed is False and _takes_the_place(failure, call.subject):
            return Fix(failure, [], [], call, is_replacement=True)
    return None


def _heads(command: str) -> set[tuple[str, ...]]:
    return {head_of(step) for step in _main_steps(command) if not step.is_piped_into and step.program != "cd"}


def _takes_the_place(failure: ToolCall, passed: str) -> bool:
    failed = failure.subject
    before, after = (
        [step for step in _main_steps(each) if not step.is_piped_into and step.program != "cd"]
        for each in (failed, passed)
    )
    if (
        not before
        or not after
        or _work(failed) == _work(passed)
        or _hides_status(_main_steps(failed), _main_steps(passed))
    ):
        return False
    # Of several steps, the one that failed is the one that the error names.
    blamed = [
        step
        for step in before
        if len(before) == 1 or any(len(word) > 2 and word in failure.detail for word in step.words)
    ]
    return any(_is_like(one, other) for one in blamed for other in after if other.program != "echo")


def _is_like(failed: Step, passed: Step) -> bool:
    if passed.only_looks and not (failed.only_looks and "--help" not in passed.words):
        return False
    if does_work(passed) and (job := job_of(head_of(failed))) and job == job_of(head_of(passed)):
        return True
    own, other = set(failed.words), set(passed.words)
    return (
        own != other and len(own & other) >= _SHARED_WORDS * max(len(own), len(other)) and "install" not in other - own
    )


def _hides_status(before: list[Step], after: list[Step]) -> bool:
    """A pipeline reports only its last program's status, and `;` and `||` hide one too."""
    return (after[-1].is_piped_into or after[-1].runs_regardless) and after[-1].words != before[-1].words


def fix_after(activity: Activity, failure: ToolCall) -> Fix | None:
    session, kinds = SessionKey(failure.client, failure.session_id), (ActionKind.COMMAND, ActionKind.EDIT)
    edited, commands = dict[str, None](), list[str]()
    for call in activity.facts_of(session, kinds, failure.position, _MOST_CALLS_BETWEEN):
        if call.failed is not False:
            continue
        if call.kind == ActionKind.EDIT:
            edited |= dict.fromkeys(call.subject.splitlines())
        elif _is_retry(failure, call.subject):
            was_changed = _work(call.subject) != _work(failure.subject)
            # If it passed with nothing done, it was only flaky.
            return Fix(failure, list(edited), commands, call) if edited or commands or was_changed else None
        elif not only_looks(call.subject):
            commands.append(call.subject)
        if len(edited) + len(commands) > _MOST_STEPS:
            break
    return None


def _main_steps(command: str) -> list[Step]:
    return [step for step in steps_of(command) if not step.is_substituted]


def _work(command: str) -> list[object]:
    """Returns what must differ between two commands for the change to count as a fix."""
    return [
        (step.words, step.assignments, step.folder, [each for each in step.launchers if each[0] not in IDLE_LAUNCHERS])
        for step in _main_steps(command)
        if not step.is_piped_into
    ]


def _is_retry(failure: ToolCall, command: str) -> bool:
    """Whether this command's success shows that the failure is over."""
    before, after = _main_steps(failure.subject), _main_steps(command)
    if not before or not after or _hides_status(before, after):
        return False
    wanted = [step for step in before if not step.is_piped_into and step.program != "cd"]
    return bool(wanted) and all(any(_is_same_job(step, other, failure.detail) for other in after) for step in wanted)


def _is_same_job(failed: Step, passed: Step, error: str) -> bool:
    """Whether both have the same words, but for those that the error complains of and for added flags."""
    if failed.words == passed.words:
        return True
    removed, added = set(failed.words) - set(passed.words), set(passed.words) - set(failed.words)
    if added.intersection(_NARROWING_FLAGS) or len(removed) > 1 or len(removed) == len(failed.words):
        return False
    if removed:
        word = next(iter(removed))
        is_option_or_program = word.startswith("-") or word == failed.words[0]
        return is_option_or_program and word in error and len(added) <= 1
    is_wrapped = passed.words[-len(failed.words) :] == failed.words and not passed.only_looks  # As by `xvfb-run`.
    return is_wrapped or all(word.startswith("-") for word in added)
