"""Users, teams and who belongs where."""

import re
import time
from typing import NamedTuple

from zm.base.errors import Conflict, InvalidInput, NotFound
from zm.base.text import clip, storable
from zm.store.replication import Role
from zm.store.team.access import team_holder, user_holder
from zm.store.team.databases.sql import Sql, among
from zm.store.team.databases.wiping import want_wipe
from zm.store.team.erasure import erase_versions, versions, with_earlier_wordings
from zm.store.team.feed import note_change
from zm.store.team.identity.grants import Grants
from zm.store.team.turns import delete_turns

_USER_NAME = re.compile(r"\w[\w.@+-]{0,63}")
_TEAM_NAME = re.compile(r"\w[\w-]{0,63}")
_TABLES_BY_HOLDER = (
    "projects",
    "pins",
    "rules",
    "links",
    "notes",
    "applied",
    "threads",
    "erasure_claims",
    "erased_turns",
)


class User(NamedTuple):
    name: str
    password_hash: str
    created_at: float


class Accounts:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def server_id(self) -> str:
        return str(self._sql.rows("SELECT id FROM server")[0][0])

    def users(self) -> list[User]:
        return [User(*row) for row in self._sql.rows("SELECT name, password_hash, created_at FROM users ORDER BY name")]

    def find_user(self, name: str) -> User | None:
        query = "SELECT name, password_hash, created_at FROM users WHERE folded_name = ?"
        return next((User(*row) for row in self._sql.rows(query, storable(name).casefold())), None)

    def user(self, name: str) -> User:
        if user := self.find_user(name):
            return user
        raise NotFound(f"There is no user {clip(name, 70)!r}. `zm admin list-users` shows them.")

    def add_user(self, name: str, password_hash: str) -> None:
        if not _USER_NAME.fullmatch(name):
            raise InvalidInput("A user's name has up to 64 letters, digits and . _ - @ +, and no spaces.")
        if known := self.find_user(name):
            raise Conflict(f"{known.name} exists already. See `zm admin add-token` and `zm admin set-role`.")
        self._sql.run("INSERT INTO users VALUES (?, ?, ?, ?)", name, name.casefold(), password_hash, time.time())

    def set_password(self, user: User, password_hash: str) -> None:
        self._sql.run("UPDATE users SET password_hash = ? WHERE name = ?", password_hash, user.name)

    def remove_user(self, user: User) -> int:
        """Returns how many memories went. What they shared stays, under a name that a later user cannot have."""
        own = user_holder(user.name)
        deleted = self._delete_rows_of(own)
        for table in ("changes", "erased"):
            self._sql.run(f"DELETE FROM {table} WHERE holder = ?", own)
        for memory_id, holder in self._sql.rows(
            "UPDATE memories SET author = ? WHERE author = ? RETURNING id, holder", f"{user.name} (removed)", user.name
        ):
            note_change(self._sql, memory_id, holder)
        Grants(self._sql).revoke_all(user.name)
        self._sql.run("DELETE FROM users WHERE name = ?", user.name)
        return deleted

    def teams(self) -> dict[str, dict[str, Role]]:
        """Returns each team with its members' roles."""
        teams: dict[str, dict[str, Role]] = {
            name: {} for (name,) in self._sql.rows("SELECT name FROM teams ORDER BY 1")
        }
        for team, user_name, role in self._sql.rows("SELECT team, user_name, role FROM members ORDER BY user_name"):
            teams.setdefault(team, {})[user_name] = role
        return teams

    def roles_of(self, user_name: str) -> dict[str, Role]:
        rows = self._sql.rows("SELECT team, role FROM members WHERE user_name = ? ORDER BY team", user_name)
        return {row[0]: row[1] for row in rows}

    def add_team(self, name: str) -> bool:
        """Returns whether it is new."""
        if not _TEAM_NAME.fullmatch(name):
            raise InvalidInput("A team's name has up to 64 letters, digits, _ and -, and no spaces.")
        if twin := next((each for each in self.teams() if each != name and each.casefold() == name.casefold()), None):
            raise Conflict(f"There is a team {twin} already. Use that spelling.")
        return bool(self._sql.run("INSERT INTO teams VALUES (?) ON CONFLICT DO NOTHING", name))

    def remove_team(self, name: str) -> int:
        """Returns how many memories went."""
        self.require_team(name)
        self._sql.run("DELETE FROM teams WHERE name = ?", name)
        return self._delete_rows_of(team_holder(name))

    def require_team(self, name: str) -> None:
        if name not in self.teams():
            raise NotFound(f"There is no team {clip(name, 70)!r}. `zm admin list-teams` shows them.")

    def set_role(self, user: User, team: str, role: Role) -> None:
        self.require_team(team)
        self._sql.run(
            "INSERT INTO members VALUES (?, ?, ?) ON CONFLICT (user_name, team) DO UPDATE SET role = excluded.role",
            *(user.name, team, role),
        )

    def remove_member(self, user: User, team: str) -> None:
        self.require_team(team)
        if not self._sql.run("DELETE FROM members WHERE user_name = ? AND team = ?", user.name, team):
            raise NotFound(f"{user.name} is not in {team}.")

    def _delete_rows_of(self, holder: str) -> int:
        held = versions(self._sql, among(holder=[holder]))
        erase_versions(self._sql, with_earlier_wordings(self._sql, held, may_erase=lambda _: False))
        want_wipe(self._sql, "memory_index")  # Also for rules and the like, where there were no memories.
        delete_turns(self._sql, among(holder=[holder]))
        for table in _TABLES_BY_HOLDER:
            self._sql.run(f"DELETE FROM {table} WHERE holder = ?", holder)
        return len(held)
