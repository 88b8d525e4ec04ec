"""`zm admin`. It works on the server's database, whether or not a server is running."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from zm.base.errors import NotFound
from zm.base.text import counted, storable
from zm.base.times import DAY, to_iso
from zm.cli.confirmation import require_yes
from zm.cli.connection import Json
from zm.cli.output import json_option, show
from zm.cli.server_database import database_option, opened

if TYPE_CHECKING:
    from zm.store.replication import Role
    from zm.store.team.identity.accounts import Accounts
    from zm.store.team.identity.grants import Grants

_WAIT_FOR_READERS_SECONDS = 3
_NOT_WIPED = (
    "The erasure is not finished: the text is still in the database's files, because something such as a backup is "
    "reading them. A running server, or else the next to start, finishes it once that is over."
)
_ROLES = click.Choice(["reader", "writer", "admin"])
_yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
_password_option = click.option("--password-stdin", is_flag=True, help="Read the password, instead of making one up.")


@click.group()
def admin() -> None:
    """Manage a team server's users, teams and tokens."""


def _command(function: Callable[..., Any]) -> click.Command:
    return admin.command(function.__name__.replace("_", "-"))(database_option(json_option(function)))


@_command
@click.argument("name")
@click.option("--team", metavar="TEAM", help="It is created if missing.")
@click.option("--role", type=_ROLES, default="writer", show_default=True, help="In that team.")
@_password_option
def add_user(
    name: str, team: str | None, role: "Role", password_stdin: bool, database_url: str | None, as_json: bool
) -> None:
    """Add a user. Their password and token are shown only this once."""
    given = _read_password() if password_stdin else None
    with _changing(database_url) as (accounts, grants):
        from zm.server.passwords import hashed, new_password

        password = new_password() if given is None else given
        accounts.add_user(name, hashed(password))
        if team is not None:
            accounts.add_team(team)
            accounts.set_role(accounts.user(name), team, role)
        result = {"user": name, "team": team, "role": team and role, **_new_token(grants, name, "first token", None)}
    show(
        result | {"password": None if password_stdin else password},
        as_json,
        f"Added {name}" + (f", as {role} in {team}." if team else "."),
        *([] if password_stdin else [f"Password, for `zm login` and MCP clients: {password}"]),
        f"Token, for `zm login --token`: {result['token']}",
    )


@_command
def list_users(database_url: str | None, as_json: bool) -> None:
    """List the users, with their teams."""
    with _changing(database_url) as (accounts, _):
        users: list[Json] = [
            {"name": user.name, "created_at": to_iso(user.created_at), "teams": accounts.roles_of(user.name)}
            for user in accounts.users()
        ]
    lines = [f"{user['name']}  {_listed(user['teams']) or 'in no team'}" for user in users]
    show({"users": users}, as_json, *lines or ["No users. `zm admin add-user NAME` adds one."])


@_command
@click.argument("name")
@_yes_option
def remove_user(name: str, yes: bool, database_url: str | None, as_json: bool) -> None:
    """Remove a user, with their tokens and private memories. What they shared stays with the team."""
    require_yes(yes, f"Remove {name}, and delete their private memories from the server?")
    with _changing(database_url) as (accounts, _):
        user = accounts.user(name)
        deleted = accounts.remove_user(user)
    memories = counted(deleted, "private memory", "private memories")
    result = {"user": user.name, "removed": True, "memories": deleted}
    _wipe_and_show(database_url, result, as_json, f"Removed {user.name}, and {memories}.")


@_command
@click.argument("name")
@_password_option
def set_password(name: str, password_stdin: bool, database_url: str | None, as_json: bool) -> None:
    """Give a user a new password, and end the sign-ins that were made with the old one."""
    given = _read_password() if password_stdin else None
    with _changing(database_url) as (accounts, grants):
        from zm.server.passwords import hashed, new_password

        user, password = accounts.user(name), new_password() if given is None else given
        accounts.set_password(user, hashed(password))
        grants.revoke_sign_ins(user.name)
    line = f"Changed the password of {user.name}" + ("." if password_stdin else f" to {password}")
    show({"user": user.name, "password": None if password_stdin else password}, as_json, line)


@_command
@click.argument("name")
def add_team(name: str, database_url: str | None, as_json: bool) -> None:
    """Add a team."""
    with _changing(database_url) as (accounts, _):
        is_new = accounts.add_team(name)
    show({"team": name, "created": is_new}, as_json, f"Added {name}." if is_new else f"{name} exists already.")


@_command
def list_teams(database_url: str | None, as_json: bool) -> None:
    """List the teams, with their members and roles."""
    with _changing(database_url) as (accounts, _):
        teams = accounts.teams()
    lines = [f"{name}  {_listed(members) or 'no members'}" for name, members in teams.items()]
    result = {"teams": [{"name": name, "members": members} for name, members in teams.items()]}
    show(result, as_json, *lines or ["No teams. `zm admin add-team NAME` adds one."])


