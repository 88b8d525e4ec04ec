"""Which memory files the running request sees.

The store indexes the memory files of all of a project's checkouts together. A request that comes from one checkout
sets a view, and its queries then leave out the files of the others. The view is a context variable, so requests that
run at the same instant cannot get each other's.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from zm.store.records import Memory

# By id, each memory that a request has changed, as it was before. None stands for a new memory.
Changes = dict[str, Memory | None]


def belongs_in_files(memory: Memory) -> bool:
    """Returns whether the memory is shared, and not through a team server."""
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
_changes: ContextVar[Changes | None] = ContextVar("changed memories", default=None)


def current_view() -> CheckoutView | None:
    return _view.get()


def is_in_sight(memory: Memory) -> bool:
    """Returns False for a memory file that only other checkouts have, which a look-up by id still finds."""
    view = _view.get()
    return view is None or not view.hides(memory) or memory.id in view.overrides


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
def collecting_changes(changes: Changes | None) -> Iterator[None]:
    """Inside this block, each memory that is saved is added to `changes`, and to those of any block around it."""
    outer, token = _changes.get(), _changes.set(changes)
    try:
        yield
    finally:
        _changes.reset(token)
        if outer is not None and changes:
            outer.update(changes | outer)


def note_changing(memory_id: str, look_up: Callable[[str], Memory | None]) -> None:
    changes = _changes.get()
    if changes is not None and memory_id not in changes:
        changes[memory_id] = look_up(memory_id)


def note_saved(memories: Iterable[Memory]) -> None:
    """A request sees what it has saved, although no file says so yet."""
    ids = {memory.id for memory in memories}
    if view := _view.get():
        left_out = tuple(memory for memory in view.left_out if memory.id not in ids)
        overrides = {key: memory for key, memory in view.overrides.items() if key not in ids}
        _view.set(replace(view, shown_ids=view.shown_ids.union(ids), left_out=left_out, overrides=overrides))
