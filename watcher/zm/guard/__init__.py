"""The opt-in guard: a seat belt against an agent's slips, not a sandbox. A call that it cannot judge is refused."""

import logging
from collections.abc import Sequence

from zm.base.settings import Settings

log = logging.getLogger(__name__)

_FAULT = (
    "zero-memory's guard refused this call: it failed to judge it, through a fault of its own. "
    "Try a simpler form of the call, and tell the user."
)


def refusal(
    settings: Settings, folder: str, *, command: str = "", runs_in: str = "", edited_paths: Sequence[str] = ()
) -> str:
    """Why a shell command, or an edit of these paths, is refused in this folder; or "". Never raises.

    `runs_in` is the command's own folder, if the call names one.
    """
    if not settings.guard or not (command or edited_paths):
        return ""
    try:
        from zm.guard.judgement import judge

        return judge(settings, folder, command, edited_paths, runs_in)
    except Exception as error:  # Only its type is logged: the message could quote the command.
        log.warning("The guard could not judge a call, and refused it: %s", type(error).__name__)
        return _FAULT
