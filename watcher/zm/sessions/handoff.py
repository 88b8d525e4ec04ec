"""Chooses the session whose work a new one is likeliest to carry on."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

from zm.base.times import DAY
from zm.projects.checkout_state import CheckoutState, state_of
from zm.projects.places import Place, locate
from zm.search.terms import search_terms
from zm.sessions.neighbours import Neighbours
from zm.sessions.story import Story, read_story
from zm.store.local.conversations import Conversations
from zm.store.local.history import History
from zm.store.records import Project, SessionKey, Work

_SESSIONS_CONSIDERED = 12
_MOST_SCRIPTED = 200  # A script may run far more often than a person starts a session.
_LEFT_BEHIND_AFTER = 3 * DAY  # Work that has lain this long while other sessions went on has been put aside.
_SIDE_QUESTION_REQUESTS = 2
_SAME_SUBJECT_SHARE = 0.4
_EDITED_AFTERWARDS_SECONDS = 3600

States = Callable[[Place], CheckoutState | None]


class Handoff(NamedTuple):
    story: Story
    short_id: str
    place: Place | None = None  # Where its work lies, if that is another checkout than the reader's.
    checkout: CheckoutState | None = None
    branch_now: str | None = None
    later: Story | None = None  # The latest session, where it was passed over.


class Handoffs:
    def __init__(
        self, conversations: Conversations, history: History, neighbours: Neighbours, acknowledgements: Collection[str]
    ) -> None:
        self._conversations = conversations
        self._history = history
        self._neighbours = neighbours
        self._remembered = lru_cache(maxsize=64)(
            lambda fields, _version: read_story(conversations, Work(*fields), acknowledgements)
        )

    def story(self, work: Work) -> Story:
        fields = work.client, work.session_id, work.project_id, work.branch, work.last_at
        story: Story = self._remembered(fields, self._conversations.version_of(work.session_id))
        return story

    def of(self, work: Work, place: Place | None, *, hurried: bool = False) -> Handoff:
        """Without the reader's place, nothing is said of any checkout."""
        story = self.story(work)
        return self._around(story, place, _states([story], hurried))

    def latest(
        self, project: Project, place: Place, since: float, besides: SessionKey | None, *, hurried: bool = False
    ) -> Handoff | None:
        """Prefers the reader's branch, if a person has worked on it."""
        stories = list(self._recent(project, place, since, place.branch, besides))
        if place.branch and not any(each.is_a_persons for each in stories):
            anywhere = list(self._recent(project, place, since, None, besides))
            stories = anywhere if not stories or any(each.is_a_persons for each in anywhere) else stories
        if not stories:
            return None
        states = _states(stories, hurried)
        chosen = self._choose(stories, place, states)
        return self._around(chosen, place, states)._replace(later=None if chosen is stories[0] else stories[0])

    def _recent(
        self, project: Project, place: Place, since: float, branch: str | None, besides: SessionKey | None
    ) -> Iterator[Story]:
        own = self._conversations.recent_work(project.id, since, _SESSIONS_CONSIDERED + 1, branch)
        if len(own) > _SESSIONS_CONSIDERED and not all(self.story(work).is_a_persons for work in own[:-1]):
            own = self._conversations.recent_work(project.id, since, _MOST_SCRIPTED, branch)
        candidates = [*((work, "") for work in own), *self._neighbours.work_around(project, place, since)]
        newest_at, count = 0.0, 0
        for work, prefix in sorted(candidates, key=lambda each: each[0].last_at, reverse=True):
            if count == _SESSIONS_CONSIDERED or work.last_at < newest_at - _LEFT_BEHIND_AFTER:
                return
            if (work.client, work.session_id) != besides and not (story := self.story(work)).is_small_talk:
                newest_at, count = newest_at or work.last_at, count + story.is_a_persons
                yield _seen_from_below(story, prefix)

    def _choose(self, latest_first: Sequence[Story], place: Place, states: States) -> Story:
        asked = [each for each in latest_first if each.has_prompts]
        people = [each for each in asked if each.is_a_persons]
        working = [each for each in people or asked if not _is_side_question(each)]
        for index, story in enumerate(working):
            if not story.was_cut_short and (story.commits or story.files):
                there = self._checkout_of(story, place)
                if not (story.uncommitted and is_unfinished(story, states(there), there.root)):
                    continue
            elif index and not story.was_cut_short:  # An earlier talk is no reason to pass over later work.
                continue
            if not any(_takes_over(other, story) for other in working if other.work.last_at > story.work.last_at):
                return story
        # A person's finished work gives way to whatever has been done since.
        done = [each for each in latest_first if each.files and not (each.is_scripted and people)]
        return next(iter(done if working and working[0].files else working or people or asked or latest_first))

    def _around(self, story: Story, place: Place | None, states: States) -> Handoff:
        handoff = Handoff(story, self._history.short_id(story.work.session_id))
        if place is None:
            return handoff
        there = self._checkout_of(story, place)
        return handoff._replace(
            place=None if there is place else there, checkout=states(there), branch_now=there.branch
        )

    def _checkout_of(self, story: Story, place: Place) -> Place:
        root = self._neighbours.checkout_of(story.work, place)
        return place if root in (None, place.root) else locate(root or "")


def _states(latest_first: Sequence[Story], hurried: bool) -> States:
    """Git is asked about each checkout once, however many of these sessions worked there."""
    watched = [path for story in latest_first for path in story.files] if hurried else None
    return cache(lambda place: state_of(place, watched))


def is_unfinished(story: Story, checkout: CheckoutState | None, root: str | None) -> bool:
    """People often commit by hand, so edits count only if they still lie in the checkout as the session left them."""
    if story.was_cut_short or checkout is None or root is None:
        return story.was_cut_short

    def is_as_left(path: str) -> bool:
        file = os.path.join(root, path)
        return not os.path.exists(file) or os.path.getmtime(file) < story.work.last_at + _EDITED_AFTERWARDS_SECONDS

    return any(checkout.has_changed(path) and is_as_left(path) for path in story.uncommitted)


def _is_side_question(story: Story) -> bool:
    has_done_more = story.files or story.commits or story.plan or story.was_cut_short
    return not has_done_more and 0 < len(story.requests) <= _SIDE_QUESTION_REQUESTS


def _takes_over(later: Story, story: Story) -> bool:
    """Whether a later session went on with the same work."""
    if not (later.requests or later.plan) or set(later.files) & set(story.files):
        return True
    own = set(search_terms(" ".join([story.title, *story.requests[-1:]])[:600]))
    return len(
        own & set(search_terms(" ".join([later.title, *later.requests[:2]])[:600]))
    ) >= _SAME_SUBJECT_SHARE * len(own)


def _seen_from_below(story: Story, prefix: str) -> Story:
    """A session that began above the repository has named its files from there."""
    if not prefix:
        return story
    files, uncommitted = (
        [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]
        for paths in (story.files, story.uncommitted)
    )
    return replace(story, files=files, uncommitted=uncommitted)
