"""What the viewer's buttons do."""

from dataclasses import replace

from zm.base.errors import InvalidInput, NotFound
from zm.daemon.capture_commands import capture
from zm.daemon.viewing.survey import Survey
from zm.memory.curation import Amendment
from zm.memory.places import locate
from zm.store.records import Memory
from zm.tools.results import Json


def act(survey: Survey, form: Json) -> Json:
    """Returns the id of the memory that now stands for the one that was acted on."""
    core, action = survey.core, form.get("action")
    if action in ("capture-on", "capture-off"):
        return _switch_capture(survey, form.get("id", ""), is_wanted=action == "capture-on")
    memory = survey.memory(form.get("id", ""))
    if checkout := survey.folder_of(memory.project_id):  # Its file may have changed since the page was made.
        core.repository.read(locate(checkout), memory.project_id)
    match action:
        case "edit":
            memory = _edit(survey, memory, form, checkout)
        case "accept-edited":
            memory = _edit(survey, memory, form, checkout)
            core.curator.accept(memory.id, checkout)
        case "pin" | "unpin":
            core.memories.change(memory.id, lambda known: replace(known, pinned=action == "pin"))
        case "supersede":
            core.curator.link(survey.memory(form.get("heir", "")).id, memory.id, "supersedes")
        case "forget":
            core.memories.forget(memory.id)
        case "restore" if memory.state == "rejected":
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
        case "retire":
            core.rules.retire(memory)
        case "snooze":
            core.rules.snooze(memory)
        case "dismiss":
            core.rules.dismiss(memory)
        case _:
            raise InvalidInput("That button is unknown here. Reload the page.")
    return {"id": memory.id}


def _edit(survey: Survey, memory: Memory, form: Json, checkout: str | None) -> Memory:
    survey.core.encoder.wait()
    # A browser sends every line end as CRLF.
    wanted = Amendment(form.get("content", "").replace("\r\n", "\n"), form.get("kind") or None)
    return survey.core.curator.amend(memory.id, wanted, "viewer", checkout)


def _switch_capture(survey: Survey, project_id: str, *, is_wanted: bool) -> Json:
    folder = survey.folder_of(project_id)
    if folder is None:
        raise NotFound("That project has no folder on this machine.")
    given: Json = {"action": "on" if is_wanted else "off", "all": False, "environment": {}}
    if capture(replace(survey.call, folder=folder, given=given))["capture"] != is_wanted:
        raise InvalidInput(f"Capture did not change. Run `zm capture status` in {folder} to see why.")
    return {"id": project_id}
