"""What a hook does when no daemon answers: spool the event, and serve the cached briefing or one warning.

An outage must not slow every prompt, so `json`, `re`, `contextlib` and `typing` are not imported up front: each costs
as much as a whole hook.
"""

import os
import time

from zm_shims import light_json
from zm_shims.daemon_socket import MAX_BODY_BYTES
from zm_shims.launch import start_in_background, try_again_later

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

IGNORE_MARKER = ".zero-memory-ignore"
# Editors add an ending, file managers refuse a leading dot, and people misremember the hyphens.
_MEANT_AS_IGNORE_MARKER = r"(?i)\.?zero[-_. ]?memory[-_. ]?ignored?(\.(txt|rtf))*[. ]*"
MARKERS_FOLDER = "markers-seen"
SESSIONS_OFF_FOLDER = "sessions-off"
PAUSE_FILE = "paused-until"
SPOOL_FOLDER = "spool"
CACHE_FOLDER = "briefings"
WARNED_FILE = "warned"
MAX_SPOOLED_EVENTS = 1000
# Stand for the texts in the replies of dialects.json, which is generated from the clients' modules.
FOR_MODEL, FOR_PERSON = "@MODEL@", "@PERSON@"
WARNING = "zero-memory is not answering, so there is no live memory for now. Run `zm status` to see why."


def cache_name(root: str) -> str:
    """The file that holds a checkout's briefing. Two checkouts may share a name, so the file names its own."""
    import zlib

    return f"{zlib.crc32(os.fsencode(root)):08x}.json"


def ignore_marker_in(folder: str) -> str | None:
    """The path of the marker that this very folder holds, under whichever spelling."""
    try:
        names = os.listdir(folder)
    except OSError:
        names = [IGNORE_MARKER] if os.path.lexists(os.path.join(folder, IGNORE_MARKER)) else []
    for name in (name for name in names if "zero" in name.lower() and "ignore" in name.lower()):
        import re

        if re.fullmatch(_MEANT_AS_IGNORE_MARKER, name):
            return os.path.join(folder, name)
    return None


def is_switched_off(variables: "Mapping[str, str]") -> bool:
    """Whether ZM_OFF is set. Any value that is not plainly a no counts."""
    return variables.get("ZM_OFF", "").strip().lower() not in ("", "0", "false", "no")


def is_paused(state: str) -> bool:
    try:
        with open(os.path.join(state, PAUSE_FILE), "rb") as file:
            return time.time() < float(file.read())
    except (OSError, ValueError):
        return False


def describe_age(seconds: float) -> str:
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= size:
            count = int(seconds // size)
            return f"{count} {unit}{'s' if count > 1 else ''} ago"
    return "just now"


class _DespiteDiskFaults:
    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: object, _traceback: object) -> bool:
        return isinstance(error, OSError)


def restart(state: bytes, event: str, cause: Exception, *, is_stopped: bool) -> None:
    """Replaces a daemon that does not answer, or tries again to start one that is stopped, without waiting."""
    with _DespiteDiskFaults():
        if is_stopped:
            try_again_later(state, at_once=event == "session-start")
        elif not isinstance(cause, PermissionError):  # A daemon that is started in a sandbox would stay confined.
            start_in_background(state)


def answer_offline(state_folder: bytes, client: str, event: str, raw_payload: bytes) -> bytes:
    with open(os.path.join(os.path.dirname(__file__), "dialects.json"), "rb") as file:
        dialect = light_json.loads(file.read())[client]
    try:
        for_model, for_person = _cope(os.fsdecode(state_folder), client, event, dialect, raw_payload)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        for_model = for_person = ""
    # An event has four replies: with no text, with one for the model, with one for the person, and with both.
    replies = dialect["replies"].get(event, [""])
    reply: str = replies[(1 if for_model else 0) + (2 if for_person else 0)]
    if reply == FOR_MODEL:  # This client takes plain text.
        return for_model.encode()
    return reply.replace(FOR_PERSON, for_person).replace(FOR_MODEL, light_json.dumps(for_model)[1:-1]).encode()