@_command
@click.argument("name")
@_yes_option
def remove_team(name: str, yes: bool, database_url: str | None, as_json: bool) -> None:
    """Remove a team, and erase its memories from the server and from its members' machines."""
    require_yes(yes, f"Remove {name}, and erase all of its memories?")
    with _changing(database_url) as (accounts, _):
        deleted = accounts.remove_team(name)
    memories = counted(deleted, "memory", "memories")
    result = {"team": name, "removed": True, "memories": deleted}
    _wipe_and_show(database_url, result, as_json, f"Removed {name}, and {memories}.")


@_command
@click.argument("name")
@click.argument("team")
@click.argument("role", type=_ROLES)
def set_role(name: str, team: str, role: "Role", database_url: str | None, as_json: bool) -> None:
    """Put a user in a team, or change their role there."""
    with _changing(database_url) as (accounts, _):
        user = accounts.user(name)
        accounts.set_role(user, team, role)
    show({"user": user.name, "team": team, "role": role}, as_json, f"{user.name} is now {role} in {team}.")


@_command
@click.argument("name")
@click.argument("team")
def remove_member(name: str, team: str, database_url: str | None, as_json: bool) -> None:
    """Take a user out of a team. Their machines drop its memories at their next sync."""
    with _changing(database_url) as (accounts, _):
        user = accounts.user(name)
        accounts.remove_member(user, team)
    show({"user": user.name, "team": team, "removed": True}, as_json, f"{user.name} has left {team}.")


@_command
@click.argument("name")
@click.option("--label", default="", metavar="TEXT", help="What it is for.")
@click.option("--days", type=click.IntRange(1, 36500), metavar="N", help="How long it lasts. Default: until removed.")
@click.option("--read-only", is_flag=True)
def add_token(
    name: str, label: str, days: int | None, read_only: bool, database_url: str | None, as_json: bool
) -> None:
    """Issue a token for a user. It is shown only this once."""
    with _changing(database_url) as (accounts, grants):
        user = accounts.user(name)
        result = {"user": user.name, **_new_token(grants, user.name, storable(label)[:60], days, read_only=read_only)}
    show(result, as_json, f"Token {result['token_id']} for {user.name}: {result['token']}")


@_command
@click.argument("name", required=False)
def list_tokens(name: str | None, database_url: str | None, as_json: bool) -> None:
    """List tokens and sign-ins, of one user or of all."""
    with _changing(database_url) as (accounts, grants):
        grants.drop_expired()
        wanted = name and accounts.user(name).name
        tokens = [
            {"id": grant.id, "user": grant.user_name, "label": grant.label, "created_at": to_iso(grant.created_at)}
            for grant in grants.all()
            if wanted in (None, grant.user_name)
        ]
    lines = [f"{each['id']}  {each['user']}  {each['created_at'][:10]}  {each['label']}" for each in tokens]
    show({"tokens": tokens}, as_json, *lines or ["No tokens."])


@_command
@click.argument("token_id", metavar="ID")
def remove_token(token_id: str, database_url: str | None, as_json: bool) -> None:
    """Revoke a token or a sign-in."""
    with _changing(database_url) as (_, grants):
        if not grants.revoke(storable(token_id)):
            raise NotFound("There is no token with that id. `zm admin list-tokens` shows them.")
    show({"token_id": token_id, "removed": True}, as_json, f"Revoked {token_id}.")


@contextmanager
def _changing(url: str | None) -> Iterator[tuple["Accounts", "Grants"]]:
    with opened(url) as database, database.connect() as sql:
        from zm.store.team.identity.accounts import Accounts
        from zm.store.team.identity.grants import Grants

        with sql.transaction():
            yield Accounts(sql), Grants(sql)


def _wipe_and_show(url: str | None, result: Json, as_json: bool, line: str) -> None:
    from zm.store.team.databases.wiping import wipe

    deadline = time.monotonic() + _WAIT_FOR_READERS_SECONDS
    with opened(url) as database, database.connect() as sql:
        while not (is_wiped := wipe(sql)) and time.monotonic() < deadline:
            time.sleep(0.1)
    show(result | {"wiped": is_wiped}, as_json, line, *[] if is_wiped else [_NOT_WIPED])


def _new_token(grants: "Grants", name: str, label: str, days: int | None, *, read_only: bool = False) -> Json:
    from zm.store.team.identity.grants import ISSUED_BY_ADMIN, SCOPES

    grant = grants.add(name, ISSUED_BY_ADMIN, label)
    return {
        "token": grants.issue(grant, "access", SCOPES[:1] if read_only else SCOPES, days and days * DAY),
        "token_id": grant.id,
    }


def _read_password() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.buffer.readline(8192).decode("utf-8-sig", "replace").rstrip("\r\n")


def _listed(roles: dict[str, "Role"]) -> str:
    return ", ".join(f"{name} ({role})" for name, role in roles.items())
