"""Brings a project's memories up to date with what has happened outside the store, before they are read."""

from contextlib import suppress
from dataclasses import dataclass

from zm.base.errors import StoreError
from zm.memory.branch_following import BranchFollower
from zm.memory.imports.following import FollowedNotes
from zm.memory.repository.file_sync import MemoryFileSync
from zm.memory.review import Review
from zm.projects.places import Place
from zm.store.checkout_view import collecting_changes


@dataclass(frozen=True)
class Freshener:
    _repository: MemoryFileSync
    _notes: FollowedNotes
    _branches: BranchFollower
    _review: Review

    def freshen(self, place: Place, project_id: str, *, hurried: bool, with_notes: bool = True) -> tuple[str, ...]:
        """Returns the problems of the checkout's memory files. From now on the running request sees those files."""
        with suppress(StoreError), collecting_changes(None):  # A store that cannot be written can still be read.
            self._review.retire_ended()
            self._branches.follow(project_id, hurried=hurried)
            if with_notes:
                self._notes.read(place, project_id)
        return self._repository.read(place, project_id)
