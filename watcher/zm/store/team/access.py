"""The one place that says who may see and change what.

Every row has a holder: a user or a team. A member's store reads only rows of `holders`, and asks here before it writes.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from zm.base.errors import Forbidden
from zm.store.records import EVERYWHERE, Memory
from zm.store.replication import Part, Role


def user_holder(name: str) -> str:
    return f"user:{name}"


def team_holder(name: str) -> str:
    return f"team:{name}"


def place_of(holder: str, project_id: str) -> str:
    return f"{holder} {project_id}"


def holder_of(place: str) -> str:
    return place.rpartition(" ")[0]


@dataclass(frozen=True)
class Member:
    name: str
    teams: dict[str, Role]
    may_write: bool = True  # A token can be for reading only.

    @property
    def own(self) -> str:
        return user_holder(self.name)

    @property
    def holders(self) -> list[str]:
        return [self.own, *map(team_holder, self.teams)]

    def places(self, project_ids: Iterable[str]) -> list[str]:
        return [
            place_of(holder, project_id)
            for project_id in project_ids
            for holder in ([self.own] if project_id == EVERYWHERE else self.holders)
        ]

    def holder_for(self, memory: Memory) -> str:
        return team_holder(memory.team or "") if memory.scope == "team" else self.own

    def holder_for_link(self, source: Memory | None, target: Memory | None) -> str:
        """A link is the team's only if both ends are, and the member may write there."""
        is_shared = source and target and source.team == target.team and self._writes_to(source.team)
        return self.holder_for(source) if source and is_shared else self.own

    def check_own_write(self) -> None:
        """This is all that pins, rules, links and notes need, since they are each member's own."""
        if not self.may_write:
            raise Forbidden("This sign-in may only read. Sign in again, and allow writing.")

    def check_add(self, memory: Memory) -> None:
        self.check_own_write()
        if memory.scope == "team" and memory.team not in self.teams:
            raise Forbidden(f"You are not in the team {memory.team}.")
        if memory.scope == "team" and not self._writes_to(memory.team):
            raise Forbidden(f"You can only read the memories of {memory.team}.")

    def check_change(self, before: Memory, after: Memory, parts: Collection[Part]) -> None:
        self.check_own_write()
        if "place" in parts and before.author:
            raise Forbidden(f"{before.id} is by {before.author}, and only its author can move it.")
        if "cues" in parts and before.author:
            raise Forbidden(f"{before.id} is by {before.author}, and only its author can change its cues.")
        if set(parts) - {"pin"}:
            self.check_add(before)
            self.check_add(after)

    def check_erase(self, memory: Memory) -> None:
        """An author can always take back what they wrote."""
        self.check_own_write()
        if memory.author and self.teams.get(memory.team or "") != "admin":
            raise Forbidden(f"{memory.id} is by {memory.author}. Only its author or an admin of the team can erase it.")

    def _writes_to(self, team: str | None) -> bool:
        return self.teams.get(team or "", "reader") != "reader"
