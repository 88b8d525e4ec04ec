"""The form that adds a memory or edits one."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BaseModel

from zm.api.dispatch import perform
from zm.api.pages.scope import ViewerScope
from zm.api.results import Json
from zm.base.errors import InvalidInput, ZmError
from zm.memory.kinds import PROJECT_SCOPES
from zm.memory.lifetime import last_day
from zm.store.records import EVERYWHERE, Memory

_REDACTED = "Something in it looked like a secret or was marked private, and was saved as [REDACTED]."
_LISTS = ("paths", "cues", "before")

# A browser sends every line end as CRLF.
Typed = Annotated[str, AfterValidator(lambda text: text.replace("\r\n", "\n").strip())]


class Form(BaseModel):
    """A field that is None was not on the form."""

    action: str = ""
    id: str = ""  # Of a memory, a session or a project.
    seen: str = ""  # The memory's version when the page was made.
    heir: str = ""
    content: Typed = ""
    kind: str = ""
    scope: str = ""
    home: str = ""  # A project's id.
    paths: Typed | None = None
    cues: Typed | None = None
    before: Typed | None = None
    until: Typed | None = None


class Done(NamedTuple):
    id: str  # Of the memory that now stands for the one that was acted on.
    notes: Sequence[str] = ()
    retired: str | None = None  # Another memory, which gave way to this one.


def add(scope: ViewerScope, form: Form) -> Done:
    home = _home(scope, form)
    given = {"content": form.content, "kind": form.kind or None, "until": form.until or None}
    given_lists = {name: _lines(getattr(form, name) or "") for name in _LISTS}
    reply = perform(scope.context_in(home or form.home), "remember", {**given, **given_lists, **_target(form, home)})
    known = ["It was remembered already, so no second copy was made."] if reply["deduplicated"] else []
    return Done(reply["memory_id"], [*notes_in(reply), *known])


def edit(scope: ViewerScope, memory: Memory, form: Form) -> Done:
    """Passes on only what differs: to name the paths again would vouch for the files as they are now."""
    home = _home(scope, form) if form.scope else memory.project_id
    typed = {name: _lines(text) for name in _LISTS if (text := getattr(form, name)) is not None}
    given: Json = {name: lines for name, lines in typed.items() if lines != list(getattr(memory, name))}
    if form.until not in (None, last_day(memory) or ""):
        given["until"] = form.until or "never"
    if form.content != memory.content:
        given["content"] = form.content
    given |= {"memory_id": memory.id, "kind": form.kind or None}
    reply = perform(scope.context_in(memory.project_id), "amend_memory", given)
    done = Done(reply["memory_id"], notes_in(reply))
    if (form.scope or memory.scope, home) == (memory.scope, memory.project_id):
        return done
    try:
        move = {"memory_ids": [done.id], **_target(form, home)}
        problems = [each["error"] for each in perform(scope.context_in(home), "move_memories", move)["failed"]]
    except ZmError as error:
        problems = [str(error)]
    moved = scope.latest_version(scope.core.memories.get(done.id))
    return Done(moved.id, [*done.notes, *(f"Its scope did not change. {each}" for each in problems)])


def notes_in(reply: Json) -> list[str]:
    return list(filter(None, [reply.get("redacted") and _REDACTED, reply.get("note")]))


def _home(scope: ViewerScope, form: Form) -> str:
    if form.scope not in PROJECT_SCOPES:
        return EVERYWHERE
    if form.home not in scope.project_ids:
        raise InvalidInput("Choose the project that it belongs to, or the personal scope.")
    return form.home


def _target(form: Form, home: str) -> Json:
    """A project's id names its own scope, also where the project has no folder on this machine."""
    return {"scope": home if form.scope == "project" else form.scope or None}


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
