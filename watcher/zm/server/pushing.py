"""Applies the changes that a machine sends from its outbox."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from pydantic import ValidationError

from zm.base.errors import Conflict, Forbidden, InvalidInput, NotFound, problems_in
from zm.memory.drafts import digest_of
from zm.remote.wire import Change, Entry, Outcome, Repository
from zm.store.records import EVERYWHERE, Memory, NewMemory
from zm.store.replication import AGAIN, Part, with_parts
from zm.store.team.store import MemberStore
from zm.tools.services import Services

_APPLIED = Outcome(status="applied")
_REFUSALS = (Conflict, Forbidden, InvalidInput, NotFound)


@dataclass
class Pushing:
    """One batch, in one transaction."""

    _store: MemberStore
    _services: Services
    has_erased: bool = False
    _placed: list[str] = field(default_factory=list)
    _superseded: list[str] = field(default_factory=list)
    _rival_heirs: list[tuple[str, str]] = field(default_factory=list)

    def apply(self, changes: list[object]) -> list[Outcome]:
        self._store.member.check_own_write()
        checked = [_checked(change) for change in changes]
        with self._store.memories.changing():
            outcomes = [self._outcome_of(each) if isinstance(each, Change) else each for each in checked]
            # At the end, since a later change in the batch may settle these matters.
            for memory_id in self._superseded:
                with suppress(*_REFUSALS):
                    self._keep_heir_beside(self._services.memories.get(memory_id))
            for memory_id in self._placed:
                with suppress(*_REFUSALS):
                    # The change that retires what it corrects may be in the next batch.
                    self._services.memories.fold_into_twin(memory_id, may_be_correction=True)
            for heirs in self._rival_heirs:
                with suppress(*_REFUSALS), self._store.memories.changing():
                    self._dispute(*heirs)
        return outcomes

    def _outcome_of(self, change: Change) -> Outcome:
        stored, feed = self._store.memories, self._store.feed
        known = stored.get(change.id)
        if known is None and stored.was_erased(change.id):
            return Outcome(status="gone")
        applied = feed.applied(list(change.stamps.values()))
        parts = {part for part, stamp in change.stamps.items() if stamp not in applied}
        if known:  # Whatever comes of it, the sender must end up with the server's version.
            feed.touch(known.id)
        try:
            with stored.changing():
                outcome = self._change(change, known, parts)
        except _REFUSALS as error:
            outcome = Outcome(status="rejected", reason=str(error))
        if outcome.status != "foreign" and change.entry and stored.get(change.id):
            self._change_own_marks(change.entry, parts if known else {"pin", "rule", "links"})
        if outcome.status == "applied":
            feed.note_applied(list(change.stamps.values()))
        return outcome

    def _change(self, change: Change, known: Memory | None, parts: set[Part]) -> Outcome:
        stored = self._store.memories
        if "erase" in change.stamps:
            if known:
                self._store.member.check_erase(known)
                with suppress(Forbidden):  # An author who has become a reader cannot settle its disputes.
                    self._services.memories.prepare_to_erase(known)
                stored.erase(known)
                self.has_erased = True
            elif change.stamps["erase"].startswith(AGAIN) and not stored.is_id_taken(change.id):
                stored.note_erased(change.id, self._store.member.own)  # Another machine may still offer it.
            return _APPLIED
        if change.entry is None or change.entry.id != change.id:
            raise InvalidInput("A change needs the entry that it concerns.")
        wanted = change.entry.memory(self._project_id(change.entry.project))
        if known is None and not wanted.author and not stored.is_id_taken(wanted.id):
            stored.save([NewMemory(wanted, digest_of(wanted.content), None)])
            self._placed.append(wanted.id)
        elif known is None or ("new" in parts and _is_another(known, wanted)):
            return Outcome(status="foreign", reason="The server no longer gives you this memory.")
        else:
            self._merge(known, wanted, parts - {"pin"} - _out_of_date(change, known, wanted))
        return _APPLIED

    def _merge(self, known: Memory, wanted: Memory, parts: set[Part]) -> None:
        if "state" in parts and wanted.superseded_by:
            self._superseded += [known.id] if known.team and not known.superseded_by else []
            if known.superseded_by and known.superseded_by != wanted.superseded_by:
                self._rival_heirs.append((wanted.superseded_by, known.superseded_by))
                parts = parts - {"state"}
            elif known.id in self._line_of_heirs(wanted.superseded_by):  # Each would retire the other.
                parts = parts - {"state"}
        self._store.memories.save(changed=[with_parts(known, wanted, parts)])
        self._placed += [known.id] if "place" in parts else []

    def _change_own_marks(self, entry: Entry, parts: set[Part]) -> None:
        """They hold even where the change to the memory itself was refused."""
        if "pin" in parts:
            self._services.memories.change(entry.id, lambda memory: replace(memory, pinned=entry.pinned))
        if "rule" in parts and entry.rule:
            self._store.memories.save_rule(entry.rule.rule(entry.id, self._project_id(entry.rule.project)))
        elif "rule" in parts and self._store.memories.rules_of([entry.id]):
            self._store.memories.remove_rule(entry.id)
        for link in entry.stored_links() if "links" in parts else ():
            self._store.journal.add_link(link)

    def _keep_heir_beside(self, old: Memory) -> None:
        """A correction that was made in a fork belongs in the repository where the team had the original."""
        heir = self._store.memories.get(self._line_of_heirs(old.id)[-1])
        if heir and heir.team == old.team and heir.id in self._placed and heir.project_id != old.project_id:
            self._services.curator.move(heir.id, old.scope, old.project_id, old.team)

    def _dispute(self, *heirs: str) -> None:
        """Two machines rewrote the same memory. Both texts stay, and a person chooses."""
        one, other = (self._line_of_heirs(heir)[-1] for heir in heirs)
        if one != other and all(self._services.memories.get(each).state == "current" for each in (one, other)):
            self._services.curator.link(one, other, "contradicts")

    def _line_of_heirs(self, memory_id: str) -> list[str]:
        line = [memory_id]
        while (memory := self._store.memories.get(line[-1])) and memory.superseded_by not in (None, *line):
            line.append(memory.superseded_by or "")
        return line

    def _project_id(self, repository: Repository | None) -> str:
        return self._store.projects.introduce(repository.project()).id if repository else EVERYWHERE


def _checked(change: object) -> Change | Outcome:
    try:
        return Change.model_validate(change)
    except ValidationError as error:
        return Outcome(status="rejected", reason=problems_in(error))


def _is_another(known: Memory, wanted: Memory) -> bool:
    """Despite its id, as after an import."""
    return known.content != wanted.content or bool(known.author) != bool(wanted.author)


def _out_of_date(change: Change, known: Memory, wanted: Memory) -> set[Part]:
    """What is offered again may be older than a change made since the restore, so it never widens who gets what."""
    widens: dict[Part, bool] = {"state": wanted.state == "current", "place": bool(wanted.team) and not known.team}
    return {part for part, is_wider in widens.items() if is_wider and change.stamps.get(part, "").startswith(AGAIN)}
