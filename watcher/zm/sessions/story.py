"""What a session was asked, what it did and where it stopped. Everything in it was observed, none of it inferred."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from zm.base.text import clip, one_line
from zm.capture.details import title_of
from zm.capture.entries import ActionKind
from zm.search.terms import words
from zm.sessions.outcome import Commit, commits_and_rest, still_failing
from zm.store.local.conversations import Conversations
from zm.store.records import ANSWER_KEY, SCRIPTED_KEY, ToolCall, Turn, Work

ACKNOWLEDGEMENTS = frozenset(
    """
    again agreed ahead all alright and awesome carry cheers continue cool correct do done exactly fine for go going
    good got great hello hey hi hmm it job k keep kk let lets lgtm looks me much next nice no nope now ok okay on
    perfect please pls proceed resume right s so sorry sounds sure thank thanks that then this thx to try ty very
    well work works y yea yeah yep yes you yup 好 好的 继续 谢谢 はい
    """.split()  # noqa: SIM905
)
# The prompt with which `zm resume` opens another client. The id of the session to carry on follows.
CARRY_ON = "Carry on the work that your instructions describe, from session "
_GO_ON = frozenset(["continue", "go", "going", "proceed", "resume", "carry", "next", "继续"])
_CLIENT_COMMAND = re.compile(r"/[a-z-]+ ")  # Such as "/model sonnet", which asks nothing of the agent.
_TERSE_WORDS = 4  # A request this short ("commit and push") says little without the one before it.
_REPLY_WORDS = 14  # One this short may be a choice among what the agent has just offered.
_MOST_REQUESTS = 30
_MOST_CALLS = 400
_SESSIONS_BEFORE = 10
_TODO_KINDS = (ActionKind.TODO_LIST, ActionKind.TODO_ADDED, ActionKind.TODO_DONE)


class Plan(NamedTuple):
    text: str
    is_approved: bool | None  # None while it awaits an answer.


@dataclass
class Story:
    work: Work
    started_at: float = 0.0
    requests: list[str] = field(default_factory=list)  # The first and the latest ones, in order.
    inherited_request: str | None = None  # For a session with none of its own: that of the one before.
    offer: str | None = None  # What the agent had just asked, where the last request is a short reply to that.
    choices: list[tuple[str, str]] = field(default_factory=list)  # The agent's questions, with the person's answers.
    plan: Plan | None = None
    answer: str | None = None
    is_answered: bool = True
    files: list[str] = field(default_factory=list)  # The latest first, and the project's own before any outside it.
    uncommitted: list[str] = field(default_factory=list)  # Those of its own that it edited after its last commit.
    commits: list[Commit] = field(default_factory=list)
    todos: list[str] = field(default_factory=list)
    failing: ToolCall | None = None
    is_edited_since: bool = False  # Since that failure, and so perhaps mended.
    stop: str | None = None  # The subject of the stop that ended it.
    is_scripted: bool = False
    has_prompts: bool = False  # Git's hooks record commits, which nobody asked of an agent.
    is_small_talk: bool = False

    @property
    def title(self) -> str:
        opening = next(iter(self.requests), None)
        if self.plan and (opening is None or len(words(opening[:300])) <= _TERSE_WORDS):
            opening = title_of(self.plan.text)
        return clip(one_line((opening or self.inherited_request or self.answer or "")[:400]), 100)

    @property
    def is_a_persons(self) -> bool:
        return self.has_prompts and not self.is_scripted

    @property
    def was_cut_short(self) -> bool:
        """Whether the transcript itself shows work that is still to do."""
        has_open_plan = self.plan is not None and self.plan.is_approved is not False and not self.files
        is_failing = self.failing and not self.is_edited_since
        return bool(self.stop or is_failing or self.todos or has_open_plan or not self.is_answered)


def is_substantive(text: str, more_acknowledgements: Collection[str] = ()) -> bool:
    extra = {word.lower() for word in more_acknowledgements}
    return any(word not in ACKNOWLEDGEMENTS and word not in extra and not word.isdigit() for word in words(text[:300]))


def read_story(conversations: Conversations, work: Work, acknowledgements: Collection[str]) -> Story:
    prompts = conversations.last_turns(work, "user", _MOST_REQUESTS)[::-1]
    if len(prompts) == _MOST_REQUESTS:
        prompts[:0] = [
            each for each in conversations.first_turns(work, "user", 5) if each.position < prompts[0].position
        ]
    calls = conversations.last_facts(work, [ActionKind.COMMAND, ActionKind.EDIT], _MOST_CALLS)[::-1]
    marks = conversations.last_facts(work, [ActionKind.PLAN, ActionKind.SLASH_COMMAND, ActionKind.STOP], 50)[::-1]
    answer = next(iter(conversations.last_turns(work, "assistant", 1)), None)
    requests = _requests(prompts, acknowledgements)
    orders = [each for each in marks if each.kind != ActionKind.STOP]
    asked = sorted(
        [(each.position, each.text) for each in requests]
        + [(each.position, each.subject) for each in orders if each.kind == ActionKind.SLASH_COMMAND]
    )
    story = Story(
        work,
        started_at=conversations.started_at(work),
        requests=[text for _, text in asked],
        choices=_choices(conversations, work, prompts),
        plan=_plan(conversations, work, orders, calls),
        answer=answer.text if answer else None,
        files=_files(conversations.last_facts(work, [ActionKind.EDIT], _MOST_CALLS)),
        todos=_open_todos(conversations.last_facts(work, _TODO_KINDS, 100)[::-1]),
        has_prompts=bool(prompts or orders),
        is_scripted=_is_scripted(conversations, work, [*prompts[-1:], *orders[-1:]]),
    )
    # A plan that the agent proposes is its answer. One that opens a session is the request.
    last_asked = max(
        [
            0,
            *(position for position, _ in asked),
            *(each.position for each in orders if each.failed is False and not requests),
        ]
    )
    last_said = max(
        [
            answer.position if answer else 0,
            *(each.position for each in orders if each.kind == ActionKind.PLAN and requests),
        ]
    )
    story.is_answered = last_said > last_asked or not story.has_prompts
    last_event = max([last_said, *(each.position for each in prompts[-1:]), *(each.position for each in calls[-1:])])
    if marks and marks[-1].kind == ActionKind.STOP and marks[-1].position > last_event:
        story.stop = marks[-1].subject
    if requests and len(words(requests[-1].text[:300])) <= _REPLY_WORDS:
        before = conversations.turn_before(work, "assistant", requests[-1].position)
        story.offer = before.text if before and "?" in before.text[-300:] else None
    _add_outcome(story, calls)
    if not asked and not story.plan:
        story.is_small_talk = not (story.files or calls or _got_on_with_it(prompts, answer))
        story.inherited_request = _request_before(conversations, work, prompts, acknowledgements) if prompts else None
    return story


def _requests(prompts: Sequence[Turn], acknowledgements: Collection[str]) -> list[Turn]:
    typed = (each for each in prompts if not (each.key.endswith(ANSWER_KEY) or each.text.startswith(CARRY_ON)))
    return [
        each for each in typed if not _CLIENT_COMMAND.match(each.text) and is_substantive(each.text, acknowledgements)
    ]


def _choices(conversations: Conversations, work: Work, prompts: Sequence[Turn]) -> list[tuple[str, str]]:
    answers = [each for each in prompts if each.key.endswith(ANSWER_KEY)]
    questions = (conversations.turn_before(work, "assistant", each.position) for each in answers)
    return [
        (
            question.text if question and question.key.startswith(answer.key.removesuffix(ANSWER_KEY)) else "",
            answer.text,
        )
        for question, answer in zip(questions, answers, strict=True)
    ]


def _plan(
    conversations: Conversations, work: Work, orders: Sequence[ToolCall], calls: Sequence[ToolCall]
) -> Plan | None:
    proposal = next((each for each in reversed(orders) if each.kind == ActionKind.PLAN), None)
    if proposal is None:
        return None
    text = next((each.text for each in conversations.last_turns(work, "plan", 1)), proposal.subject)
    # Some clients record no approval. The agent then simply leaves plan mode, in which it could edit nothing.
    was_begun = any(
        each.position > proposal.position and _files([each]) and not os.path.isabs(each.subject)
        for each in calls
        if each.kind == ActionKind.EDIT
    )
    return Plan(text, True if was_begun else None if proposal.failed is None else not proposal.failed)


def _is_scripted(conversations: Conversations, work: Work, latest: Sequence[Turn | ToolCall]) -> bool:
    marked = {each.key for each in conversations.last_facts(work, [ActionKind.SCRIPTED], 5)}
    return any(each.key + SCRIPTED_KEY in marked for each in latest)


def _add_outcome(story: Story, calls: Sequence[ToolCall]) -> None:
    story.commits, since = commits_and_rest(calls)
    edits = [each for each in since if each.kind == ActionKind.EDIT and not each.failed]
    story.uncommitted = [path for path in _files(edits[::-1]) if not os.path.isabs(path)]
    story.failing = still_failing([each for each in since if each.kind == ActionKind.COMMAND])
    story.is_edited_since = bool(story.failing and edits and edits[-1].position > story.failing.position)


def _got_on_with_it(prompts: Sequence[Turn], answer: Turn | None) -> bool:
    """A session needs to be told no more than "continue", and then its work is the latest there is."""
    was_told_to = any(_GO_ON.intersection(words(turn.text[:300])) for turn in prompts[-5:])
    return answer is not None and (not prompts or (was_told_to and len(words(answer.text[:300])) > _TERSE_WORDS))


def _request_before(
    conversations: Conversations, work: Work, prompts: Sequence[Turn], acknowledgements: Collection[str]
) -> str | None:
    named = prompts[0].text.removeprefix(CARRY_ON).rstrip(".") if prompts[0].text.startswith(CARRY_ON) else ""
    for other in conversations.recent_work(
        work.project_id, 0, -1 if named else _SESSIONS_BEFORE, None if named else work.branch
    ):
        if other.last_at < work.last_at and other.session_id.startswith(named):
            for request in _requests(conversations.last_turns(other, "user", _MOST_REQUESTS), acknowledgements):
                return request.text
    return None


def _files(latest_first: Sequence[ToolCall]) -> list[str]:
    paths = dict.fromkeys(path for edit in latest_first if not edit.failed for path in edit.subject.splitlines())
    return sorted(paths, key=os.path.isabs)


def _open_todos(calls: Sequence[ToolCall]) -> list[str]:
    todos: dict[str, str] = {}
    for call in calls:
        if call.failed:
            continue
        if call.kind == ActionKind.TODO_LIST:
            todos = {todo: todo for todo in call.subject.splitlines()}
        elif call.kind == ActionKind.TODO_ADDED:
            todos[call.detail or call.key] = call.subject
        else:
            todos.pop(call.subject, None)
    return list(todos.values())
