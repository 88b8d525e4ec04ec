"""What someone wants saved, and the checks and redaction that make a memory of it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from zm.base import clock
from zm.base.errors import InvalidInput
from zm.base.ids import new_id
from zm.base.redaction import REDACTED, redact
from zm.base.shell.naming import named_steps
from zm.base.text import clip, one_line, storable
from zm.memory.kinds import KINDS, PROJECT_SCOPES, SCOPES
from zm.memory.sketches import sketches_of
from zm.store.records import EVERYWHERE, Memory

MAX_CONTENT_CHARACTERS = 1_000_000
MAX_PATHS = 100
MAX_CUES = 3
MAX_COMMANDS = 10
MAX_RULE_CHARACTERS = 2000


@dataclass(frozen=True)
class Draft:
    content: str
    client: str
    project_id: str | None
    kind: str = "fact"
    scope: str = "project"
    session_id: str | None = None
    paths: Sequence[str] = ()
    checkout: str | None = None  # What the paths are relative to.
    cues: Sequence[str] = ()
    before: Sequence[str] = ()
    pinned: bool = False
    supersedes: Sequence[str] = ()
    source: str | None = None
    created_at: float | None = None
    memory_id: str | None = None
    is_candidate: bool = False
    team: str | None = None
    until: float | None = None
    branch: str | None = None
    is_correction: bool = False  # Then even other spacing makes it a new version of what it supersedes.


def safe(text: str, limit: int) -> str:
    """Redacts and clips one of the short texts that go with a memory."""
    return clip(redact(storable(text)).strip(), limit)


def cues_from(texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(one_line(safe(cue, 400)) for cue in texts if cue.strip())


def _commands_from(texts: Sequence[str]) -> tuple[str, ...]:
    commands = tuple(dict.fromkeys(one_line(safe(text, 200)) for text in texts if text.strip()))
    for command in commands:
        if not named_steps(command):
            raise InvalidInput(f"{clip(command, 40)!r} is not a command. Name the program, as in 'git push'.")
    return commands


def was_redacted(given: str | None, saved: Memory) -> bool:
    return given is not None and saved.content.count(REDACTED) > given.count(REDACTED)


def digest_of(content: str) -> str:
    """The digest is the same for texts that differ only in spacing or a final full stop."""
    return hashlib.blake2b(one_line(content).rstrip(".").encode(), digest_size=16).hexdigest()


def gist_of(text: str) -> str:
    return digest_of(redact(storable(text)).casefold())


def home_of(scope: str, project_id: str | None) -> str:
    """Returns the project id under which a memory of this scope is kept."""
    if scope not in SCOPES:
        raise InvalidInput(f"{clip(scope, 40)!r} is not a scope. Use one of: {', '.join(SCOPES)}.")
    if scope not in PROJECT_SCOPES:
        return EVERYWHERE
    if project_id is None:
        raise InvalidInput("scope_target_required: no project is attached. Pass project_hint, or another scope.")
    return project_id


def memory_from(draft: Draft) -> Memory:
    home = home_of(draft.scope, draft.project_id)
    if draft.kind not in KINDS:
        raise InvalidInput(f"{clip(draft.kind, 40)!r} is not a kind. Use one of: {', '.join(KINDS)}.")
    if len(draft.content) > MAX_CONTENT_CHARACTERS:
        raise InvalidInput(f"A memory is limited to {MAX_CONTENT_CHARACTERS:,} characters. Save the point, or a path.")
    if len(draft.paths) > MAX_PATHS or len(draft.cues) > MAX_CUES:
        raise InvalidInput(f"A memory can have {MAX_PATHS} paths and {MAX_CUES} cues. For more paths, use a glob.")
    if len(draft.before) > MAX_COMMANDS:
        raise InvalidInput(f"A memory can come before {MAX_COMMANDS} commands. A shorter command covers more.")
    content = redact(storable(draft.content)).strip()
    if not content:
        raise InvalidInput("The memory is empty. Say what to remember.")
    if not content.replace(REDACTED, "").strip():
        raise InvalidInput("secret_content_rejected: nothing is left once secrets are removed. Save where it is kept.")
    paths = tuple(dict.fromkeys(safe(path, 4096) for path in draft.paths))
    # A memory file travels with its branch by itself.
    has_branch = home != EVERYWHERE and (draft.scope != "team" or draft.team)
    branch = safe(draft.branch, 300) if draft.branch and has_branch else None
    return Memory(
        id=draft.memory_id or new_id("mem"),
        content=content,
        kind=draft.kind,
        scope=draft.scope,
        project_id=home,
        client=safe(draft.client, 60),
        session_id=draft.session_id and safe(draft.session_id, 200),
        created_at=draft.created_at or clock.now(),
        paths=paths,
        cues=cues_from(draft.cues),
        before=_commands_from(draft.before),
        source=draft.source and safe(draft.source, 4096),
        # Only a project's memories are about one checkout's files.
        sketches=sketches_of(paths, draft.checkout) if draft.checkout and home != EVERYWHERE else {},
        pinned=draft.pinned,
        gist=digest_of(content.casefold()),
        state="candidate" if draft.is_candidate else "current",
        team=draft.team,
        saved_in=draft.project_id,
        until=draft.until,
        branch=branch,
        branch_state=branch and "open",
    )
