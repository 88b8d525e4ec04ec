"""Sends the outbox, and the turns that the user chose to upload."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from pydantic import ValidationError

from zm.memory.ids import new_id
from zm.memory.projects import ProjectRegistry
from zm.remote import wire
from zm.remote.health import TooLarge, Trouble
from zm.remote.link import Link
from zm.store.protocol import Store
from zm.store.records import Memory, Turn
from zm.store.replication import Account, Pending

Item = TypeVar("Item")


@dataclass
class Sender:
    """For one exchange. Each method sends one batch, and returns how much that was."""

    _store: Store
    _projects: ProjectRegistry
    _link: Link
    _open_projects: Callable[[], Collection[str]]  # Asked for each batch, so that a change of mind counts at once.
    _withdraw: Callable[[Sequence[Memory]], None]
    _batch_bytes: int = wire.BATCH_BYTES

    def send_changes(self) -> int:
        replica, allowed = self._store.replica, self._open_projects()
        batch, waiting = [], replica.pending(allowed, wire.BATCH_ITEMS)
        for pending in waiting:
            try:
                change = self._change(pending, allowed)
                batch.append(((pending, change), change.model_dump_json(exclude_defaults=True)))
            except ValidationError as error:
                replica.reject(pending, f"It cannot be sent: {error.errors()[0]['msg']}.")
        batch = self._fitting(batch)
        if not batch:
            return len(waiting)
        try:
            outcomes = self._link.call("/sync/push", _body("changes", batch), wire.Pushed).outcomes
        except TooLarge:
            if self._shrink(batch):
                return self.send_changes()
            outcomes = [wire.Outcome(status="rejected", reason="It is too large for the server, or for its proxy.")]
        if len(outcomes) != len(batch):
            raise Trouble("server-error", self._link.url, "has not answered for every change")
        for ((pending, change), _), outcome in zip(batch, outcomes, strict=True):
            self._settle(pending, change, outcome)
        return len(batch)

    def send_turn_erasures(self) -> int:
        if keys := self._store.replica.erased_turns(wire.BATCH_ITEMS):
            self._link.call("/sync/turns", wire.Turns(added=[], erased=keys).model_dump_json().encode(), wire.Nothing)
            self._store.replica.acknowledge_erased_turns(keys)
        return len(keys)

    def send_turns(self, account: Account) -> int:
        replica = self._store.replica
        if account.turns_sent is None:  # From now on, an erasure is passed on too.
            replica.save_account(replace(account, turns_sent=0))
        turns = replica.turns_after(account.turns_sent or 0, wire.BATCH_ITEMS)
        allowed = self._open_projects()
        owed = [(number, text) for number, turn in turns if turn.project_id in allowed and (text := self._turn(turn))]
        batch = self._fitting(owed)
        try:
            if batch:
                self._link.call("/sync/turns", _body("added", batch), wire.Nothing)
        except TooLarge:
            if self._shrink(batch):
                return self.send_turns(account)
        if turns:
            replica.save_account(replace(account, turns_sent=(turns if batch == owed else batch)[-1][0]))
        return len(turns)

    def _change(self, pending: Pending, allowed: Collection[str]) -> wire.Change:
        memory, rule, entry = pending.memory, pending.rule, None
        if memory:
            is_sent = rule and rule.project_id in allowed
            shared = wire.shared_rule(rule, self._projects.get(rule.project_id)) if rule and is_sent else None
            entry = wire.Entry.of(memory, self._projects.get(memory.project_id), shared, pending.links)
        return wire.Change(id=pending.memory_id, stamps=pending.stamps, entry=entry)

    def _turn(self, turn: Turn) -> str | None:
        project = self._projects.get(turn.project_id)
        return wire.SharedTurn.of(turn, project).model_dump_json() if project else None

    def _settle(self, pending: Pending, change: wire.Change, outcome: wire.Outcome) -> None:
        replica = self._store.replica
        if outcome.status == "gone" and pending.memory:
            self._withdraw([pending.memory])
        elif outcome.status in ("applied", "gone"):
            project = change.entry.project if change.entry else None
            replica.acknowledge(pending, project.id if project else "")
        elif outcome.status == "foreign" and not pending.is_replicated:
            replica.rename(pending.memory_id, new_id("mem"))
        else:
            replica.reject(pending, outcome.reason)

    def _fitting(self, batch: list[tuple[Item, str]]) -> list[tuple[Item, str]]:
        size = 0
        for count, (_, text) in enumerate(batch):
            size += len(text.encode())
            if count and size > self._batch_bytes:
                return batch[:count]
        return batch

    def _shrink(self, batch: list[tuple[Item, str]]) -> bool:
        """Returns whether a smaller batch can be tried."""
        if len(batch) > 1:
            self._batch_bytes = sum(len(text.encode()) for _, text in batch) // 2
        return len(batch) > 1


def _body(name: str, batch: list[tuple[Item, str]]) -> bytes:
    return f'{{"{name}":[{",".join(text for _, text in batch)}]}}'.encode()
