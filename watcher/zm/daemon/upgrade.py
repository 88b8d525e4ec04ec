"""Notices that the running daemon is no longer the installed program."""

import re

import zm
from zm.base.files import signature

_CODE_AT_START = signature(zm.__file__)


def was_reinstalled() -> bool:
    """Tells whether the program's files were replaced, after which the daemon would load parts of another version."""
    return signature(zm.__file__) != _CODE_AT_START


def is_outdated_by(callers_version: str) -> bool:
    """An older caller never counts, or two installations would take turns to replace each other's daemon."""
    return was_reinstalled() or _numbers(callers_version) > _numbers(zm.__version__)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
