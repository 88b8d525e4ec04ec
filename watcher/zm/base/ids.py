"""Ids: a prefix, 16 random characters, a dot and 10 of time, in Crockford's base 32."""

import hashlib
import os
import re
import time

from zm.base.errors import InvalidInput
from zm.base.text import clip

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
MEMORY_ID = re.compile(f"mem_[{_ALPHABET}]{{16}}\\.[{_ALPHABET}]{{10}}")


def new_id(prefix: str) -> str:
    return f"{prefix}_{_encode(int.from_bytes(os.urandom(10)), 16)}.{_encode(int(time.time() * 1000), 10)}"


def derived_id(prefix: str, text: str) -> str:
    """Returns an id of the usual form that is always the same for this text."""
    number = int.from_bytes(hashlib.blake2b(text.encode(), digest_size=17).digest())
    return f"{prefix}_{_encode(number, 16)}.{_encode(number >> 80, 10)}"


def checked_memory_id(text: str) -> str:
    memory_id = text.strip().lower()
    if not MEMORY_ID.fullmatch(memory_id):
        raise InvalidInput(f"{clip(text, 60)!r} is not a memory id. Recall shows them, as mem_<16>.<10 characters>.")
    return memory_id


def _encode(number: int, length: int) -> str:
    return "".join(_ALPHABET[number >> 5 * place & 31] for place in reversed(range(length)))
