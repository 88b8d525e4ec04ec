"""Passwords, which are stored as Argon2id hashes."""

import secrets
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from zm.base.errors import InvalidInput

_SHORTEST, _LONGEST = 8, 1000
_HASHER = PasswordHasher()


def new_password() -> str:
    return "-".join(secrets.token_hex(3) for _ in range(4))


def hashed(password: str) -> str:
    if not _SHORTEST <= len(password) <= _LONGEST:
        raise InvalidInput(f"A password has {_SHORTEST} to {_LONGEST:,} characters.")
    return _HASHER.hash(password)


def is_correct(password: str, password_hash: str | None) -> bool:
    """Takes as long for an unknown user, so that the time does not tell who has an account."""
    try:
        return _HASHER.verify(password_hash or _decoy(), password.encode(errors="replace")) and bool(password_hash)
    except VerificationError:
        return False


@cache
def _decoy() -> str:
    return hashed(new_password())
