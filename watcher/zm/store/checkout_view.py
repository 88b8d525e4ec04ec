"""Which memory files the running request sees.

The store indexes the memory files of all of a project's checkouts together. A request that comes from one checkout
sets a view, and its queries then leave out the files of the others. The view is a context variable, so requests that
run at the same instant cannot get each other's.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from zm.store.records import Memory


def belongs_in_files(memory: Memory) -> bool:
    """Whether the memory is shared, and not through a team server."""
    return memory.scope == "team" and memory.team is None


@dataclass(frozen=True, eq=False)
class CheckoutView:
    project_id: str
    # The memory files that are shown as the store has them. Any that another checkout adds later stay out of sight.
    shown_ids: frozenset[str]
    # The project's other memory files that were current in the store when the view was made.
    left_out: tuple[Memory, ...]
    # By id, newest first: the files that the store has with another kind or other paths, as retired, or not yet.
    overrides: Mapping[str, Memory]

    def hides(self, stored: Memory) -> bool:
        return stored.project_id == self.project_id and belongs_in_files(stored) and stored.id not in self.shown_ids


_view: ContextVar[CheckoutView | None] = ContextVar("checkout view", default=None)
_changed_ids: ContextVar[list[str] | None] = ContextVar("changed memories", default=None)


def current_view() -> CheckoutView | None:
    return _view.get()


def set_view(view: CheckoutView | None) -> None:
    """The view lasts as long as the thread or task that serves the request."""
    _view.set(view)


@contextmanager
def all_checkouts() -> Iterator[None]:
    """Inside this block, queries see the store as it is."""
    token = _view.set(None)
    try:
        yield
    finally:
        _view.reset(token)


@contextmanager
def collecting_changes(changed_ids: list[str] | None) -> Iterator[None]:
    """Inside this block, the id of each memory that is saved is appended to the list."""
    token = _changed_ids.set(changed_ids)
    try:
        yield
    finally:
        _changed_ids.reset(token)


def note_changed(memory_ids: Iterable[str]) -> None:
    if (changed_ids := _changed_ids.get()) is not None:
        changed_ids.extend(memory_ids)


def note_saved(memories: Iterable[Memory]) -> None:
    """A request sees what it has saved, although no file says so yet."""
    ids = dict.fromkeys(memory.id for memory in memories)
    note_changed(ids)
    if view := _view.get():
        left_out = tuple(memory for memory in view.left_out if memory.id not in ids)
        overrides = {key: memory for key, memory in view.overrides.items() if key not in ids}
        _view.set(replace(view, shown_ids=view.shown_ids.union(ids), left_out=left_out, overrides=overrides))
