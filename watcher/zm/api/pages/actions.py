"""Translates the viewer's buttons into operations, and refuses those of a page that is out of date."""

from dataclasses import replace

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.dispatch import perform
from zm.api.operation import operation
from zm.api.pages.scope import ViewerScope
from zm.api.results import Json
from zm.base.errors import Conflict, InvalidInput, NotFound
from zm.projects.places import locate
from zm.store.records import Memory

# A page may be older than the store. The last state is the action's own result, for a form that is sent twice.
_APPLIES_TO = {
    "pin": ("current",),
    "unpin": ("current",),
    "edit": ("current", "candidate"),
    "accept-edited": ("current", "candidate"),
    "supersede": ("current",),
    "forget": ("current", "forgotten"),
    "reject": ("candidate", "rejected"),
}
# The operation behind each button that needs only the memory's id, with its further arguments.
_PLAIN: dict[str, tuple[str, Json]] = {
    "pin": ("amend_memory", {"pinned": True}),
    "unpin": ("amend_memory", {"pinned": False}),
    "forget": ("forget", {}),
    "restore": ("restore_memory", {}),
    "close": ("close_loop", {}),
    "accept": ("decide", {"action": "accept"}),
    "reject": ("decide", {"action": "reject"}),
    "promote": ("promote_rule", {}),
    "unpromote": ("change_rule", {"action": "withdraw"}),
    "retire": ("change_rule", {"action": "retire"}),
    "snooze": ("change_rule", {"action": "snooze"}),
    "dismiss": ("change_rule", {"action": "dismiss"}),
}


class Form(BaseModel):
    action: str = ""
    id: str = ""  # Of a memory, or of a project for the capture switch.
    content: str = ""
    kind: str = ""
    heir: str = ""


@operation(in_project=False)
def press_button(context: Context, request: Form) -> Json:
    """Returns the id of the memory that now stands for the one that was acted on."""
    scope = ViewerScope(context)
    if request.action in ("capture-on", "capture-off"):
        return _switch_capture(scope, request.id, is_wanted=request.action == "capture-on")
    memory = scope.memory(request.id)
    if checkout := scope.folder_of(memory.project_id):  # Its file may have changed since the page was made.
        context.core.repository.read(locate(checkout), memory.project_id)
        memory = scope.memory(memory.id)
    content = request.content.replace("\r\n", "\n").strip()  # A browser sends every line end as CRLF.
    if done := _already_done(scope, memory, request, content):
        return {"id": done}
    if memory.state not in _APPLIES_TO.get(request.action, (memory.state,)):
        raise Conflict(
            f"This memory has changed since that page was loaded, and is now {memory.state}. Nothing was done."
        )
    name, given = _operation_for(memory, request, content)
    reply = perform(_from_folder(context, checkout or "/"), name, {"memory_id": memory.id, **given})
    return {"id": reply.get("memory_id", memory.id)}


def _already_done(scope: ViewerScope, memory: Memory, form: Form, content: str) -> str | None:
    """If the form has been sent before, returns the id that it returned then."""
    heir = scope.core.store.memories.get(memory.superseded_by or "")
    if form.action in ("edit", "accept-edited") and heir and heir.state == "current" and heir.content == content:
        return heir.id
    is_superseded = form.action == "supersede" and memory.superseded_by == form.heir
    return memory.id if is_superseded or (form.action == "retire" and memory.id not in scope.rules) else None


def _operation_for(memory: Memory, form: Form, content: str) -> tuple[str, Json]:
    match form.action:
        case "edit":
            return "amend_memory", {"content": content, "kind": form.kind or None}
        case "accept-edited":
            return "decide", {"action": "edit", "text": content, "kind": form.kind or None}
        case "supersede":
            return "link", {"src": form.heir, "dst": memory.id, "type": "supersedes"}
        case "restore" if memory.state in ("rejected", "candidate"):
            return "decide", {"action": "reopen"}
        case action if action in _PLAIN:
            return _PLAIN[action]
    raise InvalidInput("That button is unknown here. Reload the page.")


def _switch_capture(scope: ViewerScope, project_id: str, *, is_wanted: bool) -> Json:
    folder = scope.folder_of(project_id)
    if folder is None:
        raise NotFound("That project has no folder on this machine.")
    reply = perform(_from_folder(scope.context, folder), "capture", {"action": "on" if is_wanted else "off"})
    if reply["capture"] != is_wanted:
        raise InvalidInput(f"Capture did not change. Run `zm capture status` in {folder} to see why.")
    return {"id": project_id}


def _from_folder(context: Context, folder: str) -> Context:
    return replace(context, caller=replace(context.caller, client="viewer", folder=folder))
