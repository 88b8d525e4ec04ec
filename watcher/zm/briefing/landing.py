"""The landing check: one line after a commit that may close an open loop, or that leaves nothing saved."""

import os

from zm.base import clock
from zm.base.shell.steps import steps_of
from zm.base.text import clip, one_line, storable
from zm.briefing.audience import Audience
from zm.memory import fence
from zm.memory.kinds import LOOP_KINDS
from zm.memory.memories import MemoryService, visible_from
from zm.projects.git import git_output
from zm.projects.places import Place, locate
from zm.search.ranking import resembles
from zm.sessions.events import ToolUse
from zm.sessions.receipt import saved_by
from zm.sessions.windows import is_first
from zm.store.local.store import Store
from zm.store.records import Memory, Session

_LANDINGS = ("commit", "merge", "push")
_JUST_MADE_SECONDS = 120
_MATCHING_SIMILARITY = 0.55
_MATCHING_COVERAGE = 0.4


def landing_check(store: Store, memories: MemoryService, audience: Audience, session: Session, tool: ToolUse) -> str:
    folder = _landing_folder(tool.command, audience.place)
    described = folder and git_output(folder, "log", "-1", "--format=%h %ct %B")
    if not described:
        return ""
    commit, made_at, message = storable(described).split(" ", 2)
    subject = message.strip().partition("\n")[0]
    # An older commit is not this session's work. It is also what a command that failed leaves at HEAD.
    if int(made_at) < min(session.started_at - 1, clock.now() - _JUST_MADE_SECONDS):
        return ""
    # The step that failed may have come after the commit.
    if tool.failed and not (f" {commit}]" in tool.output or (subject and subject in tool.command)):
        return ""
    if not is_first(session, f"landing of {commit}"):
        return ""
    if loop := _matching_loop(memories, audience.project.id, subject):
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


def _landing_folder(command: str, place: Place) -> str | None:
    """Where the command commits, merges or pushes, if that is in this project's repository."""
    for step in steps_of(command):
        if step.git_subcommand in _LANDINGS and "--dry-run" not in step.words:
            # Some clients report the folder that a `cd` has already led to.
            start = os.path.join(place.folder, step.folder)
            folder = os.path.join(start if os.path.isdir(start) else place.folder, step.git_folder)
            if os.path.isdir(folder) and locate(folder, place.root).common_git_dir == place.common_git_dir:
                return folder
    return None


def _matching_loop(memories: MemoryService, project_id: str, subject: str) -> Memory | None:
    for hit in memories.recall(subject, visible_from(project_id, LOOP_KINDS), 1) if subject else ():
        if resembles(hit.evidence, similarity=_MATCHING_SIMILARITY, coverage=_MATCHING_COVERAGE):
            return hit.memory
    return None
