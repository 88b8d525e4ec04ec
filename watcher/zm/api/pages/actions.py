"""What the viewer's buttons do."""

from dataclasses import replace

from zm.api.operations.capturing import capture
from zm.api.pages.scope import ViewerScope
from zm.api.results import Json
from zm.base.errors import Conflict, InvalidInput, NotFound
from zm.memory.curation import Amendment
from zm.projects.places import locate
from zm.store.records import Memory

# A page may be older than the store. The last state is the action's own result, for a form that is sent twice.
_APPLIES_TO = {
    "pin": ("current",),
    "unpin": ("current",),
    "forget": ("current", "forgotten"),
    "reject": ("candidate", "rejected"),
}


def act(survey: ViewerScope, form: Json) -> Json:
    """Returns the id of the memory that now stands for the one that was acted on."""
    core, action = survey.core, form.get("action", "")
    if action in ("capture-on", "capture-off"):
        return _switch_capture(survey, form.get("id", ""), is_wanted=action == "capture-on")
    memory = survey.memory(form.get("id", ""))
    if checkout := survey.folder_of(memory.project_id):  # Its file may have changed since the page was made.
        core.repository.read(locate(checkout), memory.project_id)
        memory = survey.memory(memory.id)
    if action in _APPLIES_TO and memory.state not in _APPLIES_TO[action]:
        raise _outdated(memory)
    match action:
        case "edit":
            memory = _edit(survey, memory, form, checkout)
        case "accept-edited":
            memory = _edit(survey, memory, form, checkout)
            core.curator.accept(memory.id, checkout)
        case "pin" | "unpin":
            core.memories.change(memory.id, lambda known: replace(known, pinned=action == "pin"))
        case "supersede":
            heir = survey.memory(form.get("heir", ""))
            if memory.state != "current" and memory.superseded_by != heir.id:
                raise _outdated(memory)
            core.curator.link(heir.id, memory.id, "supersedes")
        case "forget":
            core.memories.forget(memory.id)
        case "restore" if memory.state in ("rejected", "candidate"):
            core.memories.change(memory.id, lambda known: replace(known, state="candidate"))
        case "restore":
            core.memories.restore(memory.id)
        case "close":
            core.memories.close_loop(memory.id)
        case "accept":
            core.curator.accept(memory.id, checkout)
        case "reject":
            core.curator.reject(memory.id)
        case "promote":
            core.rules.promote(memory, memory.project_id)
        case "unpromote":
            core.rules.withdraw(memory)
        case "retire":
            if memory.id in survey.rules:
                core.rules.retire(memory)
        case "snooze":
            core.rules.snooze(memory)
        case "dismiss":
            core.rules.dismiss(memory)
        case _:
            raise InvalidInput("That button is unknown here. Reload the page.")
    return {"id": memory.id}


def _edit(survey: ViewerScope, memory: Memory, form: Json, checkout: str | None) -> Memory:
    content = form.get("content", "").replace("\r\n", "\n").strip()  # A browser sends every line end as CRLF.
    if memory.state not in ("current", "candidate"):
        heir = survey.core.store.memories.get(memory.superseded_by or "")
        if heir and heir.state == "current" and heir.content == content:  # It was sent twice.
            return heir
        raise _outdated(memory)
    survey.core.encoder.wait()
    return survey.core.curator.amend(memory.id, Amendment(content, form.get("kind") or None), "viewer", checkout)


def _outdated(memory: Memory) -> Conflict:
    return Conflict(f"This memory has changed since that page was loaded, and is now {memory.state}. Nothing was done.")


def _switch_capture(survey: ViewerScope, project_id: str, *, is_wanted: bool) -> Json:
    folder = survey.folder_of(project_id)
    if folder is None:
        raise NotFound("That project has no folder on this machine.")
    given: Json = {"action": "on" if is_wanted else "off", "all": False, "environment": {}}
    if capture(replace(survey.call, folder=folder, given=given))["capture"] != is_wanted:
        raise InvalidInput(f"Capture did not change. Run `zm capture status` in {folder} to see why.")
    return {"id": project_id}
