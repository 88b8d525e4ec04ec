"""Applies today's redaction to a store, or to a copy of one, that was written under older rules."""

from collections import Counter
from collections.abc import Callable

from zm.base.ids import derived_id
from zm.base.redaction import REDACTED, RULES_VERSION, redact
from zm.memory.drafts import digest_of
from zm.store.local.store import Store
from zm.store.records import SCRUBBED, Memory, Rewriting, Wording

_BEGUN = -1  # In the place of a version, from the first change until the file is wiped.


def is_scrubbed(store: Store) -> bool:
    return (store.journal.note(SCRUBBED) or 0) >= RULES_VERSION


def secrets_in(store: Store, give_way: Callable[[], None]) -> Counter[str]:
    """Returns how many rows a scrub would change, by table."""
    return store.erasing.rewrite(Rewriting(redact, REDACTED, give_way, _wording), dry_run=True)


def scrub(store: Store, give_way: Callable[[], None]) -> Counter[str]:
    """Returns how many rows changed, by table. A scrub that was cut short leaves the store counting as not scrubbed."""
    was_cut_short = store.journal.note(SCRUBBED) == _BEGUN
    store.journal.set_note(SCRUBBED, _BEGUN)
    changed = store.erasing.rewrite(Rewriting(redact, REDACTED, give_way, _wording))
    if changed or was_cut_short:
        store.erasing.wipe()
    store.journal.set_note(SCRUBBED, RULES_VERSION)
    return changed


def _wording(memory: Memory) -> Wording:
    # The id is derived, so that every copy of the store and each of the user's machines arrives at the same one.
    new_id = derived_id("mem", f"{memory.id} {memory.content} {memory.cues}")
    return Wording(digest_of(memory.content), digest_of(memory.content.casefold()), new_id)
