"""Decides which memories an erasure takes, and carries erasures out in a store or in a copy of one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from zm.memory.drafts import digest_of
from zm.memory.known import bar
from zm.memory.succession import is_rewording, released_by
from zm.store.local.store import Store
from zm.store.records import Erased, Erasure, Memory, turn_that_taught


def memories_taken_by(store: Store, erasure: Erasure) -> list[Memory]:
    """A named memory takes its earlier wordings along. A session or a project takes the later ones of what it taught.

    The later wordings of a named memory stay, since people amend a memory and then erase the words that they took out.
    """
    found = {memory.id: memory for memory in store.erasing.memories_in(erasure)}
    if erasure.field == "withdrawal":  # The server names each wording that goes.
        return list(found.values())
    goes_back = erasure.field == "id"
    if goes_back and (named := found.get(erasure.value)):
        found = {key: each for key, each in found.items() if key in erasure.memory_ids or not _is_namesake(each, named)}
    neighbours: dict[str, list[str]] = defaultdict(list)
    for old_id, heir_id in store.erasing.successors().items():
        if goes_back:
            neighbours[heir_id].append(old_id)
        else:
            neighbours[old_id].append(heir_id)
    # What someone else wrote is theirs to erase.
    authors = {None, *(each.author for each in found.values() if goes_back)}
    waiting = [each for each in found.values() if goes_back or _came_from_a_session(each)]
    seen = {each.id for each in waiting}
    for memory in waiting:
        for other in filter(None, map(store.memories.get, neighbours[memory.id])):
            old, heir = (other, memory) if goes_back else (memory, other)
            # A memory that was there first owes nothing to one that was folded into it.
            if other.id not in seen and is_rewording(store, old, heir) and (goes_back or not _is_older(heir, old)):
                seen.add(other.id)
                waiting.append(other)
    return list((found | {each.id: each for each in waiting if each.author in authors}).values())


def delete(store: Store, erasure: Erasure, memories: Sequence[Memory]) -> Erased:
    """The erasure is unfinished afterwards."""
    with store.memories.changing():
        for memory in memories:
            if erasure.field != "withdrawal" or memory.scope != "team":
                bar(store, memory)
            if erasure.field != "withdrawal" and (released := released_by(store, memory)):
                store.memories.save(changed=released)
        return store.erasing.delete(erasure, memories)


def repeat_missed(store: Store, erasures: Iterable[Erasure]) -> None:
    """Deletes from this store what the erasures took from other copies of it."""
    for erasure in erasures:
        if not store.erasing.has_done(erasure):
            delete(store, erasure, memories_taken_by(store, erasure))


def bring_up_to_date(copy: Store, erasures: Iterable[Erasure], give_way: Callable[[], None] = lambda: None) -> bool:
    """Carries out, in full, the erasures that a copy has missed or only begun. Returns whether there were any."""
    repeat_missed(copy, erasures)
    if not copy.erasing.is_unfinished():
        return False
    unfinished = copy.erasing.unfinished()
    copy.erasing.cut_quotations(unfinished, give_way)
    copy.erasing.wipe()
    copy.erasing.finish(unfinished)
    return True


def _is_namesake(memory: Memory, named: Memory) -> bool:
    """An import gives "Staging: Run make" and "Production: Run make" the same gist, yet they are two memories."""
    return memory.state == "current" and digest_of(memory.content.casefold()) != digest_of(named.content.casefold())


def _came_from_a_session(memory: Memory) -> bool:
    return memory.session_id is not None or turn_that_taught(memory) is not None


def _is_older(heir: Memory, old: Memory) -> bool:
    """An amendment keeps the source, which counts above the times: a transcript's clock may have been ahead."""
    return heir.created_at < old.created_at and not (heir.source and heir.source == old.source)
