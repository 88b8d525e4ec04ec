"""Gathers what a briefing needs, for hooks and for `zm brief` alike."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

from zm.base.settings import Settings
from zm.base.text import clip, one_line, storable
from zm.briefing.anchor import compose_anchor
from zm.briefing.audience import Audience
from zm.briefing.budget import Budget
from zm.briefing.candidates import BriefingCandidates, CandidateCache
from zm.briefing.commands import waiting_for
from zm.briefing.corrections import reversal_lines
from zm.briefing.freshening import Freshener
from zm.briefing.from_history import FromHistory
from zm.briefing.parts import Briefing
from zm.briefing.session_briefing import compose_session_briefing
from zm.briefing.task_briefing import Decision, as_shown, compose_memories, decide
from zm.memory import fence
from zm.memory.memories import MemoryService, visible_from
from zm.memory.review import Review
from zm.memory.sketches import covers
from zm.memory.staleness import Staleness
from zm.search.encoder import Encoder
from zm.search.relevance import assess
from zm.sessions.events import ToolUse
from zm.sessions.story import is_substantive
from zm.store.local.store import Store
from zm.store.records import Memory, Session

_SMALLEST_BUDGET = 1000
_MOST_PER_FILE = 5
# At each read or edit, this many of the newest memories with paths are checked for a rename.
_MOST_FOLLOWED = 200


class Briefer:
    def __init__(
        self,
        store: Store,
        encoder: Encoder,
        memories: MemoryService,
        title_of: Callable[[str], str],
        server_warning: Callable[[Settings], str],
        freshener: Freshener,
        review: Review,
        history: FromHistory,
    ) -> None:
        self._freshener = freshener
        self._review = review
        self._server_warning = server_warning
        self._store = store
        self._encoder = encoder
        self._memories = memories
        self.title_of = title_of
        self.candidate_cache = CandidateCache(store.memories, said_in=store.lessons.sessions_by_memory)
        self.history = history

    def session_briefing(
        self, audience: Audience, *, after_compaction: bool = False, beside: Briefing | None = None
    ) -> Briefing:
        """`beside` is a task briefing that has to share the one reply, and its budget."""
        (lines, sessions), commands = (
            self.history.handoff(audience, own=after_compaction),
            [*reversal_lines(self._review.reversals(audience.project.id)), *self.history.command_lines(audience)],
        )
        header = "\n".join(filter(None, [audience.project_line, self._server_warning(audience.settings)]))
        compose = partial(compose_session_briefing, header, handoff=lines, caps=audience.caps, commands=commands)
        briefing = _sharing_budget(compose, self._candidates(audience), audience.budget, beside)
        return replace(briefing, sessions=sessions + briefing.sessions)

    def update(self, audience: Audience, session: Session, since: float, beside: Briefing | None = None) -> Briefing:
        """Tells a resumed session, whose window still holds its briefing, what has happened elsewhere meanwhile."""
        candidates = self._candidates(audience)
        known = self._store.sessions.shown_whole(session) | {
            memory.id
            for memory in (*candidates.loops, *candidates.memories)
            if memory.created_at < (session.briefed_at or 0) or memory.session_id == session.session_id
        }
        lines, _ = self.history.handoff(audience, since=since)
        compose = partial(
            compose_session_briefing, audience.project_line, handoff=lines, caps=audience.caps, already_shown=known
        )
        return _sharing_budget(compose, candidates, audience.budget, beside)

    def subagent_briefing(self, audience: Audience, besides: Collection[str] = ()) -> Briefing:
        """A subagent gets only rules and memories. The hand-off and open loops are its parent's business."""
        size, candidates = audience.settings.brief_subagent_chars, self._candidates(audience).without(besides)
        if not size or not (candidates.rules or candidates.pinned or candidates.memories):
            return Briefing()
        budget = replace(audience.budget, size=min(size, audience.budget.size))
        return compose_session_briefing(audience.project_line, candidates, [], budget, audience.caps._replace(loops=0))

    def task_briefing(
        self, audience: Audience, prompt: str, already_shown: Collection[str] = ()
    ) -> tuple[Briefing, list[Decision]]:
        text, settings = fence.without_briefings(storable(prompt)).strip(), audience.settings
        if settings.brief_task_chars == 0 or not is_substantive(text, settings.ack_words):
            return Briefing(audience.project_line), []
        self.freshen(audience)
        assessed = assess(self._store.memories, self._encoder, text, visible_from(audience.project.id))
        staleness = self._staleness(audience)
        assessed = [
            each._replace(memory=staleness.judged([each.memory])[0]) if each.passes else each
            for each in assessed
            if staleness.may_brief(each.memory)
        ]
        decisions = decide(assessed, already_shown)
        pointers, sessions = self.history.pointers(audience, text)
        briefing = compose_memories(
            [fence.TASK_MARK, audience.project_line],
            "MEMORIES that may bear on this prompt",
            [as_shown(each.assessment, audience.budget) for each in decisions if each.held_back_because is None],
            audience.budget,
            settings.brief_task_chars,
            closing=pointers,
        )
        briefing.sessions = sessions
        briefing.reasons = {
            each.memory.id: f"Scored {each.score:.2f}, and needed {each.threshold:.2f}: {each.basis}."
            for each in assessed
            if each.memory.id in briefing.shown_ids
        }
        return briefing if briefing.text else Briefing(audience.project_line), decisions

    def file_briefing(self, audience: Audience, paths: Sequence[str], already_shown: Collection[str]) -> Briefing:
        """`paths` are relative to the checkout."""
        self.freshen(audience)
        candidates = self.candidate_cache.with_paths(audience.project.id)
        if not candidates:
            return Briefing()

        def is_about_them(memory: Memory) -> bool:
            return memory.id not in already_shown and any(
                covers(named, path) for named in memory.paths for path in paths
            )

        staleness = self._staleness(audience)
        older = [memory for memory in candidates[_MOST_FOLLOWED:] if is_about_them(memory)]
        found = [memory for memory in staleness.to_brief(candidates[:_MOST_FOLLOWED] + older) if is_about_them(memory)]
        # Those that name the very file come before those that name its folder.
        found.sort(key=lambda memory: (memory.stale, set(memory.paths).isdisjoint(paths)))
        heading = f"MEMORIES about {fence.as_data(clip(one_line(', '.join(paths)), 200))}"
        briefing = compose_memories([], heading, found[:_MOST_PER_FILE], audience.budget, audience.budget.share(0.4))
        briefing.reasons = dict.fromkeys(briefing.shown_ids, "About a file that the agent read or edited.")
        return briefing

    def waiting_for(self, audience: Audience, tool: ToolUse) -> list[Memory]:
        """Returns the memories that name a command which this call runs."""
        self.freshen(audience)
        waiting = waiting_for(tool, self.candidate_cache.with_commands(audience.project.id), audience.place)
        return self._staleness(audience).to_brief(waiting) if waiting else []

    def anchor(self, audience: Audience) -> Briefing:
        return compose_anchor(audience.project_line, self._candidates(audience), audience.budget.measure)

    def _candidates(self, audience: Audience) -> BriefingCandidates:
        skipped = self.freshen(audience, with_notes=True)
        candidates, staleness = self.candidate_cache.of(audience.project.id), self._staleness(audience)
        memories = sorted(
            staleness.judged(candidates.memories), key=lambda each: each.stale or each.branch_state == "deleted"
        )
        loops = staleness.to_brief(candidates.loops)
        return replace(
            candidates,
            rules=staleness.judged_rules(candidates.rules),
            pinned=staleness.to_brief(candidates.pinned),
            loops=loops,
            loop_count=candidates.loop_count - len(candidates.loops) + len(loops),
            memories=memories,
            skipped=skipped,
        )

    def freshen(self, audience: Audience, *, with_notes: bool = False) -> tuple[str, ...]:
        is_hurried = audience.session is not None
        return self._freshener.freshen(audience.place, audience.project.id, hurried=is_hurried, with_notes=with_notes)

    def _staleness(self, audience: Audience) -> Staleness:
        return Staleness(self._memories, audience.place, audience.project.id, hurried=audience.session is not None)


def _sharing_budget(
    compose: Callable[..., Briefing], candidates: BriefingCandidates, budget: Budget, beside: Briefing | None
) -> Briefing:
    """Where both do not fit, `beside` gives way, and a later prompt can still have its memories."""
    if beside is None:
        return compose(candidates, budget=budget)
    room = budget.size - budget.measure(beside.text) - 1
    if room >= _SMALLEST_BUDGET:
        return compose(candidates.without(beside.shown_ids), budget=replace(budget, size=room)).followed_by(beside)
    alone = compose(candidates, budget=budget)
    return alone if alone.text else beside
