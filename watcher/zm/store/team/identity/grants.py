"""Sign-ins and their tokens. A token is 256 random bits, so a plain hash of it is all that is stored."""

import hashlib
import hmac
import secrets
import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

from zm.base.times import DAY
from zm.store.team.access import Member
from zm.store.team.databases.sql import SIGN_INS, Sql

Kind = Literal["code", "access", "refresh"]

SCOPES = ("mcp:read", "mcp:write")
ISSUED_BY_ADMIN = "zm"  # In place of an OAuth client's id.
LIFETIMES: dict[Kind, float] = {"code": 300, "access": 3600, "refresh": 90 * DAY}

_REPEATS_FOR_SECONDS = 60


class Grant(NamedTuple):
    """A grant is one sign-in, or one token from the operator."""

    id: str
    user_name: str
    client_id: str
    label: str
    created_at: float


class Token(NamedTuple):
    grant: Grant
    scopes: list[str]
    expires_at: float | None
    used_at: float | None
    detail: str | None  # Of a code, its request. Of the refresh token that was used last, the salt of its successors.


class Pair(NamedTuple):
    access: str
    refresh: str


def digest_of_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def new_secret() -> str:
    return f"zm_{secrets.token_hex(32)}"


class Grants:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def all(self) -> list[Grant]:
        return [Grant(*row) for row in self._sql.rows("SELECT * FROM grants ORDER BY user_name, created_at")]

    def add(self, user_name: str, client_id: str, label: str) -> Grant:
        grant = Grant(f"tok_{secrets.token_hex(6)}", user_name, client_id, label, time.time())
        self._sql.run("INSERT INTO grants VALUES (?, ?, ?, ?, ?)", *grant)
        return grant

    def revoke(self, grant_id: str) -> bool:
        return bool(self._revoke("id = ?", grant_id))

    def revoke_sign_ins(self, user_name: str) -> None:
        self._revoke("user_name = ? AND client_id != ?", user_name, ISSUED_BY_ADMIN)

    def revoke_all(self, user_name: str) -> None:
        self._revoke("user_name = ?", user_name)

    def issue(
        self,
        grant: Grant,
        kind: Kind,
        scopes: Sequence[str],
        seconds: float | None,
        detail: str | None = None,
        *,
        secret: str = "",
    ) -> str:
        """Returns the token, which is a random one unless a secret is given."""
        secret = secret or new_secret()
        self._sql.run(
            "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, NULL, ?)",
            *(digest_of_secret(secret), grant.id, kind, " ".join(scopes), seconds and time.time() + seconds, detail),
        )
        return secret

    def find(self, kind: Kind, secret: str) -> Token | None:
        rows = self._sql.rows(
            "SELECT grants.*, scopes, expires_at, used_at, detail FROM tokens JOIN grants ON id = grant_id "
            "WHERE digest = ? AND kind = ? AND (expires_at IS NULL OR expires_at > ?)",
            *(digest_of_secret(secret), kind, time.time()),
        )
        return next((Token(Grant(*row[:5]), row[5].split(), *row[6:]) for row in rows), None)

    def bearer_of(self, secret: str) -> tuple[Grant, Member] | None:
        """Returns whom an access token is for. Every request asks, so this takes one query."""
        rows = self._sql.rows(
            "SELECT grants.*, scopes, team, role FROM tokens JOIN grants ON id = grant_id "
            "LEFT JOIN members ON members.user_name = grants.user_name "
            "WHERE digest = ? AND kind = 'access' AND (expires_at IS NULL OR expires_at > ?) ORDER BY team",
            *(digest_of_secret(secret), time.time()),
            is_frequent=True,
        )
        if not rows:
            return None
        grant, teams = Grant(*rows[0][:5]), {team: role for *_, team, role in rows if team}
        return grant, Member(grant.user_name, teams, may_write="mcp:write" in rows[0][5].split())

    def is_of_removed_user(self, secret: str) -> bool:
        query = "SELECT 1 FROM former_tokens WHERE digest = ? AND user_name IS NULL"
        return bool(self._sql.rows(query, digest_of_secret(secret)))

    def exchange(self, kind: Kind, secret: str, scopes: Sequence[str]) -> Pair | None:
        """Uses up a code or a refresh token. A second use means that it was stolen, and ends the whole sign-in."""
        with self._sql.transaction([SIGN_INS]):
            token, now = self.find(kind, secret), time.time()
            if token is None:
                return None
            if token.used_at is not None:
                # Unless the answer was lost on its way: the last refresh can be repeated for a short while.
                if kind == "refresh" and token.detail and now - token.used_at <= _REPEATS_FOR_SECONDS:
                    return _successors(secret, token.detail)
                self.revoke(token.grant.id)
                return None
            salt, grant = secrets.token_hex(16), token.grant
            self._sql.run("UPDATE tokens SET detail = NULL WHERE grant_id = ? AND kind = 'refresh'", grant.id)
            self._sql.run("DELETE FROM tokens WHERE grant_id = ? AND expires_at < ?", grant.id, now)
            self._sql.run(
                "UPDATE tokens SET used_at = ?, detail = coalesce(detail, ?) WHERE digest = ?",
                *(now, salt, digest_of_secret(secret)),
            )
            pair = _successors(secret, salt)
            self.issue(grant, "access", scopes, LIFETIMES["access"], secret=pair.access)
            self.issue(grant, "refresh", token.scopes, LIFETIMES["refresh"], secret=pair.refresh)
            return pair

    def drop_expired(self) -> None:
        self._revoke("id NOT IN (SELECT grant_id FROM tokens WHERE expires_at IS NULL OR expires_at > ?)", time.time())

    def _revoke(self, condition: str, *values: object) -> int:
        """A machine that still has such a token can be told if its user is removed later."""
        with self._sql.transaction([SIGN_INS]):
            self._sql.run(
                "INSERT INTO former_tokens SELECT digest, user_name FROM tokens JOIN grants ON id = grant_id "
                f"WHERE kind = 'access' AND {condition}",
                *values,
            )
            return self._sql.run(f"DELETE FROM grants WHERE {condition}", *values)


def _successors(secret: str, salt: str) -> Pair:
    """The new tokens are derived, so that the same answer can be given again without being stored."""
    return Pair(
        *(f"zm_{hmac.digest(secret.encode(), f'{kind} {salt}'.encode(), 'sha256').hex()}" for kind in Pair._fields)
    )
