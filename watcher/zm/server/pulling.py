"""What has changed for a member since a cursor."""

import logging

from pydantic import ValidationError

from zm.base.errors import problems_in
from zm.store.team.store import MemberStore
from zm.sync.wire import (
    BATCH_BYTES,
    BATCH_ITEMS,
    AskHistory,
    Entry,
    History,
    Identity,
    Pull,
    Pulled,
    SharedTurn,
    shared_rule,
)

log = logging.getLogger(__name__)

_MOST_ERASED = 5000


def pull(store: MemberStore, identity: Identity, asked: Pull) -> Pulled:
    """Each memory comes as it is now, or as gone if the member may not see it."""
    page = Pulled(**identity.model_dump())
    if not store.feed.knows(asked.cursor):
        return page.model_copy(update={"lost_history": True})
    page.cursor = {holder: position for holder, position in asked.cursor.items() if holder in store.member.holders}
    _confirm(store, asked.unconfirmed)
    changes = store.feed.after(asked.cursor, BATCH_ITEMS)
    ids = list(dict.fromkeys(change.memory_id for change in changes))
    memories, rules, links = store.memories.get_each(ids), store.memories.rules_of(ids), store.journal.links_of(ids)
    projects, size, listed = store.projects.all(), 0, set()
    for holder, position, memory_id in changes:
        if size > BATCH_BYTES:
            break
        page.cursor[holder] = position
        if memory_id in listed:
            continue
        listed.add(memory_id)
        memory, rule = memories.get(memory_id), rules.get(memory_id)
        if memory is None:
            page.gone.append(memory_id)
            continue
        try:
            shared = shared_rule(rule, projects.get(rule.project_id)) if rule else None
            page.entries.append(Entry.of(memory, projects.get(memory.project_id), shared, links))
            size += len(memory.content)
        except ValidationError as error:  # One row must not stop a whole team's sync.
            log.error("%s cannot be sent: %s", memory_id, problems_in(error))
    page.erased = list(filter(store.erasures.was_erased, page.gone))
    page.more = size > BATCH_BYTES or len(changes) == BATCH_ITEMS
    return page


def history(store: MemberStore, asked: AskHistory) -> History:
    """Returns the member's own uploaded turns, and the keys of those that have since been erased."""
    erased, projects = store.conversations.erased_after(asked.erased_after, _MOST_ERASED), store.projects.all()
    page, size = History(erased=list(erased.values()), erased_after=max(erased, default=asked.erased_after)), 0
    for project_id in asked.after.keys() & projects.keys():
        for number, (turn, branch, is_scripted) in store.conversations.after(
            project_id, asked.after[project_id], BATCH_ITEMS
        ):
            if size > BATCH_BYTES:
                return page
            page.turns.append(SharedTurn.of(turn, projects[project_id], branch, is_scripted))
            page.after[project_id], size = number, size + len(turn.text) + 300
    return page


def _confirm(store: MemberStore, memory_ids: list[str]) -> None:
    """Puts into the member's feed those whose fate is known. The rest may yet be offered again by their authors."""
    erasures = store.erasures
    if known := [each for each in memory_ids if erasures.is_id_taken(each) or erasures.is_claimed_by_teammate(each)]:
        with store.memories.changing():
            for memory_id in known:
                store.feed.touch(memory_id)
