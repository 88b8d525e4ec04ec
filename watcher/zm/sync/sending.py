"""Sends the outbox, and the turns that the user chose to upload."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import orjson
from pydantic import ValidationError

from zm.base.ids import new_id
from zm.projects.registry import ProjectRegistry
from zm.store.local.store import Store
from zm.store.records import EVERYWHERE, SCRIPTED_KEY, SessionKey, Turn
from zm.store.replication import AGAIN, Allowance, Part, Pending
from zm.sync import wire
from zm.sync.health import TooLarge, Trouble
from zm.sync.link import Link
from zm.sync.receiving import Receiver

Item = TypeVar("Item")


@dataclass
class Sender:
    """It lives for one exchange. Each method sends one batch, and returns how much that was."""

    _store: Store
    _projects: ProjectRegistry
    _link: Link
    _allowance: Callable[[], Allowance]  # Asked for each batch, so that a change of mind counts at once.
    _receiver: Receiver
    _batch_bytes: int = wire.BATCH_BYTES

    def send_changes(self) -> int:
        replica = self._store.replica
        batch, waiting = [], replica.pending(self._allowance(), wire.BATCH_ITEMS)
        for pending in waiting:
            try:
                change = self._change(pending)
                batch.append(((pending, change), change.model_dump_json(exclude_defaults=True)))
            except ValidationError as error:
                replica.reject(pending, f"It cannot be sent: {error.errors()[0]['msg']}.")
        batch = self._fitting(batch)
        if not batch:
            return len(waiting)
        spared = replica.spared() if any(pending.is_erasure for pending in waiting) else []
        try:
            outcomes = self._link.call("/sync/push", _body("changes", batch, spared=spared), wire.Pushed).outcomes
        except TooLarge:
            if self._shrink(batch):
                return self.send_changes()
            outcomes = [wire.Outcome(status="rejected", reason="It is too large for the server, or for its proxy.")]
        if len(outcomes) != len(batch):
            raise Trouble("server-error", self._link.url, "has not answered for every change")
        for ((pending, change), _), outcome in zip(batch, outcomes, strict=True):
            self._settle(pending, change, outcome)
        return len(batch)

    def has_changes(self) -> bool:
        return bool(self._store.replica.pending(self._allowance(), 1))

    def send_turn_erasures(self, uploads_turns: bool) -> int:
        """A turn from which a quotation or a secret was cut is dropped, and then sent again as it is now."""
        withdrawn = self._store.replica.turns.to_withdraw(wire.BATCH_ITEMS)
        if withdrawn:
            gone = [key for key in withdrawn if not self._store.conversations.row_under(key)]
            body = wire.Turns(added=[], erased=list(withdrawn), for_good=gone).model_dump_json().encode()
            self._link.call("/sync/turns", body, wire.Nothing)
            homes = self._allowance().homes if uploads_turns else ()
            cleaned = [turn for turn in withdrawn.values() if turn and turn.project_id in homes]
            owed = [(turn.key, text) for turn in cleaned if (text := self._turn(turn))]
            while owed:
                owed = owed[self._send_some_turns(owed) :]
            self._store.replica.turns.note_withdrawn(withdrawn)
        return len(withdrawn)

    def send_turns(self) -> int:
        replica, project_ids = self._store.replica, set(self._allowance().homes) - {EVERYWHERE}
        unsent = replica.turns.unsent(project_ids, wire.BATCH_ITEMS)
        if unsent is None:
            return 0
        turns, up_to = unsent
        if (account := replica.account()) and account.turns_sent is None:  # From now on, an erasure is passed on too.
            replica.save_account(replace(account, turns_sent=0))
            return self.send_turns()  # One may have been erased since it was read.
        owed = [(number, text) for number, turn in turns if (text := self._turn(turn))]
        sent = self._send_some_turns(owed) if owed else 0
        replica.turns.note_sent(project_ids, up_to if sent == len(owed) else owed[sent - 1][0])
        return len(turns)

    def _send_some_turns(self, owed: list[tuple[Item, str]]) -> int:
        """Returns how many are dealt with. One that is too large by itself is passed over."""
        batch = self._fitting(owed)
        try:
            self._link.call("/sync/turns", _body("added", batch), wire.Nothing)
        except TooLarge:
            if self._shrink(batch):
                return self._send_some_turns(owed)
        return len(batch)

    def _change(self, pending: Pending) -> wire.Change:
        memory, rule = pending.memory, pending.rule
        if memory is None and not pending.is_erasure:
            return wire.Change(id=pending.memory_id, stamps=pending.stamps)
        stamps: dict[Part, str] = {part: stamp for part, stamp in pending.stamps.items() if part != "audience"}
        same_audience = pending.stamps.get("audience", AGAIN).startswith(AGAIN)
        if memory is None:
            return wire.Change(
                id=pending.memory_id,
                stamps=stamps,
                same_audience=same_audience,
                was_synced=pending.is_replicated,
                replaced_by=pending.replaced_by,
            )
        shared = wire.shared_rule(rule, self._projects.get(rule.project_id)) if rule else None
        entry = wire.Entry.of(memory, self._projects.get(memory.project_id), shared, pending.links)
        is_moved = not stamps.get("place", AGAIN).startswith(AGAIN)
        return wire.Change(id=memory.id, stamps=stamps, entry=entry, same_audience=is_moved and same_audience)

    def _turn(self, turn: Turn) -> str | None:
        project = self._projects.get(turn.project_id)
        work = self._store.conversations.work_of(SessionKey(turn.client, turn.session_id), turn.project_id)
        is_scripted = turn.role == "user" and bool(self._store.conversations.row_under(turn.key + SCRIPTED_KEY))
        return (
            wire.SharedTurn.of(turn, project, work.branch if work else None, is_scripted).model_dump_json()
            if project
            else None
        )

    def _settle(self, pending: Pending, change: wire.Change, outcome: wire.Outcome) -> None:
        replica = self._store.replica
        if outcome.status == "gone" and pending.memory:
            self._receiver.erase([pending.memory], [pending.memory_id])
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


def _body(name: str, batch: list[tuple[Item, str]], **more: object) -> bytes:
    return orjson.dumps({name: [orjson.Fragment(text) for _, text in batch], **more})
