"""Saves what an import has read, and squares it with what the same file gave before."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from zm.memory.curation import Curator
from zm.memory.drafts import digest_of
from zm.memory.import_formats import STANDARD_INPUT, Arrival
from zm.memory.known import was_barred_unredacted
from zm.memory.memories import MemoryService, visible_from
from zm.search.terms import words
from zm.store.local.store import Store
from zm.store.records import Memory, Rule, View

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


class Importer:
    def __init__(
        self, store: Store, memories: MemoryService, curator: Curator, report: Callable[[str, int, int], None]
    ) -> None:
        self._store = store
        self._memories = memories
        self._curator = curator
        self._report = report

    def run(self, arrivals: list[Arrival], project_id: str, *, dry_run: bool) -> Imported:
        arrivals = [
            each
            for each in arrivals
            if not (each.unredacted and was_barred_unredacted(self._store, each.unredacted, project_id))
        ]
        earlier = [
            each for each in self._store.memories.newest(visible_from(project_id), 1 << 40) if each.scope != "team"
        ]
        added = self._memories.take_in(self._reported(arrivals), project_id, dry_run=dry_run)
        rules = [replace(rule, memory_id=new.id) for index, new in added.items() if (rule := arrivals[index].rule)]
        edits = list(self._edits(earlier, arrivals, added))
        if not dry_run:
            for rule in rules:
                self._store.memories.save_rule(rule)
            self._restore_disputes(arrivals, added)
            for old, new, replaces in edits:
                if replaces:
                    self._memories.supersede(old.id, new.id)
                else:
                    self._curator.dispute(old, new, f"Its line was edited, and imported again as {new.id}.")
        return Imported(list(added.values()), rules, edits)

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

    def _edits(self, earlier: list[Memory], arrivals: list[Arrival], added: dict[int, Memory]) -> Iterator[Edit]:
        """Pairs each memory that is no longer in its file with the new one that is most like it."""
        still_there = {digest_of(each.memory.content) for each in arrivals}
        new_by_file: dict[str, list[Memory]] = {}
        for index, new in added.items():
            if arrivals[index].file != STANDARD_INPUT:
                new_by_file.setdefault(arrivals[index].file, []).append(new)
        # A file's text must not become a rule by taking the place of one.
        rules = {rule.memory_id for rule in self._store.memories.rules(View(None))}
        for file, new_ones in new_by_file.items():
            gone = [old for old in earlier if file_of(old) == file and digest_of(old.content) not in still_there]
            by_gist = {new.gist: new for new in new_ones}
            is_affordable = len(gone) * len(new_ones) <= _MOST_PAIRS_COMPARED
            worded = [(new, set(words(new.content))) for new in new_ones] if gone and is_affordable else []
            for old in gone:
                if old.gist in by_gist:
                    yield Edit(old, by_gist[old.gist], old.id not in rules)
                elif edited := _most_like(old, worded):
                    yield Edit(old, edited, False)


def file_of(memory: Memory) -> str:
    return (memory.source or "").rpartition(":")[0]


def _most_like(old: Memory, others: list[tuple[Memory, set[str]]]) -> Memory | None:
    own = set(words(old.content))
    shares = [(2 * len(own & theirs) / (len(own) + len(theirs) or 1), memory) for memory, theirs in others]
    share, best = max(shares, key=lambda pair: pair[0], default=(0, None))
    return best if share >= _EDIT_SHARES_WORDS else None
