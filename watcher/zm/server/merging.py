"""Squares a machine's change to a memory with what others did to it meanwhile.

Only a team memory supersedes a team memory, and only someone who knew that a memory was shared takes it from the team.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from zm.api.services import Services
from zm.base.errors import Conflict, Forbidden, InvalidInput, NotFound
from zm.store.records import Memory, NewMemory
from zm.store.replication import AGAIN, Part, with_parts
from zm.store.team.memories import revived
from zm.store.team.store import MemberStore
from zm.sync.wire import Change

REFUSALS = (Conflict, Forbidden, InvalidInput, NotFound)

_SHARED_MEANWHILE = (
    "It was shared on another machine meanwhile, so the team keeps it. Repeat the change if you mean it."
)
_MOVED_MEANWHILE = "It left the team on another machine meanwhile, and stays where that one put it."
_SHARE_LOST = "The server has gone back to a backup in which it was private. `zm share` gives it to the team again."


class _Supersession(NamedTuple):
    memory_id: str
    wanted: Memory  # Its state names the heir, and its team is the one that the sender knew of.
    is_repeated: bool = False  # The server had accepted it before it went back to a backup.


@dataclass
class Merging:
    """It lives for one batch. What a later change in the batch may settle waits for `finish`."""

    _store: MemberStore
    _services: Services
    added: set[str] = field(default_factory=set)
    _placed: list[str] = field(default_factory=list)
    _supersessions: list[_Supersession] = field(default_factory=list)

    def add(self, change: Change, new: NewMemory) -> None:
        memory = new.memory
        if memory.team and memory.superseded_by:
            self._store.memories.save([new._replace(memory=revived(memory))])
            self._supersessions.append(_Supersession(memory.id, memory, _is_repeated(change, "state")))
        else:
            self._store.memories.save([new])
        self.added.add(memory.id)
        self._placed.append(memory.id)

    def take_over(self, copy: Memory, original: Memory, *, same_audience: bool) -> None:
        """A redacted copy gets what happened to the original meanwhile: a share, a take-back or its retirement."""
        parts: list[Part] = ["place"] if same_audience and copy.team != original.team else []
        if original.state != "current" or (parts and original.team):
            parts.append("state")
        with suppress(*REFUSALS):
            self._store.memories.save(changed=[with_parts(copy, original, parts)])

    def merge(self, change: Change, known: Memory, wanted: Memory, parts: set[Part]) -> str | None:
        """Returns why a part of the change was left out, if its sender should hear of that."""
        left_out = self._out_of_date(change, known, wanted, parts)
        parts = parts - left_out.keys()
        merged, supersessions = with_parts(known, wanted, parts), []
        if "state" in parts and wanted.superseded_by:
            self._store.member.check_change(known, merged, ["state"])
            merged = with_parts(merged, known, ["state"])
            supersessions.append(_Supersession(known.id, wanted, _is_repeated(change, "state")))
        if merged.team and merged.team != known.team and merged.state == known.state:
            # The sender shared what it saw as current. The outcome must be as if its change had come first.
            if known.superseded_by:
                supersessions.append(_Supersession(known.id, known))
            if known.superseded_by or (known.state == "forgotten" and wanted.state != "forgotten"):
                merged = revived(merged)
        self._store.memories.save(changed=[merged])
        self._supersessions += supersessions
        if "place" in parts:
            self._placed.append(known.id)
        return next(filter(None, left_out.values()), None)

    def finish(self) -> None:
        rivals = []
        for memory_id, wanted, is_repeated in self._supersessions:
            with suppress(*REFUSALS):
                if rival_id := self._supersede(self._services.memories.get(memory_id), wanted, is_repeated):
                    rivals.append((rival_id, memory_id))
        for memory_id, *_ in self._supersessions:
            with suppress(*REFUSALS):
                self._keep_heir_beside(self._services.memories.get(memory_id))
        for memory_id in self._placed:
            with suppress(*REFUSALS):
                # The change that retires what it corrects may be in the next batch.
                self._services.memories.fold_into_twin(memory_id, may_be_correction=True)
        for memory_ids in rivals:
            with suppress(*REFUSALS), self._store.memories.changing():
                self._dispute(*memory_ids)

    def _out_of_date(self, change: Change, known: Memory, wanted: Memory, parts: set[Part]) -> dict[Part, str | None]:
        """Returns the parts that were changed in ignorance of something, each with what to tell the sender."""
        found: dict[Part, str | None] = {}
        again = {part for part in parts if _is_repeated(change, part)}
        # What is offered again may be older than a change made since the restore, so it never widens who gets what.
        if "state" in again and wanted.state == "current":
            found["state"] = None
        if "cues" in again and (known.author or not wanted.cues):
            found["cues"] = None
        if "place" in again and wanted.team and not known.team:
            was_taken_back = self._store.feed.has_been_in(wanted.team, known.id)
            found["place"] = _SHARE_LOST if wanted.state == "current" and not was_taken_back else None
        elif "place" in parts and change.same_audience and wanted.team != known.team:
            found["place"] = _SHARED_MEANWHILE if known.team else _MOVED_MEANWHILE
        stays_shared = known.team and not wanted.team and "place" not in parts - found.keys()
        if stays_shared and "state" in parts and (known.state, wanted.state) == ("current", "forgotten"):
            found["state"] = _SHARED_MEANWHILE
        return found

    def _supersede(self, old: Memory, wanted: Memory, is_repeated: bool) -> str | None:
        """Returns the id of a new wording that could not take the old one's place, and so stands beside it."""
        heir_id = wanted.superseded_by or ""
        line = self._store.memories.line_from(heir_id)
        line_ids = [heir_id, *(each.id for each in line)]
        if old.id in line_ids or old.superseded_by in line_ids:  # Each would retire the other, or it is done already.
            return None
        # The heir's author may have yet to offer it again.
        is_heir_awaited = is_repeated and wanted.team == old.team and not self._store.erasures.is_id_taken(heir_id)
        if old.team and not is_heir_awaited:
            heir = next((each for each in line if each.team == old.team), None)
            if heir is None:  # If the sender knew of the team, it has taken its new wording back on purpose.
                return heir_id if wanted.team != old.team else None
            heir_id = heir.id
        if old.superseded_by:
            return heir_id
        self._store.memories.save(changed=[replace(with_parts(old, wanted, ["state"]), superseded_by=heir_id)])
        return None

    def _keep_heir_beside(self, old: Memory) -> None:
        """A correction that was made in a fork belongs in the repository where the team had the original."""
        heir = self._latest_version(old.id)
        if old.team and heir.team == old.team and heir.id in self._placed and heir.project_id != old.project_id:
            self._services.curator.move(heir.id, old.scope, old.project_id, old.team)

    def _dispute(self, *memory_ids: str) -> None:
        """Two wordings of one memory are current. Both stay, and a person chooses."""
        one, other = sorted(map(self._latest_version, memory_ids), key=lambda memory: bool(memory.team))
        if one.id == other.id or not one.state == other.state == "current":
            return
        if other.team and not one.team:  # The team must not see a mark that comes from a private memory.
            self._services.curator.dispute(one, other, f"The team has another wording of it: {other.id}.")
        else:
            self._services.curator.link(one.id, other.id, "contradicts")

    def _latest_version(self, memory_id: str) -> Memory:
        return self._store.memories.line_from(self._services.memories.get(memory_id).id)[-1]


def _is_repeated(change: Change, part: Part) -> bool:
    return change.stamps.get(part, "").startswith(AGAIN)
