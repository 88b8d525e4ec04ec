"""What a memory leaves behind when it stops being current: its pin, its rule, its disputes and its heir."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from zm.base import clock
from zm.base.errors import Conflict, InvalidInput
from zm.memory.drafts import MAX_RULE_CHARACTERS, digest_of
from zm.search import terms
from zm.store.protocol import MemoryStore
from zm.store.records import Link, Memory, Rule, View, turn_that_taught


def note_own_statement(store: MemoryStore, old_id: str, heir_id: str) -> None:
    """Records that the heir was saved in its own right, and is no amendment of the memory that it replaces."""
    store.journal.set_note(_replacement(old_id, heir_id), clock.now())


def is_rewording(store: MemoryStore, old: Memory, heir: Memory) -> bool:
    """Returns whether the heir is the same memory in other words: an amendment, or one with most of the words.

    Where nothing tells an amendment from a replacement, as for one made on another machine, it counts as an amendment.
    """
    words = [set(terms.words(each.content)) - terms.STOP_WORDS for each in (old, heir)]
    if 2 * len(words[0] & words[1]) > min(map(len, words)):
        return True
    # An amendment keeps the source, and names no session.
    lost_its_source = turn_that_taught(old) and heir.source is None
    was_linked = Link(heir.id, old.id, "supersedes") in store.journal.links_of([old.id])
    return not (heir.session_id or lost_its_source or was_linked or store.journal.note(_replacement(old.id, heir.id)))


def _replacement(old_id: str, heir_id: str) -> str:
    return f"replaced {old_id} {heir_id}"


def refuse_private_heir(old: Memory, heir: Memory) -> None:
    if old.scope == "team" and (heir.scope, heir.team) != (old.scope, old.team):
        raise Conflict(f"{old.id} is the team's, so what replaces it must be too. Use the team scope.")


def undisputed(memory: Memory) -> Memory:
    return replace(memory, dispute_id=None, dispute_reason=None, dispute_with=None)


def inherited_rule(store: MemoryStore, heir: Memory, replaced: Sequence[Memory]) -> Rule | None:
    """The rule takes the heir's words, since any wording of its own was drawn from the words being replaced."""
    rules = {rule.memory_id: rule for rule in store.memories.rules(View(None))} if replaced else {}
    old = next((each for each in replaced if each.id in rules), None)
    if old is None or heir.id in rules:
        return None
    rule = rules[old.id]
    is_same_text = digest_of(old.content) == digest_of(heir.content)
    if heir.author and not is_same_text:  # Someone else's words become a rule only by the user's own decision.
        return None
    has_own_wording = heir.author or rule.text != old.content
    text = rule.text if is_same_text and has_own_wording else heir.content
    if len(text) > MAX_RULE_CHARACTERS:
        raise InvalidInput(
            f"{old.id} is a standing rule, which is limited to {MAX_RULE_CHARACTERS:,} characters. "
            "Shorten the text, or retire the rule first."
        )
    # What holds in one project must not become a rule for all.
    applies_to = rule.project_id if heir.project_id == old.project_id else heir.project_id or rule.project_id
    return replace(rule, memory_id=heir.id, project_id=applies_to, text=text)


def released_by(store: MemoryStore, gone: Memory) -> list[Memory]:
    """Returns the memories that were disputed for contradicting this one, as they are without it."""
    released = []
    for memory in _rivals(store, gone):
        if memory.dispute_with == gone.id:
            other = next((each for each in _rivals(store, memory) if each.id != gone.id and each.dispute_id), None)
            if other:
                released.append(replace(memory, dispute_with=other.id, dispute_reason=f"It contradicts {other.id}."))
            else:
                released.append(undisputed(memory))
    return released


def _rivals(store: MemoryStore, memory: Memory) -> list[Memory]:
    links = [link for link in store.journal.links_of([memory.id]) if link.type == "contradicts"]
    ids = dict.fromkeys(link.source if link.target == memory.id else link.target for link in links)
    return [each for each in map(store.memories.get, ids) if each and each.state == "current"]


def later_versions(memory: Memory, get: Callable[[str], Memory | None]) -> Iterator[Memory]:
    """Yields what replaced the memory, then what replaced that, and so on."""
    passed = {memory.id}
    while memory.superseded_by and (heir := get(memory.superseded_by)) and heir.id not in passed:
        passed.add(heir.id)
        yield (memory := heir)


def present_version(memory: Memory, get: Callable[[str], Memory | None]) -> Memory | None:
    """Returns the current memory that has taken this one's place, if there is one."""
    return next((each for each in later_versions(memory, get) if each.state == "current"), None)
