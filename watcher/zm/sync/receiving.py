"""Takes what the server sends into the local replica."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from zm.base.errors import InvalidInput
from zm.base.ids import new_id
from zm.memory.drafts import digest_of
from zm.memory.erasing import memories_taken_by
from zm.memory.known import bar
from zm.projects.registry import ProjectRegistry
from zm.store.local.store import Store
from zm.store.records import EVERYWHERE, Erasure, Memory
from zm.store.replication import Account, Incoming
from zm.sync import wire
from zm.sync.choices import account_key


@dataclass
class Receiver:
    _store: Store
    _projects: ProjectRegistry
    _on_changed: Callable[[str], None]  # Gets the id of a memory that may no longer be shown as it was.
    _before_switch: Callable[[str], None]  # Gets the key of the account that is about to replace another.

    def count_lost_by(self, identity: wire.Identity) -> int:
        """Counts the teammates' memories that adopting it would remove, and that its server cannot give back."""
        before = self._store.replica.account()
        is_another_server = before is not None and before.server_id != identity.server_id
        return self._store.replica.count_teammates_memories() if is_another_server else 0

    def adopt(self, identity: wire.Identity) -> Account:
        """Makes the replica this user's, if it was someone else's or nobody's."""
        replica = self._store.replica
        before = replica.account()
        if before is None or (before.server_id, before.user) != (identity.server_id, identity.user):
            if before:
                self._before_switch(account_key(identity.server_id, identity.user))
            # The old server may be gone for good, so what the user wrote for its teams stays.
            is_same_server = before is not None and before.server_id == identity.server_id
            self.withdraw([memory for memory in replica.leave_teams(besides=()) if is_same_server or memory.author])
            replica.switch_to(Account(identity.server_id, identity.user, identity.teams))
        return replica.account() or Account(identity.server_id, identity.user)

    def take(self, page: wire.Pulled, account: Account) -> None:
        """Whatever goes is removed before the cursor moves, so that a crash only repeats it."""
        replica, stored = self._store.replica, self._store.memories
        self.erase(self._replicated(page.erased), page.erased)
        # The user's own memory may only be missing because this machine has yet to offer it again.
        hidden = self._replicated(page.gone)
        self.withdraw([each for each in hidden if each.author or not replica.is_unconfirmed(each.id)])
        arrivals = []
        for entry in page.entries:
            with suppress(InvalidInput):  # Such as a kind that only a later version knows.
                arrivals.append(self._incoming(entry))
        known = [each.memory.id for each in arrivals if stored.get(each.memory.id)]
        moved_on = replace(account, cursor=page.cursor, teams=page.teams)
        if moved_on != account:
            replica.take(arrivals, moved_on)
        for memory_id in known:
            self._on_changed(memory_id)
        if not page.more:
            self.withdraw(replica.leave_teams(besides=page.teams))

    def lose_account(self) -> None:
        """The server has deleted what was the user's alone, so that stays here, and is offered to a new account."""
        replica = self._store.replica
        if (account := replica.account()) and (account.teams or account.cursor):
            self.withdraw(replica.leave_teams(besides=()))
            replica.save_account(replace(account, teams={}))
            replica.offer_all_again()

    def erase(self, memories: Sequence[Memory], erased_ids: Sequence[str]) -> None:
        """Erases what was erased elsewhere. The server cannot name the earlier wordings that it was never sent."""
        replica = self._store.replica
        successors = self._store.erasing.successors() if memories else {}
        with_unsent = {heir for old_id, heir in successors.items() if not replica.is_replicated(old_id)}
        unsent = {
            each.id: each
            for memory in memories
            if memory.id in with_unsent
            for each in memories_taken_by(self._store, Erasure("id", memory.id, 0))
            if each.superseded_by and not replica.is_replicated(each.id)
        }
        self.withdraw(list((unsent | {memory.id: memory for memory in memories}).values()))
        if erased_ids:  # An unsent one may have reached the server after all, and is then erased there too.
            replica.note_erased([*erased_ids, *unsent])

    def withdraw(self, memories: Sequence[Memory]) -> None:
        for memory in memories:
            if memory.scope != "team":  # The user erased it elsewhere, and an import must not bring it back.
                bar(self._store, memory)
        if memories:
            self._store.erasing.withdraw(memories)

    def _replicated(self, memory_ids: Sequence[str]) -> list[Memory]:
        ids = filter(self._store.replica.is_replicated, memory_ids)
        return list(filter(None, map(self._store.memories.get, ids)))

    def _incoming(self, entry: wire.Entry) -> Incoming:
        memory = entry.memory(self._project_id(entry.project))
        known, replica = self._store.memories.get(memory.id), self._store.replica
        if known and (memory.author or known.content != memory.content) and not replica.is_replicated(memory.id):
            replica.rename(known.id, new_id("mem"))  # An imported copy, which must not be taken for the original.
        rule = entry.rule.rule(memory.id, self._project_id(entry.rule.project)) if entry.rule else None
        server_project_id = entry.project.id if entry.project else ""
        return Incoming(memory, digest_of(memory.content), server_project_id, rule, entry.stored_links())

    def _project_id(self, repository: wire.Repository | None) -> str:
        if repository is None:
            return EVERYWHERE
        shared = repository.project()
        known = self._projects.find_shared(shared)
        return known.id if known else self._store.replica.project_known_as(shared.id) or self._projects.adopt(shared).id
