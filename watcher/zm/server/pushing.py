"""Applies the changes that a machine sends from its outbox."""

from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import ValidationError

from zm.api.services import Services
from zm.base.errors import Forbidden, InvalidInput, problems_in
from zm.memory.drafts import digest_of
from zm.server.merging import REFUSALS, Merging
from zm.store.records import EVERYWHERE, Memory, NewMemory
from zm.store.replication import AGAIN, Part
from zm.store.team.erasure import Version
from zm.store.team.store import MemberStore
from zm.sync.wire import Change, Entry, Outcome, Repository

_APPLIED = Outcome(status="applied")
_GONE = Outcome(status="gone")


@dataclass
class Pushing:
    """Applies one batch, in one transaction."""

    _store: MemberStore
    _services: Services
    _spared: set[str]
    has_erased: bool = False

    def __post_init__(self) -> None:
        self._merging = Merging(self._store, self._services)

    def apply(self, changes: list[object]) -> list[Outcome]:
        self._store.member.check_own_write()
        checked = [_checked(change) for change in changes]
        with self._store.memories.changing():
            outcomes = [self._outcome_of(each) if isinstance(each, Change) else each for each in checked]
            self._merging.finish()
        return outcomes

    def _outcome_of(self, change: Change) -> Outcome:
        stored, feed = self._store.memories, self._store.feed
        known = stored.get(change.id)
        if known is None and self._store.erasures.was_erased(change.id):
            if copy := self._new_copy(change):  # The sender had not heard of the erasure when it redacted the memory.
                self._erase_wordings(self._store.memories.erased_with(copy, self._spared))
            return _GONE
        applied = feed.applied(list(change.stamps.values()))
        parts = {part for part, stamp in change.stamps.items() if stamp not in applied}
        if known:  # Whatever comes of it, the sender must end up with the server's version.
            feed.touch(known.id)
        try:
            with stored.changing():
                outcome = self._change(change, known, parts)
        except REFUSALS as error:
            outcome = Outcome(status="rejected", reason=str(error))
        if outcome.status != "foreign" and change.entry and stored.get(change.id):
            self._change_own_marks(change.entry, parts if known else {"pin", "rule", "links"})
        if outcome.status == "applied":
            feed.note_applied(list(change.stamps.values()))
        return outcome

    def _change(self, change: Change, known: Memory | None, parts: set[Part]) -> Outcome:
        erasures = self._store.erasures
        if "erase" in change.stamps:
            self._erase(change, known)
            return _APPLIED
        if change.entry is None and "audience" in change.stamps:
            if known and known.team and "audience" in parts:
                self._services.curator.move(known.id, "project", known.project_id)
            return _APPLIED
        if change.entry is None or change.entry.id != change.id:
            raise InvalidInput("A change needs the entry that it concerns.")
        wanted = change.entry.memory(self._project_id(change.entry.project))
        if known is None and not wanted.author and not erasures.is_id_taken(wanted.id):
            if erasures.uphold_admins_claim(wanted.id, wanted.team):
                return _GONE
            self._merging.add(change, NewMemory(wanted, digest_of(wanted.content), None))
        elif known is None or ("new" in parts and _is_another(known, wanted)):
            return Outcome(status="foreign", reason="The server no longer gives you this memory.")
        elif reason := self._merging.merge(change, known, wanted, parts - {"pin"}):
            return Outcome(status="rejected", reason=reason)
        return _APPLIED

    def _erase(self, change: Change, known: Memory | None) -> None:
        is_repeated = change.stamps["erase"].startswith(AGAIN)
        if known is None:
            if not is_repeated and self._store.erasures.is_left_with_team(change.id):
                raise Forbidden("You have left its team, which still has it. Ask an admin of the team to erase it.")
            if is_repeated or change.was_synced:
                self._store.erasures.claim(change.id)
            return
        try:
            wordings = self._store.memories.erased_with(known, self._spared)
        except Forbidden:
            if is_repeated:  # The machine may only be repeating what it heard from someone else.
                return
            raise
        if copy := self._new_copy(change):
            self._merging.take_over(copy, known, same_audience=change.same_audience)
        self._erase_wordings(wordings[:1] if change.replaced_by else wordings, change.replaced_by)

    def _new_copy(self, change: Change) -> Memory | None:
        """Returns the redacted copy for which an erasure makes way, if it came in this batch."""
        return (
            self._store.memories.get(change.replaced_by)
            if change.replaced_by and change.replaced_by in self._merging.added
            else None
        )

    def _erase_wordings(self, wordings: list[Version], copy_id: str | None = None) -> None:
        for wording in self._store.memories.get_each([each.id for each in wordings]).values():
            with suppress(Forbidden):  # An author who has become a reader cannot settle its disputes.
                self._services.memories.prepare_to_erase(wording)
        self._store.memories.erase(wordings, copy_id)
        self.has_erased = True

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

    def _project_id(self, repository: Repository | None) -> str:
        return self._store.projects.introduce(repository.project()).id if repository else EVERYWHERE


def _checked(change: object) -> Change | Outcome:
    try:
        return Change.model_validate(change)
    except ValidationError as error:
        return Outcome(status="rejected", reason=problems_in(error))


def _is_another(known: Memory, wanted: Memory) -> bool:
    """Returns whether it is another memory despite its id, as after an import."""
    return known.content != wanted.content or bool(known.author) != bool(wanted.author)