def _cope(state: str, client: str, event: str, dialect: "dict[str, Any]", raw_payload: bytes) -> tuple[str, str]:
    payload = (
        light_json.loads(raw_payload) if len(raw_payload) <= MAX_BODY_BYTES else _folder_only(raw_payload, dialect)
    )
    named = payload.setdefault(dialect["folder"], os.environ.get("ZM_FOLDER"))
    folders = [os.path.realpath(each) for each in (named if isinstance(named, list) else [named])]
    markers = [marker for folder in folders for each in _upwards(folder) if (marker := ignore_marker_in(each))]
    for marker in markers:
        with _DespiteDiskFaults():
            _note_marker(state, marker)
    if is_switched_off(os.environ) and (session := payload.get(dialect["session"])):
        note_session_off(state, str(session))
    if markers or any(field in payload for field in dialect["foreign"]):
        return "", ""
    if event == "before-tool":
        from zm_shims.guarding import refusal_without_daemon

        return refusal_without_daemon(state, client, raw_payload), ""
    if is_switched_off(os.environ) or is_paused(state):
        return "", ""
    if "tool" not in event:  # There are many of these, and each matters only at its moment.
        # Never prompt or tool text: that is unredacted, and may lack consent.
        kept = {
            name: payload[name] for name in dialect["spooled"] if len(str(payload.get(name) or "")) in range(1, 4096)
        }
        with _DespiteDiskFaults():
            _spool(state, {"client": client, "event": event, "payload": kept})
    briefing = _cached_briefing(state, folders[0]) if event == "session-start" else None
    warns = event in ("session-start", "prompt") and _should_warn(state, event, str(payload.get(dialect["session"])))
    return briefing or "", WARNING if warns else ""


def _folder_only(cut_payload: bytes, dialect: "dict[str, Any]") -> "dict[str, Any]":
    """Finds the folder in a payload that was too long to read whole. Most clients also run the hook in that folder."""
    import re

    named = re.search(rb'"%s":\s*\[?("(?>(?:[^"\\]|\\.)*)")' % dialect["folder"].encode(), cut_payload)
    return {dialect["folder"]: light_json.loads(named[1]) if named else os.getcwd()}


def _upwards(folder: str) -> list[str]:
    parent = os.path.dirname(folder)
    return [folder] if parent == folder else [folder, *_upwards(parent)]


def _note_marker(state: str, marker: str) -> None:
    """The marker may be gone by the time that a daemon reads what was said under it."""
    notes, folder = os.path.join(state, MARKERS_FOLDER), os.path.dirname(marker)
    os.makedirs(notes, 0o700, exist_ok=True)
    path = os.path.join(notes, cache_name(folder))
    if not os.path.exists(path):
        _write(f"{path}.{os.getpid()}", light_json.dumps({"folder": folder, "since": os.lstat(marker).st_ctime}))
        os.rename(f"{path}.{os.getpid()}", path)


def note_session_off(state: str, session: str) -> None:
    """The daemon that later reads this session's transcript has no other way to know."""
    notes = os.path.join(state, SESSIONS_OFF_FOLDER)
    path = os.path.join(notes, session.encode().hex()[-200:])
    with _DespiteDiskFaults():
        os.makedirs(notes, 0o700, exist_ok=True)
        _write(f"{path}.{os.getpid()}", session)
        os.rename(f"{path}.{os.getpid()}", f"{path}.txt")


def _spool(state: str, content: "dict[str, Any]") -> None:
    spool = os.path.join(state, SPOOL_FOLDER)
    os.makedirs(spool, 0o700, exist_ok=True)
    if len(os.listdir(spool)) >= MAX_SPOOLED_EVENTS:
        return
    path = os.path.join(spool, f"{time.time_ns()}-{os.getpid()}")
    try:
        _write(path, light_json.dumps(content))
        os.rename(path, path + ".json")
    except OSError:
        os.unlink(path)


def _cached_briefing(state: str, folder: str) -> str | None:
    # A home that is a repository is not the project of the folders in it.
    home = os.path.realpath(os.path.expanduser("~"))
    above = _upwards(folder)
    above = above[: above.index(home)] if home in above else above
    root = next((each for each in above if os.path.exists(os.path.join(each, ".git"))), folder)
    try:
        with open(os.path.join(state, CACHE_FOLDER, cache_name(root)), "rb") as file:
            cached = light_json.loads(file.read())
        covering = {each for checkout in filter(os.path.isdir, cached["checkouts"]) for each in _upwards(checkout)}
        if cached["root"] != root or time.time() > cached["expires_at"] or any(map(ignore_marker_in, covering)):
            return None
        age = describe_age(time.time() - cached["cached_at"])
        return f"OFFLINE: zero-memory is not answering. This briefing was saved {age}.\n{cached['text']}"
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _should_warn(state: str, event: str, session: str) -> bool:
    """A session is warned once in each outage. The daemon removes the list when it starts."""
    path = os.path.join(state, WARNED_FILE)
    session = session[:200]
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
