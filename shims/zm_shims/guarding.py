"""The guard's verdict when the daemon gives none. A call is never let through only because nobody judged it."""

import os
import re
import subprocess
import sys

from zm_shims.exchange import MAX_BODY_BYTES
from zm_shims.launch import LOCATION_VARIABLES, LOCATIONS_FILE

# With the second that the daemon had, this stays within the three seconds that clients give a hook.
_JUDGING_SECONDS = 1.4
_ON = r"(?:true|on|yes|1|t|y)\b"
_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+")|//.*|/\*[\s\S]*?\*/')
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
    command = [sys.executable, "-P", "-X", "utf8", "-m", "zm.daemon.guarding", client]
    try:
        done = subprocess.run(
            command, input=payload, capture_output=True, cwd="/", env=environment, timeout=_JUDGING_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return _UNJUDGED
    return done.stdout.decode()


def _environment(state: str) -> dict[str, str]:
    """The caller's settings, and the locations that commands have recorded, since clients strip or change those."""
    located = tuple(map(os.fsdecode, LOCATION_VARIABLES))
    own = {name: value for name, value in os.environ.items() if name.startswith("ZM_") and name not in located}
    try:
        with open(os.path.join(os.fsencode(state), LOCATIONS_FILE), "rb") as file:
            return own | dict(entry.partition("=")[::2] for entry in os.fsdecode(file.read()).split("\0") if entry)
    except OSError:
        return own | {name: os.environ[name] for name in located if name in os.environ}


def _is_guard_on(environment: dict[str, str]) -> bool:
    """Reads this one setting by itself, so that it also works when the rest of zero-memory does not."""
    if re.match(r"(?:false|off|no|0|f|n)\b", override := environment.get("ZM_GUARD", ""), re.IGNORECASE):
        return False
    folder = environment.get("XDG_CONFIG_HOME") or os.path.join(environment.get("HOME", ""), ".config")
    try:
        with open(environment.get("ZM_CONFIG") or os.path.join(folder, "zero-memory/config.json"), "rb") as file:
            text = _COMMENT.sub(r"\1", file.read().decode(errors="replace"))
    except OSError:
        text = ""
    return bool(re.match(_ON, override, re.IGNORECASE) or re.search(rf'"guard"\s*:\s*"?{_ON}', text, re.IGNORECASE))
