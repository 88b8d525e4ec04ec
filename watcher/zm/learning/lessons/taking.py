"""Takes a model's answer to a request: all of it is checked first, and then each part is applied or refused."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from zm.base.errors import NotFound
from zm.learning.lessons.adopting import Adopter
from zm.learning.lessons.answers import CuesAnswer, LessonsAnswer, parse
from zm.learning.lessons.checking import checked, cues_in
from zm.learning.lessons.digest import by_session, digest_lines
from zm.learning.lessons.requests import Request, label_of
from zm.memory.memories import MemoryService
from zm.store.local.store import Store
from zm.store.records import Memory


@dataclass
class Tally:
    requests: int = 0
    refused: int = 0  # Lessons that failed a check, and answers that were malformed.
    cued: int = 0
    touched: dict[str, None] = field(default_factory=dict)  # The ids of what is new, or was said again.
    errors: list[str] = field(default_factory=list)


class AnswerTaker:
    def __init__(self, store: Store, memories: MemoryService, adopter: Adopter) -> None:
        self._store = store
        self._memories = memories
        self._adopter = adopter

    def take(self, request: Request, answer: str, tally: Tally) -> None:
        """Raises Malformed, and has then changed nothing."""
        if request.turns:
            self._take_lessons(request, parse(answer, LessonsAnswer), tally)
            self._store.lessons.mark_read([turn.key for turn in request.turns])
            tally.requests += 1
        else:
            self.take_cues(request.memories, answer, tally)
            self._store.lessons.mark_read([memory.id for memory in request.memories])

    def take_cues(self, memories: Sequence[Memory], answer: str, tally: Tally) -> None:
        cues = {each.label.strip("[] "): cues_in(each.cues) for each in parse(answer, CuesAnswer).notes}
        for memory in memories:
            with suppress(NotFound):
                tally.cued += self._memories.give_cues(memory.id, cues.get(label_of(memory), ()))
        tally.requests += 1

    def _take_lessons(self, request: Request, answer: LessonsAnswer, tally: Tally) -> None:
        # A turn may have been erased or taken back while the model was reading it.
        present = self._store.lessons.turns([turn.key for turn in request.turns])
        turns = [present.get(turn.key) for turn in by_session(request.turns)]
        digest = "\n".join(digest_lines(self._store.lessons, request.turns))
        lessons = [(lesson, each) for each in answer.lessons if (lesson := checked(each, turns, digest))]
        tally.refused += len(answer.lessons) - len(lessons)
        siblings: list[str] = []
        for lesson, proposal in sorted(lessons, key=lambda each: each[0].said[-1].turn.at):
            if memory := self._adopter.adopt(lesson, proposal.action, proposal.known, siblings):
                siblings.append(memory.id)
            else:
                tally.refused += 1
        tally.touched |= dict.fromkeys(siblings)
        self._adopter.drop_guesses(request.turns)
