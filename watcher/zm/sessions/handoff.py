"""Where a session's work stopped. Everything in it was observed, none of it inferred."""

import os
import re
from collections.abc import Collection
from dataclasses import astuple, dataclass
from functools import lru_cache
from itertools import islice

from zm.capture.entries import ActionKind
from zm.search.terms import words
from zm.store.local.conversations import Conversations
from zm.store.records import SessionKey, ToolCall, Turn, Work

ACKNOWLEDGEMENTS = frozenset(
    """
    again agreed ahead all alright and awesome carry cheers continue cool correct do done exactly fine for go going
    good got great hello hey hi hmm it job k keep kk let lets lgtm looks me much next nice no nope now ok okay on
    perfect please pls proceed resume right s so sorry sounds sure thank thanks that then this thx to try ty very
    well work works y yea yeah yep yes you yup 好 好的 继续 谢谢 はい
    """.split()  # noqa: SIM905
)
_GO_ON = frozenset(["continue", "go", "going", "proceed", "resume", "carry", "next", "继续"])
_CLIENT_COMMAND = re.compile(r"/[a-z-]+ ")  # Such as "/model sonnet", which asks nothing of the agent.
# A request this short ("commit and push") says little without the one before it.
_TERSE_WORDS = 4
# After this many requests, the last one seldom names the subject any more.
_LONG_SESSION_REQUESTS = 4
_SESSIONS_CONSIDERED = 10
_TODO_KINDS = (ActionKind.TODO_LIST, ActionKind.TODO_ADDED, ActionKind.TODO_DONE)


@dataclass(frozen=True)
class Handoff:
    work: Work
    request: str | None
    earlier_request: str | None
    first_request: str | None
    plan: str | None
    answer: str | None
    answer_is_earlier: bool  # The session stopped before it answered the request.
    files: list[str]
    todos: list[str]
    inherited_request: str | None = None  # For a session with none of its own: that of the one before.


def is_substantive(text: str, more_acknowledgements: Collection[str] = ()) -> bool:
    extra = {word.lower() for word in more_acknowledgements}
    return any(word not in ACKNOWLEDGEMENTS and word not in extra and not word.isdigit() for word in words(text[:300]))


class Handoffs:
    def __init__(self, conversations: Conversations, more_acknowledgements: Collection[str]) -> None:
        self._conversations = conversations
        self._acknowledgements = more_acknowledgements
        self._remembered = lru_cache(maxsize=16)(lambda fields, _version: self._gather(Work(*fields)))

    def own(self, session: SessionKey, project_id: str) -> Handoff | None:
        work = self._conversations.work_of(session, project_id)
        return self._describe(work) if work else None

    def latest(self, project_id: str, branch: str | None, since: float, besides: SessionKey | None) -> Handoff | None:
        """Returns the latest hand-off, preferring one from the same branch."""
        for wanted in dict.fromkeys([branch, None]):
            for work in self._conversations.recent_work(project_id, since, _SESSIONS_CONSIDERED, wanted):
                if (work.client, work.session_id) != besides and (handoff := self._describe(work)):
                    return handoff
        return None

    def _substantive(self, prompts: list[Turn], most: int) -> list[Turn]:
        requests = (turn for turn in prompts if not _CLIENT_COMMAND.match(turn.text))
        return list(islice((turn for turn in requests if is_substantive(turn.text, self._acknowledgements)), most))

    def _describe(self, work: Work) -> Handoff | None:
        return self._remembered(astuple(work), self._conversations.version)

    def _gather(self, work: Work) -> Handoff | None:
        conversations = self._conversations
        requests = self._substantive(conversations.last_turns(work, "user", 30), _LONG_SESSION_REQUESTS)
        request = next(iter(requests), None)
        order = next(iter(conversations.last_facts(work, [ActionKind.PLAN, ActionKind.SLASH_COMMAND], 1)), None)
        if request and order and order.position > request.position:
            request = None
        answer = next(iter(conversations.last_turns(work, "assistant", 1)), None)
        files = _files(conversations.last_facts(work, [ActionKind.EDIT], 100))
        asked = request or order
        # "Continue" is all that a session needs to be told, and then its work is the latest there is.
        if asked is None and not (files or self._got_on_with_it(work, answer)):
            return None
        earlier = next((turn for turn in requests[1:] if not _is_terse(turn)), None) if _is_terse(request) else None
        first = None
        if len(requests) >= _LONG_SESSION_REQUESTS and not order:
            first = next(iter(self._substantive(conversations.first_turns(work, "user", 3), 1)), None)
        is_plan = order is not None and order.kind == ActionKind.PLAN
        return Handoff(
            work=work,
            request=request.text if request else order.subject if order and not is_plan else None,
            earlier_request=earlier.text if earlier else None,
            first_request=first.text if first and first != earlier else None,
            plan=order.subject if order and is_plan else None,
            answer=answer.text if answer else None,
            answer_is_earlier=answer is not None and asked is not None and answer.position < asked.position,
            files=files,
            todos=_open_todos(conversations.last_facts(work, _TODO_KINDS, 100)),
            inherited_request=None if asked else self._request_before(work),
        )

    def _got_on_with_it(self, work: Work, answer: Turn | None) -> bool:
        if answer is None or self._conversations.last_facts(work, [ActionKind.COMMAND], 1):
            return answer is not None
        prompts = self._conversations.last_turns(work, "user", 5)
        was_told_to = any(_GO_ON.intersection(words(turn.text[:300])) for turn in prompts)
        return was_told_to and not _is_terse(answer)

    def _request_before(self, work: Work) -> str | None:
        for other in self._conversations.recent_work(work.project_id, 0, _SESSIONS_CONSIDERED, work.branch):
            if other.last_at < work.last_at:
                for request in self._substantive(self._conversations.last_turns(other, "user", 30), 1):
                    return request.text
        return None


def _is_terse(turn: Turn | None) -> bool:
    return turn is not None and len(words(turn.text[:300])) <= _TERSE_WORDS


def _files(edits: list[ToolCall]) -> list[str]:
    """Returns the edited files, the latest first, and the project's own ahead of any outside it."""
    paths = dict.fromkeys(path for edit in edits if not edit.failed for path in edit.subject.splitlines())
    return sorted(paths, key=os.path.isabs)


def _open_todos(latest_first: list[ToolCall]) -> list[str]:
    todos: dict[str, str] = {}
    for call in reversed(latest_first):
        if call.failed:
            continue
        if call.kind == ActionKind.TODO_LIST:
            todos = {todo: todo for todo in call.subject.splitlines()}
        elif call.kind == ActionKind.TODO_ADDED:
            todos[call.detail or call.key] = call.subject
        else:
            todos.pop(call.subject, None)
    return list(todos.values())
