"""Makes memories and candidates of checked lessons. It never makes a rule, pins or shares."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from zm.base.errors import Conflict, InvalidInput, NotFound
from zm.learning.contradiction import contradict
from zm.learning.learner import TAKEN_BACK_REASON, on_its_branch, source_of
from zm.learning.lessons.checking import Lesson
from zm.learning.lessons.likeness import Likeness
from zm.learning.lessons.requests import label_of
from zm.memory.branch_following import BranchFollower
from zm.memory.curation import Curator
from zm.memory.drafts import Draft, memory_from
from zm.memory.kinds import KINDS, LOOP_KINDS
from zm.memory.memories import MemoryService, in_state, visible_from
from zm.search.encoder import Encoder
from zm.store.local.store import Store
from zm.store.quotations import ERASED
from zm.store.records import EVERYWHERE, Memory, Saying, Turn, View, origin_of, turn_that_taught

_MOST_COMPARED = 400
_MOST_RECALLED = 5
_SAME_POINT = 0.65
_LIKE_A_REJECTED_ONE = 0.52  # Lower, since to bring back what the user has refused is worse than to miss a lesson.
_NEAR_A_REJECTED_ONE = 0.42
_SESSIONS_TO_CONFIRM = 2
_LIVE = ("current", "candidate")
_IN_DOUBT = "Its words may not be the user's own, may not make sense alone, or may have been rejected before."
_NO_LESSON = "A model has read its turn, and made no lesson of it."


class Adopter:
    def __init__(
        self, store: Store, memories: MemoryService, curator: Curator, encoder: Encoder, branches: BranchFollower
    ) -> None:
        self._branches = branches
        self._store = store
        self._memories = memories
        self._curator = curator
        self._likeness = Likeness(encoder)

    def adopt(self, lesson: Lesson, action: str, label: str | None, siblings: Collection[str]) -> Memory | None:
        """Returns the memory or candidate that now stands for the lesson, or None if it is refused.

        `siblings` are the ids of what the same answer has given, which the model has told apart from this lesson.
        """
        known = self._known(lesson, lesson.said[0].turn.project_id)
        named = next((each for each in known if action != "add" and label_of(each) == (label or "").strip("[] ")), None)
        try:
            if named and action == "repeat":
                return self._repeat(named, lesson) if named.state in _LIVE else None
            put_away = self._likeness_to_put_away(lesson, known) if lesson.text else 1
            if ERASED in lesson.text or put_away >= _LIKE_A_REJECTED_ONE:
                return None
            lesson = lesson._replace(is_in_doubt=lesson.is_in_doubt or put_away >= _NEAR_A_REJECTED_ONE)
            # A correction that was kept word for word is no rival of the lesson that is made of it.
            live = [each for each in known if each.state in _LIVE and not self._is_raw(each)]
            if named in live and named:
                return self._reverse(named, lesson)
            return self._add_or_merge(lesson, [each for each in live if each.id not in siblings])
        except (Conflict, InvalidInput, NotFound):  # Nothing is left of it once redacted, or the user was quicker.
            return None

    def drop_guesses(self, turns: Sequence[Turn]) -> None:
        """Rejects the corrections that were kept word for word, now that a model has read their turns."""
        texts = {turn.key: turn.text.strip() for turn in turns}
        for guess in self._store.memories.marked("candidate", [turns[0].project_id], 1 << 30):
            if texts.get(turn_that_taught(guess) or "") == guess.content and self._is_raw(guess):
                with suppress(NotFound):
                    self._memories.change(guess.id, lambda memory: in_state("rejected", memory, _NO_LESSON))

    def _known(self, lesson: Lesson, project_id: str) -> list[Memory]:
        stored, view = self._store.lessons, visible_from(project_id, [each for each in KINDS if each not in LOOP_KINDS])
        found = [each for home in (project_id, EVERYWHERE) for each in stored.learned_or_put_away(home, _MOST_COMPARED)]
        found += [hit.memory for hit in self._memories.recall(lesson.text, view, _MOST_RECALLED)] if lesson.text else []

        def is_users_choice(memory: Memory) -> bool:
            return memory.state_reason not in (TAKEN_BACK_REASON, _NO_LESSON) and origin_of(memory) != "imported"

        return list({each.id: each for each in found if each.state in _LIVE or is_users_choice(each)}.values())

    def _likeness_to_put_away(self, lesson: Lesson, known: Sequence[Memory]) -> float:
        """Its opposite is another lesson, and may be the very reason why it was put away."""
        spans = {each.turn.key: each for each in lesson.said}
        same_words = {
            each.memory_id
            for each in self._store.lessons.sayings_in(spans)
            if each.start < spans[each.turn_key].end and spans[each.turn_key].start < each.end
        }

        def likeness(gone: Memory) -> float:
            is_same_turn = turn_that_taught(gone) in spans and not self._store.lessons.sayings_of(gone.id)
            if gone.id in same_words or is_same_turn:
                return 1
            found = self._likeness.of(lesson.text, gone.content)
            return _NEAR_A_REJECTED_ONE if found >= _SAME_POINT and contradict(lesson.text, gone.content) else found

        return max((likeness(each) for each in known if each.state not in _LIVE), default=0)

    def _add_or_merge(self, lesson: Lesson, live: Sequence[Memory]) -> Memory | None:
        """A model that was not shown the known lessons cannot name the one that it repeats or reverses."""
        nearest = max(live, key=lambda each: self._likeness.of(lesson.text, each.content), default=None)
        if nearest is None or self._likeness.of(lesson.text, nearest.content) < _SAME_POINT:
            return self._add(lesson, is_current=self._is_confirmed(lesson))
        return (self._reverse if contradict(lesson.text, nearest.content) else self._reword)(nearest, lesson)

    def _repeat(self, known: Memory, lesson: Lesson) -> Memory:
        if not lesson.is_in_doubt:
            self._note_sayings(known, lesson)
            self._memories.give_cues(known.id, lesson.cues)
        if known.state == "candidate" and known.state_reason is None and self._is_confirmed(lesson, known):
            self._curator.accept(known.id, None)
        return self._memories.get(known.id)

    def _reword(self, known: Memory, lesson: Lesson) -> Memory | None:
        """Alike as they are, "use tabs" may have become "use spaces". Later words are right in either case."""
        is_later = lesson.said[-1].turn.at > self._last_said_at(known)
        is_firm = not lesson.is_in_doubt and (lesson.is_sure or known.state == "candidate")
        if not (is_later and is_firm and self._is_replaceable(known)) or lesson.text == known.content:
            return self._repeat(known, lesson)
        lesson = lesson._replace(before=list(dict.fromkeys([*known.before, *lesson.before]))[:3])
        if new := self._add(lesson, is_current=known.state == "current" or self._is_confirmed(lesson, known)):
            earlier = self._store.lessons.sayings_of(known.id)
            self._store.lessons.add_sayings([replace(each, memory_id=new.id) for each in earlier])
            self._memories.change(new.id, lambda memory: replace(memory, uses=known.uses))
            self._retire(known, new)
        return new or self._repeat(known, lesson)

    def _reverse(self, old: Memory, lesson: Lesson) -> Memory | None:
        """What somebody saved, accepted as a rule or shared is only disputed, and a person decides."""
        if lesson.said[-1].turn.at <= self._last_said_at(old):
            return None
        replaces = self._is_replaceable(old) and not lesson.is_in_doubt
        new = self._add(lesson, is_current=self._is_confirmed(lesson) or (replaces and old.state == "current"))
        if new and replaces:
            self._retire(old, new)
        elif new and new.state == old.state == "current" and old.scope != "team":
            self._curator.dispute(old, new, f"Something said later seems to contradict it: {new.id}.")
        return new

    def _add(self, lesson: Lesson, *, is_current: bool) -> Memory | None:
        turn = lesson.said[-1].turn
        draft = Draft(
            lesson.text,
            turn.client,
            turn.project_id,
            lesson.kind,
            session_id=turn.session_id,
            cues=lesson.cues,
            before=lesson.before,
            source=source_of(turn),
            created_at=turn.at,
            is_candidate=not is_current,
        )
        memory = replace(memory_from(draft), state_reason=_IN_DOUBT if lesson.is_in_doubt else None)
        memory = on_its_branch(memory, turn, self._store, self._branches)
        raw = [
            each
            for each in self._store.memories.marked("candidate", [turn.project_id], _MOST_COMPARED)
            if self._is_raw(each) and any(turn_that_taught(each) == said.turn.key for said in lesson.said)
        ]
        if same := next((each for each in raw if each.gist == memory.gist), None):
            return self._repeat(same, lesson)
        new = self._memories.take_in([memory], turn.project_id, said_at=turn.at).get(0)
        if new:
            self._note_sayings(new, lesson)
            for each in raw:
                with suppress(NotFound):
                    self._retire(each, new)
        return new

    def _retire(self, old: Memory, new: Memory) -> None:
        self._memories.change(old.id, lambda memory: in_state("superseded", memory, successor=new.id))

    def _note_sayings(self, memory: Memory, lesson: Lesson) -> None:
        self._store.lessons.add_sayings(
            [Saying(memory.id, turn.key, turn.session_id, turn.at, start, end) for turn, start, end in lesson.said]
        )

    def _is_confirmed(self, lesson: Lesson, earlier: Memory | None = None) -> bool:
        sessions = {each.turn.session_id for each in lesson.said}
        if earlier and earlier.state_reason is None:
            sessions |= {each.session_id for each in self._store.lessons.sayings_of(earlier.id)}
        return not lesson.is_in_doubt and (lesson.is_sure or len(sessions) >= _SESSIONS_TO_CONFIRM)

    def _last_said_at(self, memory: Memory) -> float:
        return max([memory.created_at, *(each.at for each in self._store.lessons.sayings_of(memory.id))])

    def _is_raw(self, memory: Memory) -> bool:
        return memory.state == "candidate" and not self._store.lessons.sayings_of(memory.id)

    def _is_replaceable(self, memory: Memory) -> bool:
        """An amended memory keeps its source, and loses its session."""
        is_as_learned = turn_that_taught(memory) and memory.session_id and memory.scope == "project"
        is_rule = any(rule.memory_id == memory.id for rule in self._store.memories.rules(View(None)))
        return bool(is_as_learned and not (memory.pinned or is_rule))
