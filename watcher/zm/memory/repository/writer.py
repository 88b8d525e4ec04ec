"""Carries what one request changed in the store over to the memory files."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from zm.base.errors import InvalidInput, ZmError
from zm.base.redaction import REDACTED
from zm.memory.drafts import safe
from zm.memory.repository.arrivals import current_in_files, has_had_file
from zm.memory.repository.checkouts import Checkouts, existing, is_in_use
from zm.memory.repository.entry import key_of, render_entry
from zm.memory.repository.erasing import other_wordings
from zm.memory.repository.folder import printed
from zm.memory.repository.record import FileRecord
from zm.memory.repository.rewriting import rewritten
from zm.memory.repository.storage import chosen_storage, uses_files
from zm.projects.places import Place, is_default_branch
from zm.store.checkout_view import Changes, belongs_in_files
from zm.store.protocol import Memories
from zm.store.records import Memory

_MOST_FAULTS = 3


@dataclass
class Request:
    """What a person or an agent has asked for."""

    changes: Changes = field(default_factory=dict)
    checkouts: dict[str, Place] = field(default_factory=dict)  # By project: the one that the request came from.
    shares_in: dict[str, Place] = field(default_factory=dict)  # By project.


@dataclass
class FileWriter:
    """A change that cannot reach its file is undone, and new words are then kept as a private memory."""

    _request: Request
    _stored: Memories
    _checkouts: Checkouts
    _record: FileRecord
    _on_changed: Callable[[str], None]
    _written_in: dict[str, Place] = field(default_factory=dict)  # By memory id.

    def write_all(self) -> None:
        """Raises ZmError after doing all that it can."""
        changes, faults, undone = self._request.changes, [], set[str]()
        changed = list(filter(None, map(self._stored.get, list(changes))))
        # New wordings go first, since they take over the files of those that they replace.
        for memory_id in [each.id for each in sorted(changed, key=_is_shared, reverse=True)]:
            if memory_id not in undone and (memory := self._stored.get(memory_id)):
                replaced = [each for each in changed if each.superseded_by == memory.id and _had_file(changes[each.id])]
                try:
                    self._follow(changes[memory.id], memory, replaced)
                except (InvalidInput, OSError) as error:
                    cause = str(getattr(error, "strerror", error)).rstrip(".")
                    faults.append(f"{self._undo(memory, replaced)} Its file cannot be written: {cause}.")
                    undone.update(each.id for each in replaced)
        self._record.save()
        if faults:
            raise ZmError(" ".join(faults[:_MOST_FAULTS]))

    def _follow(self, before: Memory | None, memory: Memory, replaced: list[Memory]) -> None:
        if before and _had_file(before) and not (_is_shared(memory) and memory.project_id == before.project_id):
            self._withdraw(before, memory)
            before = None
        if not _is_shared(memory):
            return
        is_filed = _had_file(before)
        if before and is_filed and not replaced and not self._is_asked_for(before, memory):
            is_relabelled = _labels_of(before) != _labels_of(memory)
            if is_relabelled and (holder := self._holder_of(memory)):
                self._write(memory, holder, [])
        elif place := self._destination(memory, replaced):
            self._write(memory, place, replaced)
            changes = self._request.changes
            earlier = [before, *(changes[each] for each in changes if self._heir_id(each) == memory.id)]
            if any(each and not belongs_in_files(each) for each in earlier) and not is_default_branch(place):
                self._record.note_shared_on(memory.id, place.branch)
        elif not is_filed:
            asked_from = self._request.checkouts.get(memory.project_id)
            if memory.author or not (replaced or (asked_from and chosen_storage(asked_from) == "global")):
                raise InvalidInput("this checkout keeps no memory files; see `zm init`")
            self._note_unshared(memory, replaced)
            self._make_private(memory)

    def _heir_id(self, memory_id: str) -> str | None:
        memory = self._stored.get(memory_id)
        return memory.superseded_by if memory else None

    def _note_unshared(self, memory: Memory, filed: list[Memory]) -> None:
        """A private memory names no file, so its wordings in other checkouts are noted for a later erasure."""
        wordings = [*filed, *other_wordings(filed, self._stored, self._record)]
        self._record.note_unshared(memory.id, memory.project_id, (each.id for each in wordings))

    def _is_asked_for(self, before: Memory, memory: Memory) -> bool:
        """Whether a memory that has a file somewhere was shared or restored again, and so is wanted here too."""
        is_in_share = memory.project_id in self._request.shares_in and memory.dispute_id == before.dispute_id
        return is_in_share or memory == before

    def _destination(self, memory: Memory, replaced: list[Memory]) -> Place | None:
        project_id = memory.project_id
        if place := self._request.shares_in.get(project_id):
            return place
        if replaced and (place := self._holder_of(replaced[0])):
            return place
        if place := self._request.checkouts.get(project_id):
            return place if uses_files(place) else None
        return self._holder_of(memory) or self._checkouts.any_in_use(project_id)

    def _holder_of(self, memory: Memory) -> Place | None:
        """Returns the request's own checkout if that has the memory's file, and otherwise another that has."""
        own = self._request.checkouts.get(memory.project_id)
        if own and self._holds(own, memory):
            return own
        others = [*self._checkouts.known(memory.project_id), *existing(self._record.holders_of(memory.id))]
        return next((place for place in others if is_in_use(place) and self._holds(place, memory)), None)

    def _holds(self, place: Place, memory: Memory) -> bool:
        contents = self._checkouts.contents(place)
        is_unread = contents.skips(memory.source) and memory.id in self._record.held_in(place.root)
        return is_unread or bool(contents.names_of(memory))

    def _names_of(self, memory: Memory, place: Place) -> list[str]:
        names = self._checkouts.contents(place).names_of(memory)
        if not names and self._holds(place, memory):
            raise InvalidInput(f"{printed(memory.source or '')} is being skipped, and `zm status` says why")
        return names

    def _write(self, memory: Memory, place: Place, replaced: list[Memory]) -> None:
        names = self._names_of(memory, place)
        if not names:
            names = next(filter(None, (self._names_of(old, place) for old in replaced)), [])
        for name in names:
            self._checkouts.folder_of(place.root).rewrite(name, memory)
        names = names or self._create(memory, place)
        self._written_in[memory.id] = place
        self._record.hold(place.root, self._record.held_in(place.root) | {memory.id})
        self._record.allow_again(memory.project_id, memory.content)
        if (written := replace(memory, source=safe(names[0], 4096))) != memory:
            self._stored.save(changed=[written], sync=False)

    def _create(self, memory: Memory, place: Place) -> list[str]:
        """Brings back the files that were set aside, or copies another checkout's, or else writes a new one."""
        folder, files = self._checkouts.folder_of(place.root), self._record.set_aside.files_of(memory)
        for other in filter(uses_files, self._checkouts.known(memory.project_id)):
            files = files or self._checkouts.folder_of(other.root).files_of(memory)
        names = [folder.create(memory, rewritten(content, memory), name) for name, content in files.items()]
        self._record.set_aside.discard(memory.id)
        return names or [folder.create(memory, render_entry(memory), _former_name(memory))]

    def _withdraw(self, before: Memory, memory: Memory) -> None:
        twins = [each for each in current_in_files(self._stored, before.project_id) if key_of(each) == key_of(before)]
        # Where a new wording has been written, the old one stays in the other checkouts until they merge.
        heirs_place = self._written_in.get(memory.superseded_by or "")
        place = heirs_place or self._holder_of(before)
        if place and not twins:
            self._remove(before, place)
        self._record.settle([memory.id])
        self._record.note_shared_on(memory.id, None)
        if not belongs_in_files(memory):
            self._note_unshared(before, [before])
            self._stored.save(changed=[replace(memory, source=None)], sync=False)

    def _remove(self, memory: Memory, place: Place) -> None:
        folder = self._checkouts.folder_of(place.root)
        files = {name: folder.read(name) for name in self._names_of(memory, place)}
        if files not in ({}, {_former_name(memory): render_entry(memory)}):
            self._record.set_aside.keep(memory.id, files)
        for name in files:
            folder.remove(name)
        self._record.hold(place.root, self._record.held_in(place.root) - {memory.id})

    def _undo(self, memory: Memory, replaced: list[Memory]) -> str:
        """Returns a sentence that says what has become of the memory."""
        before = self._request.changes[memory.id]
        earlier = list(filter(None, (self._request.changes[each.id] for each in [memory, *replaced])))
        if before and belongs_in_files(before) and (before.author or _had_file(before)):
            outcome = f"{memory.id} stays as it was."
        else:
            earlier = [each for each in earlier if each.id != memory.id]
            self._make_private(memory)
            outcome = f"{memory.id} is saved, but only for you."
        self._stored.save(changed=earlier, sync=False)
        for each in earlier:
            self._on_changed(each.id)
        return outcome

    def _make_private(self, memory: Memory) -> None:
        self._stored.save(changed=[replace(memory, scope="project", source=None)])


def _labels_of(memory: Memory) -> tuple[object, ...]:
    return memory.kind, memory.paths, memory.before, memory.until


def _is_shared(memory: Memory) -> bool:
    return belongs_in_files(memory) and memory.state == "current"


def _had_file(before: Memory | None) -> bool:
    return before is not None and _is_shared(before) and has_had_file(before)


def _former_name(memory: Memory) -> str | None:
    """The source may have been redacted, or have come with an import."""
    name = memory.source or ""
    is_readable = name.lower().endswith(".md") and REDACTED not in name and "/." not in name
    return name if has_had_file(memory) and is_readable else None
