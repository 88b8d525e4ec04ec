"""The stored memories, as the checkout of the running request sees them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from zm.store.checkout_view import CheckoutView, current_view, note_changing, note_saved
from zm.store.local.memories import RULES, SqliteMemories
from zm.store.local.rows import LISTED, listed
from zm.store.matching import Evidence, Query
from zm.store.records import Mark, Memory, NewMemory, Rule, View, origin_of

_HAS_MARK: dict[Mark, Callable[[Memory], object]] = {
    "pinned": lambda memory: memory.pinned,
    "with-paths": lambda memory: memory.paths,
    "with-commands": lambda memory: memory.before,
    "disputed": lambda memory: memory.dispute_id,
}


class CheckoutMemories(SqliteMemories):
    """A query that names no projects covers every checkout, and so does a look-up by id or by text."""

    def save(self, added: Sequence[NewMemory] = (), changed: Sequence[Memory] = (), *, sync: bool = True) -> None:
        memories = [*(each.memory for each in added), *changed]
        for memory in memories:
            note_changing(memory.id, self.get)
        super().save(added, changed, sync=sync)
        note_saved(memories)

    def get(self, memory_id: str) -> Memory | None:
        memory = super().get(memory_id)
        return memory and _as_filed(memory)

    def with_digest(self, digest: str, project_id: str) -> list[Memory]:
        return list(map(_as_filed, super().with_digest(digest, project_id)))

    def newest(self, view: View, limit: int) -> list[Memory]:
        if not (checkout := _view_over(view.project_ids)):
            return super().newest(view, limit)
        stored = super().newest(view, limit + len(checkout.left_out))
        return _merged(checkout, stored, lambda memory: _is_in(view, memory))[:limit]

    def marked(self, mark: Mark, project_ids: Sequence[str], limit: int) -> list[Memory]:
        if mark == "candidate" or not (checkout := _view_over(project_ids)):
            return super().marked(mark, project_ids, limit)
        stored = super().marked(mark, project_ids, limit + len(checkout.left_out))
        return _merged(checkout, stored, _HAS_MARK[mark])[:limit]

    def count(self, view: View) -> int:
        count = super().count(view)
        if checkout := _view_over(view.project_ids):
            count += sum(_is_in(view, memory) for memory in checkout.overrides.values())
            count -= sum(_is_in(view, memory) for memory in checkout.left_out)
        return max(count, 0)

    def match(self, query: Query, view: View, limit: int) -> list[tuple[Memory, Evidence]]:
        found = super().match(query, view, limit)
        checkout = _view_over(view.project_ids)
        if not (checkout and any(checkout.hides(memory) for memory, _ in found)):
            return found
        if len(found) >= limit:  # The files of other checkouts must not crowd out what this one has.
            found = super().match(query, view, limit + len(checkout.left_out))
        seen = [
            (checkout.overrides.get(memory.id) if checkout.hides(memory) else memory, evidence)
            for memory, evidence in found
        ]
        return [(memory, evidence) for memory, evidence in seen if memory and _is_in(view, memory)]

    def rules(self, view: View) -> list[Rule]:
        rules, checkout = super().rules(view), current_view()
        if checkout is None or view.project_ids is None:
            return rules
        rules = [rule for rule in rules if not (rule.memory and checkout.hides(rule.memory))]
        if checkout.overrides:
            condition = f"memory_id IN {LISTED} AND project_id IN {LISTED}"
            others = self._database.records(RULES, condition, listed(checkout.overrides), listed(view.project_ids))
            rules += [replace(rule, memory=checkout.overrides[rule.memory_id]) for rule in others]
        return sorted(rules, key=lambda rule: (not rule.pinned, rule.created_at))


def _view_over(project_ids: Sequence[str] | None) -> CheckoutView | None:
    checkout = current_view()
    return checkout if checkout and checkout.project_id in (project_ids or ()) else None


def _as_filed(memory: Memory) -> Memory:
    """Gives the memory the kind, paths, commands and file name that it has in this checkout."""
    checkout = current_view()
    filed = checkout.overrides.get(memory.id) if checkout else None
    if filed is None:
        return memory
    return replace(
        memory, kind=filed.kind, paths=filed.paths, before=filed.before, until=filed.until, source=filed.source
    )


def _merged(checkout: CheckoutView, stored: list[Memory], is_wanted: Callable[[Memory], object]) -> list[Memory]:
    return [*filter(is_wanted, checkout.overrides.values()), *(each for each in stored if not checkout.hides(each))]


def _is_in(view: View, memory: Memory) -> bool:
    filters = ((memory.project_id, view.project_ids), (memory.kind, view.kinds), (memory.scope, view.scopes))
    is_of_origin = view.origin in (None, origin_of(memory))
    return is_of_origin and all(allowed is None or label in allowed for label, allowed in filters)
