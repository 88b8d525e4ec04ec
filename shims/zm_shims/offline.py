"""What a hook does when no daemon answers: spool the event, and serve the cached briefing or one warning."""

import contextlib
import json
import os
import time
import zlib
from typing import Any

from zm_shims.launch import start_in_background

IGNORE_MARKER = ".zero-memory-ignore"
SPOOL_FOLDER = "spool"
CACHE_FOLDER = "briefings"
WARNED_FILE = "warned"
MAX_SPOOLED_EVENTS = 1000
# Never prompt or tool text: that is unredacted, and may lack consent.
SPOOLED_FIELDS = ("session_id", "transcript_path", "cwd", "source", "agent_id")
WARNING = "zero-memory is not answering, so there is no live memory for now. Run `zm status` to see why."


def cache_name(root: str) -> str:
    """The file that holds a checkout's briefing. Two checkouts may share a name, so the file names its own."""
    return f"{zlib.crc32(os.fsencode(root)):08x}.json"


def describe_age(seconds: float) -> str:
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= size:
            count = int(seconds // size)
            return f"{count} {unit}{'s' if count > 1 else ''} ago"
    return "just now"


def answer_offline(state_folder: bytes, client: str, event: str, raw_payload: bytes) -> bytes:
    with contextlib.suppress(OSError):
        start_in_background(state_folder)
    state = os.fsdecode(state_folder)
    payload = json.loads(raw_payload)
    folder = os.path.realpath(payload["cwd"])
    if _is_ignored(folder):
        return b""
    if "tool" not in event:  # There are many of these, and each matters only at its moment.
        with contextlib.suppress(OSError):
            _spool(state, client, event, payload)
    reply: dict[str, Any] = {}
    if event == "session-start" and (briefing := _cached_briefing(state, folder)):
        reply["hookSpecificOutput"] = {"hookEventName": "SessionStart", "additionalContext": briefing}
    if event in ("session-start", "prompt") and _should_warn(state, event, payload):
        reply["systemMessage"] = WARNING
    return json.dumps(reply).encode() if reply else b""


def _upwards(folder: str) -> list[str]:
    parent = os.path.dirname(folder)
    return [folder] if parent == folder else [folder, *_upwards(parent)]


def _is_ignored(folder: str) -> bool:
    return any(os.path.lexists(os.path.join(above, IGNORE_MARKER)) for above in _upwards(folder))


def _spool(state: str, client: str, event: str, payload: dict[str, Any]) -> None:
    spool = os.path.join(state, SPOOL_FOLDER)
    os.makedirs(spool, 0o700, exist_ok=True)
    if len(os.listdir(spool)) >= MAX_SPOOLED_EVENTS:
        return
    kept = {name: payload[name][:4096] for name in SPOOLED_FIELDS if isinstance(payload.get(name), str)}
    path = os.path.join(spool, f"{time.time_ns()}-{os.getpid()}")
    _write(path, json.dumps({"client": client, "event": event, "payload": kept}))
    os.rename(path, path + ".json")


def _cached_briefing(state: str, folder: str) -> str | None:
    root = next((above for above in _upwards(folder) if os.path.exists(os.path.join(above, ".git"))), folder)
    try:
        with open(os.path.join(state, CACHE_FOLDER, cache_name(root)), "rb") as file:
            cached = json.load(file)
        if cached["root"] != root or time.time() > cached["expires_at"] or _is_ignored(cached["main_root"]):
            return None
        age = describe_age(time.time() - cached["cached_at"])
        return f"OFFLINE: zero-memory is not answering. This briefing was saved {age}.\n{cached['text']}"
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _should_warn(state: str, event: str, payload: dict[str, Any]) -> bool:
    """Once per session and outage. The daemon removes the list when it starts."""
    path = os.path.join(state, WARNED_FILE)
    session = str(payload.get("session_id"))[:200]
    try:
        with open(path, encoding="utf-8") as file:
            warned = file.read().splitlines()
    except (OSError, ValueError):
        warned = []
    if session in warned:
        return False
    try:
        _write(path, "\n".join([*warned[-50:], session]))
    except (OSError, ValueError):
        return event == "session-start"  # With no way to keep count, warn only where it happens once anyway.
    return True


def _write(path: str, text: str) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
        file.write(text)
