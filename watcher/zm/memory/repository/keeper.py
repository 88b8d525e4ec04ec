"""Keeps the store and a checkout's memory files in step. The files are the truth, and the store is their index."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from zm.base.errors import InvalidInput, ZmError
from zm.memory.drafts import digest_of, safe
from zm.memory.places import Place, locate
from zm.memory.projects import ProjectRegistry
from zm.memory.repository.arrivals import belongs_in_files, changes_for, current_in_files, has_had_file, made_private
from zm.memory.repository.entry import key_of, shareable_paths
from zm.memory.repository.folder import NOTHING, Contents, MemoryFolder
from zm.memory.repository.storage import FOLDER, chosen_storage, uses_files
from zm.store.protocol import Memories
from zm.store.records import Memory, NewMemory


@dataclass
class _Request:
    changed_ids: list[str] = field(default_factory=list)
    # By project. Meanwhile a hook may read another worktree.
    checkouts: dict[str, Place] = field(default_factory=dict)
    shares_in: dict[str, Place] = field(default_factory=dict)  # By project.


class RepositoryKeeper:
    def __init__(
        self,
        stored: Memories,
        projects: ProjectRegistry,
        on_changed: Callable[[str], None],
        on_added: Callable[[], None],
        data_folder: Path | None = None,
    ) -> None:
        self._data_folder = data_folder
        self._stored = stored
        self._projects = projects
        self._on_changed = on_changed
        self._on_added = on_added
        self._folder_of = lru_cache(maxsize=8)(MemoryFolder)
        self._checkouts: dict[str, Place] = {}  # By project: the one that its stored memories now reflect.
        self._in_step: dict[str, tuple[Contents, int]] = {}
        self._filed_in: dict[str, str] = {}  # Each memory's project, which it no longer tells once it is taken back.
        self._requests: dict[int, _Request] = {}  # By thread.

    def read(self, place: Place, project_id: str) -> tuple[str, ...]:
        """Brings the store up to this checkout. Returns what was skipped, each in a sentence."""
        self._checkouts[project_id] = place
        if own := self._requests.get(threading.get_ident()):
            own.checkouts[project_id] = place
        contents, before = self._contents(place), self._in_step.get(project_id)
        if before == (contents, self._stored.version) or (before and before[0] is contents is NOTHING):
            return contents.problems
        with self._stored.changing():
            # A change that has yet to reach its file would be undone.
            if not any(request.changed_ids for request in list(self._requests.values())):
                try:
                    self._take_in(contents := self._contents(place), place, project_id)
                except ZmError as error:  # A store that cannot be written can still brief.
                    return (f"The repository's memories may be out of date. {error}",)
                self._in_step[project_id] = contents, self._stored.version
        return contents.problems

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Around what a person or an agent asks for. Hooks and background work never change a file. Raises ZmError."""
        request = self._requests[threading.get_ident()] = _Request()
        try:
            yield
        finally:
            try:
                if request.changed_ids or request.shares_in:
                    with self._stored.changing():
                        self._write_all(request)
            finally:
                del self._requests[threading.get_ident()]

    def takes_share(self, project_id: str, *, has_server: bool) -> bool:
        """Whether what is about to be shared goes into files. A folder that came by git never wins over a server."""
        place, request = self._checkout_for(project_id, FOLDER), self._requests.get(threading.get_ident())
        if not (request and place and uses_files(place)) or (has_server and chosen_storage(place) != "local"):
            return False
        request.shares_in[project_id] = place
        return True

    def note_change(self, memory_id: str) -> None:
        if request := self._requests.get(threading.get_ident()):
            request.changed_ids.append(memory_id)

    def other_wordings(self, memories: Iterable[Memory]) -> list[Memory]:
        """Returns what the files of these current memories said before, or say on another branch.

        An edit by hand makes a new memory, which only the file's name ties to the old one.
        """
        given = {memory.id: memory for memory in memories}
        files = {(each.project_id, each.source) for each in given.values() if each.state == "current"}
        stored = self._stored.touched() if any(map(has_had_file, given.values())) else []
        return [
            each
            for each in stored
            if has_had_file(each) and (each.project_id, each.source) in files and each.id not in given
        ]

    def remove(self, memories: Iterable[Memory]) -> None:
        """For those that are being erased. From every checkout, since any would bring them back."""
        with self._stored.changing():
            for memory in filter(belongs_in_files, memories):
                for place in self._places_of(memory.project_id):
                    self._remove(memory, place)

    def _contents(self, place: Place) -> Contents:
        return self._folder_of(place.root).contents() if uses_files(place) else NOTHING

    def _take_in(self, contents: Contents, place: Place, project_id: str) -> None:
        if chosen_storage(place) == "global":
            own = [made_private(each) for each in current_in_files(self._stored, project_id) if not each.author]
            if own:
                self._stored.save(changed=own)
        added, changed = changes_for(contents.entries, self._stored, project_id)
        if added or changed:
            self._stored.save([NewMemory(each, digest_of(each.content), None) for each in added], changed, sync=False)
            self._on_added()
        for memory in changed:
            self._on_changed(memory.id)
        elsewhere = {memory_id: each for memory_id, each in self._filed_in.items() if each != project_id}
        self._filed_in = elsewhere | {each.id: project_id for each in current_in_files(self._stored, project_id)}

    def _write_all(self, request: _Request) -> None:
        faults = []
        unwritten = (
            memory.id
            for project_id in request.shares_in
            for memory in current_in_files(self._stored, project_id)
            if not has_had_file(memory)
        )
        for memory_id in dict.fromkeys([*request.changed_ids, *unwritten]):
            memory = self._stored.get(memory_id)
            if memory and (belongs_in_files(memory) or memory.id in self._filed_in):
                try:
                    self._follow(memory, request)
                except ZmError as error:
                    faults.append(str(error))
                self._in_step.pop(memory.project_id, None)
        if faults:
            raise ZmError(" ".join(faults[:3]))

    def _follow(self, memory: Memory, request: _Request) -> None:
        project_id = self._filed_in.pop(memory.id, memory.project_id)
        place = request.shares_in.get(project_id) or self._checkout_for(project_id, memory.source or FOLDER)
        heir = self._stored.get(memory.superseded_by) if memory.superseded_by else None
        if heir and belongs_in_files(heir) and heir.state == "current":
            self._write(heir, place, replacing=memory)
        if not belongs_in_files(memory):
            self._remove(memory, place)
            self._stored.save(changed=[replace(memory, source=None)], sync=False)
        elif memory.state == "current":
            self._write(memory, place)
        elif key_of(memory) not in map(key_of, current_in_files(self._stored, project_id)):
            self._remove(memory, place)

    def _write(self, memory: Memory, place: Place | None, replacing: Memory | None = None) -> None:
        try:
            if place is None or not uses_files(place):
                raise InvalidInput("this checkout keeps no memory files; see `zm init`")
            folder = self._folder_of(place.root)
            entries = folder.contents().entries
            names = {key_of(entry): name for name, entry in reversed(entries.items())}  # The first of twins counts.
            name = names.get(key_of(memory))
            if not name or (entries[name].kind, entries[name].paths) != (memory.kind, shareable_paths(memory.paths)):
                name = folder.write(memory, name or (names.get(key_of(replacing)) if replacing else None))
        except (InvalidInput, OSError) as error:
            cause = f"Its file cannot be written: {str(getattr(error, 'strerror', error)).rstrip('.')}."
            if memory.author:  # The next reading puts it back as its file has it.
                raise ZmError(f"{memory.id} stays as it was. {cause}") from None
            self._stored.save(changed=[made_private(memory)])
            raise ZmError(f"{memory.id} is saved, but only for you. {cause}") from None
        self._filed_in[memory.id] = memory.project_id
        # Sketches would have it follow a rename, and so differ from its file.
        if (written := replace(memory, source=safe(name, 4096), sketches={})) != memory:
            self._stored.save(changed=[written], sync=False)

    def _remove(self, memory: Memory, place: Place | None) -> None:
        for name, entry in self._contents(place).entries.items() if place else ():
            if place and key_of(entry) == key_of(memory):
                self._folder_of(place.root).remove(name)

    def _checkout_for(self, project_id: str, holding: str) -> Place | None:
        """The one that this request read, or the one last read, or else any that holds this path."""
        request = self._requests.get(threading.get_ident(), _Request())
        if place := request.checkouts.get(project_id) or self._checkouts.get(project_id):
            return place
        return next((each for each in self._places_of(project_id) if os.path.exists(f"{each.root}/{holding}")), None)

    def _places_of(self, project_id: str) -> list[Place]:
        project = self._projects.get(project_id)
        places = map(locate, self._projects.roots(project) if project else [])
        return [place for place in places if self._projects.find(place).id == project_id]
