"""Tells what a key in one of the user's files was meant to be."""

import re

_REFUSING = re.compile(r"deny|denied|block|black|exclu|ignore|refus|forbid|nosync|nocapture|optout|private")


def plain_name(key: str) -> str:
    """The plain name is the same for `localProjects`, `local_projects` and `ZM_LOCAL_PROJECTS`."""
    return re.sub(r"[-_ ]", "", key.lower().removeprefix("zm_"))


def sounds_like_a_refusal(key: str) -> bool:
    return bool(_REFUSING.search(plain_name(key)))
