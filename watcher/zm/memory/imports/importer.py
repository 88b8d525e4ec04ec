"""Saves what an import has read, and squares it with what the same file gave before."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from zm.base.files import is_within
from zm.memory.curation import Curator
from zm.memory.drafts import MAX_PATHS, digest_of
from zm.memory.imports.formats import IMPORTER, STANDARD_INPUT, Arrival, Reading
from zm.memory.known import was_barred_unredacted
from zm.memory.memories import MemoryService, visible_from
from zm.search.terms import words
from zm.store.local.store import Store
from zm.store.records import Memory, Rule, View

_LINE_IS_GONE = "Its line is no longer in its file."
_EDIT_SHARES_WORDS = 0.5
_MOST_PAIRS_COMPARED = 250_000


class Edit(NamedTuple):
    old: Memory
    new: Memory
    replaces: bool  # Otherwise the old one is disputed, and a person decides.


class Imported(NamedTuple):
    memories: list[Memory]
    rules: list[Rule]
    edits: list[Edit]
    removed: list[Memory]


class Importer:
    def __init__(
        self, store: Store, memories: MemoryService, curator: Curator, report: Callable[[str, int, int], None]
    ) -> None:
        self._store = store
        self._memories = memories
        self._curator = curator
        self._report = report

    def run(self, reading: Reading, *, dry_run: bool) -> Imported:
        project_id, stored = reading.project_id, self._store.memories
        arrivals = _with_paths_joined(
            [
                each
                for each in reading.arrivals
                if not (each.unredacted and was_barred_unredacted(self._store, each.unredacted, project_id))
            ],
            reading.markdown_files,
        )
        view = replace(visible_from(project_id), origin="imported")
        earlier = stored.newest(view, 1 << 40)
        added = self._memories.take_in(self._reported(arrivals), project_id, dry_run=dry_run)
        returned = dict(self._returned(arrivals, added))
        rules = [replace(rule, memory_id=new.id) for index, new in added.items() if (rule := arrivals[index].rule)]
        there = {digest_of(each.memory.content): each for each in arrivals}
        gone = [old for old in earlier if digest_of(old.content) not in there]
        # A file's text must not become a rule by taking the place of one. What the user has amended is theirs.
        kept = {rule.memory_id for rule in stored.rules(View(None))}
        kept |= {old.id for old in gone if old.pinned or old.client != IMPORTER}
        edits = list(_edits(gone, arrivals, added | returned, kept, reading.markdown_files))
        edited = {edit.old.id for edit in edits}
        removed = [old for old in gone if old.id not in edited and old.id not in kept and _was_deleted(old, reading)]
        if not dry_run:
            for rule in rules:
                stored.save_rule(rule)
            self._restore_disputes(arrivals, added)
            self._follow_paths(earlier, there, reading.markdown_files)
            self._follow_lines(returned.values(), edits, removed, reading.markdown_files)
        return Imported([*added.values(), *returned.values()], rules, edits, removed)

    def _returned(self, arrivals: list[Arrival], added: dict[int, Memory]) -> Iterator[tuple[int, Memory]]:
        """Yields the memories that went only because their lines did, as on another branch, and are back now."""
        for index, arrival in enumerate(arrivals):
            memory = arrival.memory
            same = (
                [] if index in added else self._store.memories.with_digest(digest_of(memory.content), memory.project_id)
            )
            if same and all(each.state_reason == _LINE_IS_GONE for each in same):
                yield index, same[-1]

    def _follow_lines(
        self, returned: Iterable[Memory], edits: list[Edit], removed: list[Memory], followed: Collection[str]
    ) -> None:
        for memory in returned:
            self._memories.restore(memory.id)
        for old, new, replaces in edits:
            if replaces:
                self._memories.supersede(old.id, new.id)
                if file_of(old) in followed:
                    self._memories.change(old.id, lambda memory: replace(memory, state_reason=_LINE_IS_GONE))
            else:
                self._curator.dispute(old, new, f"Its line was edited, and imported again as {new.id}.")
        for memory in removed:
            self._memories.forget(memory.id, _LINE_IS_GONE)

    def _follow_paths(self, earlier: list[Memory], there: dict[str, Arrival], followed: Collection[str]) -> None:
        for old in earlier:
            arrival = there.get(digest_of(old.content))
            # Paths with sketches were given by hand.
            if arrival and file_of(old) in followed and not old.sketches and old.paths != arrival.memory.paths:
                self._memories.change(old.id, partial(replace, paths=arrival.memory.paths))

    def _reported(self, arrivals: list[Arrival]) -> Iterator[Memory]:
        for done, arrival in enumerate(arrivals):
            self._report("Saving", done, len(arrivals))
            yield arrival.memory

    def _restore_disputes(self, arrivals: list[Arrival], added: dict[int, Memory]) -> None:
        by_exported_id = {arrivals[index].memory.id: new for index, new in added.items()}
        for index, new in added.items():
            if (dispute := arrivals[index].dispute) and (rival := by_exported_id.get(dispute.against or "")):
                self._curator.dispute(new, rival, dispute.reason.replace(dispute.against or "", rival.id))
            elif dispute:
                self._curator.challenge(new.id, dispute.reason)


def _with_paths_joined(arrivals: list[Arrival], markdown_files: Collection[str]) -> list[Arrival]:
    """A line that stands in the files of two folders is one memory about both."""
    paths: dict[str, list[tuple[str, ...]]] = {}
    for each in arrivals:
        if each.file in markdown_files:
            paths.setdefault(each.memory.content, []).append(each.memory.paths)

    def joined(arrival: Arrival) -> Arrival:
        lists = paths.get(arrival.memory.content, [])
        every = tuple(dict.fromkeys(chain(*lists)))[:MAX_PATHS] if all(lists) else ()
        return arrival._replace(memory=replace(arrival.memory, paths=every)) if len(lists) > 1 else arrival

    return list(map(joined, arrivals))


def _edits(
    gone: list[Memory], arrivals: list[Arrival], added: dict[int, Memory], kept: set[str], followed: Collection[str]
) -> Iterator[Edit]:
    """Pairs each memory that is no longer in its file with the new one that is most like it."""
    new_by_file: dict[str, list[Memory]] = {}
    for index, new in added.items():
        if arrivals[index].file != STANDARD_INPUT:
            new_by_file.setdefault(arrivals[index].file, []).append(new)
    for file, new_ones in new_by_file.items():
        old_ones, by_gist = [old for old in gone if file_of(old) == file], {new.gist: new for new in new_ones}
        is_affordable = len(old_ones) * len(new_ones) <= _MOST_PAIRS_COMPARED
        worded = [(new, set(words(new.content))) for new in new_ones] if old_ones and is_affordable else []
        for old in old_ones:
            if old.gist in by_gist:
                yield Edit(old, by_gist[old.gist], old.id not in kept)
            elif edited := _most_like(old, worded):
                # A script may write each batch of JSON Lines to the same name, so there a likeness proves little.
                yield Edit(old, edited, file in followed and old.id not in kept)


def _was_deleted(old: Memory, reading: Reading) -> bool:
    file = file_of(old)
    is_in_folder = any(is_within(file, str(folder)) for folder in reading.folders) and not file.endswith(".jsonl")
    return file in reading.markdown_files or (is_in_folder and not os.path.lexists(file))


def file_of(memory: Memory) -> str:
    return (memory.source or "").rpartition(":")[0]


def _most_like(old: Memory, others: list[tuple[Memory, set[str]]]) -> Memory | None:
    own = set(words(old.content))
    shares = [(2 * len(own & theirs) / (len(own) + len(theirs) or 1), memory) for memory, theirs in others]
    share, best = max(shares, key=lambda pair: pair[0], default=(0, None))
    return best if share >= _EDIT_SHARES_WORDS else None
