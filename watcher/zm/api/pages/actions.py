"""Translates the viewer's buttons into operations, and refuses those of a page that is out of date."""

from functools import partial

from zm.api.context import Context
from zm.api.dispatch import perform
from zm.api.operation import operation
from zm.api.pages import editing
from zm.api.pages.editing import Done, Form
from zm.api.pages.scope import ViewerScope
from zm.api.pages.undoing import recording
from zm.api.results import Json
from zm.base.errors import Conflict, InvalidInput, NotFound
from zm.store.records import Memory

# The operation behind each button that needs only the memory's id, with its further arguments.
_PLAIN: dict[str, tuple[str, Json]] = {
    "pin": ("amend_memory", {"pinned": True}),
    "unpin": ("amend_memory", {"pinned": False}),
    "forget": ("forget", {}),
    "restore": ("restore_memory", {}),
    "close": ("close_loop", {}),
    "accept": ("decide", {"action": "accept"}),
    "accept-both": ("decide", {"action": "accept"}),
    "reject": ("decide", {"action": "reject"}),
    "promote": ("promote_rule", {}),
    "retire": ("change_rule", {"action": "retire"}),
    "snooze": ("change_rule", {"action": "snooze"}),
    "dismiss": ("change_rule", {"action": "dismiss"}),
}


@operation(in_project=False)
def press_button(context: Context, request: Form) -> Json:
    """Returns the fields of `Done`, with what `undo_button` needs to take it back, if it can be."""
    scope = ViewerScope(context)
    if request.action in ("capture-on", "capture-off"):
        return _switch_capture(scope, request.id, is_wanted=request.action == "capture-on")
    if request.action == "erase-session":
        return {"id": "", "erased": perform(context, "erase", {"session_id": request.id})}
    memory = None if request.action == "add" else scope.fresh_memory(request.id)
    if memory and request.seen != scope.version_of(memory.id):
        now = "" if memory.state == "current" else f", and is now {memory.state}"
        raise Conflict(f"This memory has changed since that page was loaded{now}. Nothing was done.")
    if memory and request.action == "erase":
        return {"id": "", "erased": perform(context, "erase", {"memory_id": memory.id})}
    with recording(scope, memory.id if memory else "") as undo:
        done = _act(scope, memory, request) if memory else editing.add(scope, request)
    return done._asdict() | {"undo": undo.model_dump() if undo.subject else None}


def _act(scope: ViewerScope, memory: Memory, form: Form) -> Done:
    run = partial(perform, scope.context_in(memory.project_id))
    match form.action:
        case "edit":
            return editing.edit(scope, memory, form)
        case "accept-edited":
            edit = {"action": "edit", "text": form.content, "kind": form.kind or None}
            reply = run("decide", {"memory_id": memory.id, **edit})
            return Done(reply["memory_id"], editing.notes_in(reply))
        case "supersede":
            run("link", {"src": form.heir, "dst": memory.id, "type": "supersedes"})
            return Done(memory.id)
        case "restore" if memory.state == "rejected":
            run("decide", {"memory_id": memory.id, "action": "reopen"})
            return Done(memory.id)
        case "restore" if (present := scope.latest_version(memory)).state == "current" and present.id != memory.id:
            run("restore_memory", {"memory_id": memory.id, "in_place_of": present.id})
            return Done(memory.id, retired=present.id)
        case "accept" if rival := scope.rival_of(memory):
            run("forget", {"memory_id": rival.id, "reason": f"It contradicts {memory.id}, which holds."})
            run("decide", {"memory_id": memory.id, "action": "accept"})
            return Done(memory.id, retired=rival.id)
        case "accept-both" if (rival := scope.rival_of(memory)) and rival.dispute_with == memory.id:
            run("decide", {"memory_id": rival.id, "action": "accept"})
    if form.action not in _PLAIN:
        raise InvalidInput("That button is unknown here. Reload the page.")
    name, given = _PLAIN[form.action]
    run(name, {"memory_id": memory.id, **given})
    return Done(memory.id)


def _switch_capture(scope: ViewerScope, project_id: str, *, is_wanted: bool) -> Json:
    folder = scope.folder_of(project_id)
    if folder is None:
        raise NotFound("That project has no folder on this machine.")
    reply = perform(scope.context_in(project_id), "capture", {"action": "on" if is_wanted else "off"})
    if reply["capture"] != is_wanted:
        raise InvalidInput(f"Capture did not change. Run `zm capture status` in {folder} to see why.")
    return {"id": ""}
