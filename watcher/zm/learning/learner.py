"""Makes memories of what a person explicitly asked to have remembered, and candidates of their corrections."""

import threading
from contextlib import suppress
from dataclasses import replace

from zm.base.errors import Conflict, InvalidInput, NotFound
from zm.learning.contradiction import contradict
from zm.learning.statements import is_correction, makes_sense_alone, statements_in
from zm.memory.branch_following import BranchFollower
from zm.memory.curation import Curator
from zm.memory.drafts import Draft, memory_from
from zm.memory.kinds import KINDS, LOOP_KINDS
from zm.memory.memories import MemoryService, in_state, visible_from
from zm.memory.succession import undisputed
from zm.store.local.store import Store
from zm.store.quotations import ERASED
from zm.store.records import FROM_TURN, TAKEN_BACK, Memory, SessionKey, Turn

INGESTED = "ingested"
TAKEN_BACK_REASON = "Its prompt was taken back."

_PROGRESS = "prompts learned from, up to row"
_BATCH = 200
_MOST_COMPARED = 10


class Learner:
    """Works from stored turns, so all that it sees has consent, and a crash loses nothing."""

    def __init__(self, store: Store, memories: MemoryService, curator: Curator, branches: BranchFollower) -> None:
        self._branches = branches
        self._store = store
        self._memories = memories
        self._curator = curator
        self._lock = threading.Lock()

    def catch_up(self) -> list[Memory]:
        learned: list[Memory] = []
        with self._lock:
            for memory_id in self._store.journal.notes_under(TAKEN_BACK):
                with suppress(NotFound):
                    self._memories.change(memory_id, _taken_back)
                self._store.journal.drop_note(TAKEN_BACK + memory_id)
            while prompts := self._store.activity.prompts_after(int(self._store.journal.note(_PROGRESS) or 0), _BATCH):
                for _, turn, follows_answer in prompts:
                    for memory in _memories_in(turn, follows_answer):
                        learned += self._learn(memory, turn)
                self._store.journal.set_note(_PROGRESS, prompts[-1][0])
        return learned

    def _learn(self, said: Memory, turn: Turn) -> list[Memory]:
        # A guess never overrules a forget. Nor does a conversation handed over by a tool, whose age nobody knows.
        may_overrule = said.state == "current" and not turn.key.startswith(f"{turn.client}:{INGESTED} ")
        said = on_its_branch(said, turn, self._store, self._branches)
        added = self._memories.take_in([said], turn.project_id, said_at=turn.at if may_overrule else 0)
        if said.state == "current":
            with suppress(Conflict, NotFound):  # One of them was retired meanwhile.
                self._dispute_the_earlier(said, is_new=bool(added))
        return list(added.values())

    def _dispute_the_earlier(self, said: Memory, *, is_new: bool) -> None:
        view = visible_from(said.project_id, [kind for kind in KINDS if kind not in LOOP_KINDS])
        related = [hit.memory for hit in self._memories.recall(said.content, view, _MOST_COMPARED)]
        own = said if is_new else next((each for each in related if each.gist == said.gist), None)
        for other in related:
            # A guess from a private conversation must not put a mark on what the whole team reads.
            is_exempt = other.source == said.source or other.scope == "team"
            if own is None or is_exempt or not contradict(said.content, other.content):
                continue
            if other.created_at > said.created_at:
                if is_new:
                    self._curator.dispute(own, other, _reason(other))
            elif self._curator.dispute(other, own, _reason(own)) and own.dispute_with == other.id:
                self._memories.change(own.id, undisputed)


def on_its_branch(memory: Memory, turn: Turn, store: Store, branches: BranchFollower) -> Memory:
    """A fact or a decision may hold only on the branch at hand. How someone likes to work holds on any."""
    work = store.conversations.work_of(SessionKey(turn.client, turn.session_id), turn.project_id)
    branch = (
        branches.open_branch(turn.project_id, work.branch) if work and memory.kind in ("fact", "decision") else None
    )
    return replace(memory, branch=branch, branch_state="open", branch_commit="") if branch else memory


def _taken_back(memory: Memory) -> Memory:
    """It counts as gone from the moment it was said, so that the prompt which replaced its own can teach it again."""
    if memory.state not in ("current", "candidate") or memory.session_id is None or memory.scope == "team":
        return memory  # Someone has since made it their own.
    gone = in_state("forgotten" if memory.state == "current" else "rejected", memory, TAKEN_BACK_REASON)
    return replace(gone, state_changed_at=memory.created_at)


def _reason(later: Memory) -> str:
    # Without its words, which must be gone if it is ever erased.
    return f"Something said later seems to contradict it: {later.id}."


def source_of(turn: Turn) -> str:
    return FROM_TURN + turn.key


def _memories_in(turn: Turn, follows_answer: bool) -> list[Memory]:
    found = [(each.content, each.kind, not makes_sense_alone(each.content)) for each in statements_in(turn.text)]
    if follows_answer and is_correction(turn.text):
        found.append((turn.text, "convention", True))
    memories = []
    for content, kind, is_candidate in found:
        if ERASED in content:  # What is left around an erased statement is no statement.
            continue
        draft = Draft(
            content,
            turn.client,
            turn.project_id,
            kind,
            session_id=turn.session_id,
            source=source_of(turn),
            created_at=turn.at,
            is_candidate=is_candidate,
        )
        with suppress(InvalidInput):
            memories.append(memory_from(draft))
    return memories
