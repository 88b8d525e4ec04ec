"""The guard's verdict when the daemon gives none. A call is never let through only because nobody judged it."""

import os
import re
import subprocess
import sys
from difflib import get_close_matches

from zm_shims.daemon_socket import MAX_BODY_BYTES
from zm_shims.launch import LOCATION_VARIABLES, recorded_locations

# With the second that the daemon had, this stays within the three seconds that clients give a hook.
_JUDGING_SECONDS = 1.4
_OFF = ("false", "off", "no", "0", "f", "n")
_MEMBER = re.compile(r"""(?:^|[{,])\s*["']?(?:zm_)?([\w-]{1,40})["']?\s*[:=]\s*["']?(\w*)""", re.MULTILINE)
_COMMENT = re.compile(r'("(?>(?:[^"\\]|\\.)*)")|//.*|/\*[\s\S]*?\*/')
_TOO_LARGE = "zero-memory's guard refused this call: it is too long to judge. Split it into smaller calls."
_UNJUDGED = (
    "zero-memory's guard refused this call: it could not be judged in time. Make the call again. "
    "If this keeps happening, ask the user to run `zm status`."
)


def refusal_without_daemon(state: str, client: str, payload: bytes) -> str:
    """Why the call in a hook's payload is refused, or "". The guard runs in a process of its own for this."""
    environment = _environment(state)
    if not _is_guard_on(environment):
        return ""
    if len(payload) > MAX_BODY_BYTES:
        return _TOO_LARGE
    command = [sys.executable, "-P", "-X", "utf8", "-m", "zm.api.guarding", client]
    try:
        done = subprocess.run(
            command, input=payload, capture_output=True, cwd="/", env=environment, timeout=_JUDGING_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return _UNJUDGED
    return done.stdout.decode()


def _environment(state: str) -> dict[str, str]:
    """The caller's settings, and the locations that commands have recorded, since clients strip or change those."""
    own = {name: value for name, value in os.environb.items() if name in LOCATION_VARIABLES}
    settings = {name: value for name, value in os.environb.items() if name.startswith(b"ZM_") and name not in own}
    environment = settings | (recorded_locations(os.fsencode(state)) or own)
    return {os.fsdecode(name): os.fsdecode(value) for name, value in environment.items()}


def _is_guard_on(environment: dict[str, str]) -> bool:
    """Reads this one setting by itself, so that it also works when the rest of zero-memory does not.

    As in the daemon, a misspelt key counts, and a value or a file that cannot be understood means on.
    """
    if override := environment.get("ZM_GUARD"):
        return override.lower() not in _OFF
    folder = environment.get("XDG_CONFIG_HOME") or os.path.join(environment.get("HOME", ""), ".config")
    try:
        with open(environment.get("ZM_CONFIG") or os.path.join(folder, "zero-memory/config.json"), "rb") as file:
            text = _COMMENT.sub(r"\1", file.read().decode().lower())
    except FileNotFoundError:
        return False
    except (OSError, ValueError):
        return True
    members = _MEMBER.findall(text)
    return any(value not in _OFF and get_close_matches(key, ["guard"], 1, 0.8) for key, value in members)
