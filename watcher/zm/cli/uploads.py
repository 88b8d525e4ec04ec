"""Says what syncs with the team server, in the same words for every command."""

from zm.base.text import counted
from zm.cli.connection import Json

HOW_TO_CHOOSE = "`zm project --sync` chooses another project; `zm login --personal` and `--all-projects` choose more."

# Why a project does not sync.
OBSTACLES = {
    "no-server": "no team server is connected",
    "signed-out": "you are not signed in; `zm login` here changes that",
    "not-chosen": "it was not chosen; `zm project --sync` chooses it",
    "kept-local": "it is kept off the server; `zm project --sync` changes that",
    "denied": "ingest.json denies it; `zm project --sync` chooses it all the same",
    "ignored": "it holds the ignore marker",
}


def describe_upload(upload: Json) -> list[str]:
    going = [_describe_project(each) for each in upload["projects"] if each["sync"]]
    staying = [each["name"] for each in upload["projects"] if not each["sync"]]
    if upload["all_projects"]:
        going.append("every later project that is not refused")
    if upload["personal"]:
        going.append("personal and core memories, except those saved in a refused folder")
    else:
        staying.append("personal and core memories")
    if upload["turns"] and going:
        going.append("the captured turns of these projects, since uploadTurns is on")
    else:
        staying.append("captured turns")
    lines = ["These sync, with all that is saved there later:" if going else "Nothing syncs yet."]
    lines += [f"  {each}" for each in going]
    if staying:
        lines.append(f"These stay on this machine: {', '.join(staying)}.")
    return [*lines, "No other user sees a memory until you share it; the server's operator can read all that syncs."]


def summarise_upload(upload: Json) -> str:
    names = [each["name"] for each in upload["projects"] if each["sync"]]
    if upload["all_projects"]:
        names = ["all projects that are not refused"]
    if upload["personal"]:
        names.append("personal and core memories")
    return ", ".join(names) or "nothing yet"


def describe_held(count: int) -> str:
    return (
        f"Changes to {counted(count, 'memory', 'memories')} stay here, since their project, folder or scope "
        "does not sync. `zm project --sync`, `zm login --personal` or lifting the folder's refusal sends them."
    )


def _describe_project(project: Json) -> str:
    return f"{project['remote'] or project['name']}: {counted(project['memories'], 'memory', 'memories')}"
