"""A hand-off as lines of text, which share their room by how much each has to say."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from zm.base.text import clip, counted, one_line
from zm.base.times import local
from zm.briefing.budget import Budget
from zm.capture.entries import Stop
from zm.capture.error_signature import error_lines
from zm.memory.fence import as_data
from zm.sessions.handoff import Handoff
from zm.sessions.story import Story
from zm_shims.offline import describe_age

HANDOFF_SHARE = 0.35
_PLAN_LABELS = {True: "Approved plan", None: "Plan, awaiting approval", False: "Plan, not approved in that session"}
_STOP_LABELS = {Stop.LIMIT: "It stopped at a usage limit", Stop.ERROR: "It stopped at an error of the model's service"}
_CODE_BLOCK = re.compile(r"^[ \t]*```.*?(?:^[ \t]*```|\Z)", re.DOTALL | re.MULTILINE)
_STEP = re.compile(r"(?:#+ )?(?:Step |Phase )?\d{1,2}[.):] |- \[[ x]\] ")
_QUOTED_LINE = re.compile(r"^\s*>.*", re.MULTILINE)
_CONSTRAINT = re.compile(r"(?i)^no\b|\b(?:don't|do not|never|must|always|instead|keep|without|only|revert)\b")
_MOST_IN_BETWEEN = 5
_REQUEST_CHARACTERS = 180
_LEAST_TEXT = 24
_MOST_LISTED = 12


class _Item(NamedTuple):
    label: str
    text: str | Sequence[str] = ""  # Several are a list, of which as many are shown as fit.
    weight: float = 1
    separator: str = "; "
    keeps: str = "ends"  # Or "start", "end" or "outline".


def handoff_lines(
    handoff: Handoff, *, own: bool, now: float | None, title_of: Callable[[str], str], budget: Budget, size: int
) -> list[str]:
    """Without `now` it is for a text that will be read later, and so has no age and nothing about the checkout."""
    work = handoff.story.work
    whose = "this session, before its compaction" if own else as_data(one_line(title_of(work.client)))
    branch = f", on branch {budget.clip(as_data(one_line(work.branch)), max(size // 10, 30))}" if work.branch else ""
    when = f"at {local(work.last_at):%Y-%m-%d %H:%M %Z}" if now is None else describe_age(now - work.last_at)
    heading = f"HAND-OFF from {whose}, {when}{branch}"
    closing = f"- Session {as_data(one_line(handoff.short_id))}; read_session has the rest."
    items = [*_of_story(handoff.story), *(_of_checkout(handoff) if now else ()), *_of_later(handoff, title_of)]
    return [heading, *_fitted(items, budget, size - budget.measure(heading + closing) - 2), closing]


def story_lines(story: Story, budget: Budget) -> list[str]:
    return _fitted(list(_of_story(story)), budget, budget.size)


def _of_story(story: Story) -> Iterator[_Item]:
    requests = story.requests
    if len(requests) > 1:
        yield _Item("It began with", requests[0], 5)
    if story.plan:
        yield _Item(_PLAN_LABELS[story.plan.is_approved], story.plan.text, 5, keeps="outline")
    if story.choices:
        yield _Item(
            "The user's answers", [f"{question} … {answer}".strip("… ") for question, answer in story.choices], 2
        )
    if len(requests) > 2:
        yield _Item("Request before the last", requests[-2], 1.5)
    if story.offer:
        yield _Item("The agent then asked", story.offer, 2, keeps="end")
    if requests:
        yield _Item("Last request", requests[-1], 3)
    if story.inherited_request:
        yield _Item("Last request, made in the session before it", story.inherited_request, 3)
    if story.answer:
        label = "Last answer" if story.is_answered else "It got no answer. The answer before it"
        yield from [] if story.answer == story.offer else [_Item(label, story.answer, 5 if story.is_answered else 2)]
    if not story.is_answered and story.answer in (None, story.offer):
        yield _Item("It got no answer.")
    if in_between := _telling(requests[1:-2]):
        yield _Item("Asked in between, latest first", in_between, 2, "\n  ")
    if story.files:
        # A client's own plans and notes lie in a hidden folder outside the project.
        files = [path for path in story.files if not (path.startswith("/") and "/." in path)] or story.files
        yield _Item("Files edited", files, 1.5, ", ")
    if story.todos:
        yield _Item("Open to-dos", story.todos, 2)
    if story.commits:
        yield _Item("Commits, latest first", [" ".join(each).strip() for each in reversed(story.commits)], 1.5)
    if story.failing:
        yield _Item(
            "Failed when last run, before the last edits" if story.is_edited_since else "Still failing",
            f"{one_line(story.failing.subject)[:200]}\n{error_lines(story.failing.detail)}",
            2,
            keeps="start",
        )
    if story.stop:
        why, _, words = story.stop.partition(": ")
        yield (
            _Item(_STOP_LABELS[Stop(why)], words[:200], 1) if why in _STOP_LABELS else _Item("The user interrupted it.")
        )


def _of_checkout(handoff: Handoff) -> Iterator[_Item]:
    checkout, story = handoff.checkout, handoff.story
    if handoff.place:
        yield _Item("Its checkout", handoff.place.root)
    if checkout is None:
        return
    if handoff.branch_now and story.work.branch not in (None, handoff.branch_now):
        yield _Item("The checkout is now on another branch", handoff.branch_now)
    notes = [f"a {checkout.underway} is under way"] if checkout.underway else []
    notes += [f"{counted(checkout.unpushed, 'commit')} not pushed"] if checkout.unpushed else []
    if checkout.changed:
        own_first = sorted(checkout.changed, key=lambda path: path not in story.files)
        yield _Item(", ".join(["Checkout now", *notes, "uncommitted changes in"]), own_first, 1.5, ", ")
    else:
        yield _Item(", ".join(["The checkout is clean now", *notes]) + ".")


def _of_later(handoff: Handoff, title_of: Callable[[str], str]) -> Iterator[_Item]:
    """A script's prompt is often a template of orders, which the agent should not take for the user's."""
    later = handoff.later
    if later and (handoff.story.is_scripted or not later.is_scripted):
        texts = [one_line(each[:400]) for each in (*later.requests[-1:], later.answer) if each]
        yield _Item(
            f"Since then, in {as_data(one_line(title_of(later.work.client)))}", " … ".join(texts), 1.5, keeps="start"
        )


def _fitted(items: list[_Item], budget: Budget, size: int) -> list[str]:
    """Short items are shown whole, and the long ones share what is left by their weights."""

    def labels_size() -> int:
        return sum(budget.measure(each.label) + 5 for each in items)

    while len(items) > 1 and labels_size() + _LEAST_TEXT * len(items) > size:
        items.remove(min(reversed(items), key=lambda each: each.weight))
    room, weights = size - labels_size(), sum(each.weight for each in items)
    texts: dict[str, str] = {}
    for item in sorted(
        items,
        key=lambda each: (
            (len(each.text) if isinstance(each.text, str) else sum(map(len, each.text[:_MOST_LISTED]))) / each.weight
        ),
    ):
        texts[item.label] = text = (
            _shortened(item, budget, max(int(room * item.weight / weights), 0)) if item.text else ""
        )
        room, weights = room - budget.measure(text), weights - item.weight
    return [f"- {each.label}: {texts[each.label]}" if each.text else f"- {each.label}" for each in items]


def _shortened(item: _Item, budget: Budget, size: int) -> str:
    if not isinstance(item.text, str):
        return _listed(item.text, item.separator, budget, size)
    text = _outline(item.text, size) if item.keeps == "outline" else item.text
    if len(text) > size * 4:
        text = f"{text[: size * 2]} … {text[-size * 2 :]}"
    text = as_data(text)
    if item.keeps == "end":
        return budget.clip(text[::-1], size)[::-1]
    return budget.clip_middle(text, size) if item.keeps == "ends" else budget.clip(text, size)


def _outline(plan: str, size: int) -> str:
    """A plan that is too long loses its code, and then its lines, of which the steps go last."""
    if len(plan) <= size:
        return plan
    lines = [
        clip(line.rstrip(), max(size // 4, 120)) for line in _CODE_BLOCK.sub("", plan).splitlines() if line.strip()
    ]
    opening = next((line for line in lines if not line.startswith("#")), None)

    def importance(index: int) -> int:
        line = lines[index]
        if index == 0 or line is opening or _STEP.match(line):
            return 0
        return 1 if line.startswith("#") or lines[index - 1].startswith("#") else 2

    ranked = sorted(range(len(lines)), key=importance)
    sizes = accumulate(len(lines[index]) + 3 for index in ranked)
    kept = [index for index, used in zip(ranked, sizes, strict=True) if used <= size] or ranked[:1]
    return "\n".join(lines[index] for index in sorted(kept))


def _telling(requests: Sequence[str]) -> list[str]:
    """Returns a few requests that make sense alone, latest first. Those that set a constraint are chosen first."""
    typed = [one_line(_QUOTED_LINE.sub("", each[:2000])) for each in reversed(requests)]
    typed = [each for each in dict.fromkeys(typed) if len(each.split()) > 3]
    chosen = sorted(typed, key=lambda each: not _CONSTRAINT.search(each[:_REQUEST_CHARACTERS]))[:_MOST_IN_BETWEEN]
    return [clip(each, _REQUEST_CHARACTERS) for each in typed if each in chosen]


def _listed(items: Sequence[str], separator: str, budget: Budget, size: int) -> str:
    room = size - len(f" (and {len(items)} more)")
    shown = [as_data(one_line(item[: size * 2])) for item in items[:_MOST_LISTED]]
    if len(shown) == len(items) and budget.measure(separator.join(shown)) <= size:
        return separator.join(shown)
    while len(shown) > 1 and budget.measure(separator.join(shown)) > room:
        shown.pop()
    more = len(items) - len(shown)
    return budget.clip(separator.join(shown), max(room, 0)) + (f" (and {more} more)" if more else "")
