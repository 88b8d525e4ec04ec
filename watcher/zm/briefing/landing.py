"""The landing check: one line after a commit that may close an open loop, or that leaves nothing saved."""

import time

from zm.base.text import clip, one_line, storable
from zm.briefing.briefer import Audience
from zm.briefing.receipt import saved_by
from zm.briefing.windows import is_first
from zm.capture.shell import steps_of
from zm.memory import fence
from zm.memory.git import git_output
from zm.memory.kinds import LOOP_KINDS
from zm.memory.memories import MemoryService, visible_from
from zm.store.protocol import Store
from zm.store.records import Memory, Session

_LANDINGS = ("commit", "merge", "push")
_JUST_MADE_SECONDS = 120
_MATCHING_SIMILARITY = 0.55
_MATCHING_COVERAGE = 0.4


def landing_check(store: Store, memories: MemoryService, audience: Audience, session: Session, command: str) -> str:
    if not any(step.git_subcommand in _LANDINGS and "--dry-run" not in step.words for step in steps_of(command)):
        return ""
    described = git_output(audience.place.folder, "log", "-1", "--format=%h %ct %B")
    if not described:
        return ""
    commit, made_at, message = storable(described).split(" ", 2)
    # An older commit is not this session's work. It is also what a command that failed leaves at HEAD.
    if int(made_at) < min(session.started_at - 1, time.time() - _JUST_MADE_SECONDS):
        return ""
    if not is_first(session, f"landing of {commit}"):
        return ""
    if loop := _matching_loop(memories, audience.project.id, message):
        title = fence.as_data(clip(one_line(loop.content), 120))
        return (
            f"[zero-memory] Commit {commit} may finish the open loop {loop.id}: {fence.OPEN}{title}{fence.CLOSE}. "
            "If it does, call close_loop."
        )
    if not saved_by(store, session.key):
        return (
            f"[zero-memory] Commit {commit} has landed, and this session has saved nothing. If it settled a decision "
            "or met a gotcha that the diff does not explain, call remember."
        )
    return ""


def _matching_loop(memories: MemoryService, project_id: str, message: str) -> Memory | None:
    subject = message.strip().partition("\n")[0]
    for hit in memories.recall(subject, visible_from(project_id, LOOP_KINDS), 1) if subject else ():
        shares_words = hit.evidence.terms_matched > 1 and hit.evidence.coverage >= _MATCHING_COVERAGE
        if shares_words or (hit.evidence.similarity or 0) >= _MATCHING_SIMILARITY:
            return hit.memory
    return None
