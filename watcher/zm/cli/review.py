"""`zm review`."""

import sys

import click

from zm.base.text import clip
from zm.cli.connection import Json, call
from zm.cli.output import age, evidence_lines, indented, json_option, say, show
from zm.cli.progress import call_with_progress

_QUESTIONS = {
    "candidates": "CANDIDATE: this comes from something that you said. Should it be remembered?",
    "disputed": "DISPUTED: does this still hold?",
    "stale": "STALE: its files have changed or gone. Does this still hold?",
    "abandoned": "ABANDONED: its branch was deleted, and no merge was found. Does this hold all the same?",
    "dormant": "OLD TASK: nobody has touched it for months, so it is no longer briefed. Is it still open?",
    "reversed": "REVERSED: the team no longer has this memory of yours. Accept brings it back, and reject lets it go.",
}
_ANSWERS = {"a": "accept", "e": "edit", "r": "reject", "s": "skip", "q": "quit"}
_OUTCOMES = {
    "current": "is a current memory",
    "rejected": "is rejected",
    "forgotten": "is forgotten",
    "superseded": "stays replaced",
}


@click.command()
@click.option("--accept", "accepted", multiple=True, metavar="ID", help="Keep it as it is.")
@click.option("--edit", "edited", multiple=True, nargs=2, metavar="ID TEXT", help="Keep it, with this text.")
@click.option("--reject", "rejected", multiple=True, metavar="ID", help="Drop it, for good.")
@click.option("--list", "only_list", is_flag=True, help="List without asking, as when there is no terminal.")
@json_option
def review(
    accepted: tuple[str, ...],
    edited: tuple[tuple[str, str], ...],
    rejected: tuple[str, ...],
    only_list: bool,
    as_json: bool,
) -> None:
    """Decide on candidates, and on memories that may no longer hold. Agents see no candidate until you accept it."""
    decisions: list[tuple[str, str, str | None]] = [("accept", memory_id, None) for memory_id in accepted]
    decisions += [("edit", memory_id, text) for memory_id, text in edited]
    decisions += [("reject", memory_id, None) for memory_id in rejected]
    if decisions:
        results = [_decide(*decision) for decision in decisions]
        show({"reviewed": results}, as_json, *map(_outcome, results))
        return
    waiting = call_with_progress("Looking at files", "list_for_review")
    items = [(question, memory) for section, question in _QUESTIONS.items() for memory in waiting[section]]
    if as_json or not items:
        show(waiting, as_json, "Nothing awaits review.")
    elif only_list or not sys.stdin.isatty():
        say(*(_describe(*item) for item in items), "Decide with --accept ID, --edit ID TEXT or --reject ID.")
    else:
        _ask(items)


def _ask(items: list[tuple[str, Json]]) -> None:
    decided = set()
    for question, memory in items:
        if memory["id"] in decided:
            continue
        say(_describe(question, memory))
        prompt = "[a]ccept, [e]dit, [r]eject, [s]kip, [q]uit"
        action = _ANSWERS[click.prompt(prompt, "s", type=click.Choice(list(_ANSWERS)), show_choices=False)]
        if action == "quit":
            return
        text = click.prompt("New text") if action == "edit" else None
        if action != "skip":
            decided.add(memory["id"])
            say(_outcome(_decide(action, memory["id"], text)), "")


def _decide(action: str, memory_id: str, text: str | None) -> Json:
    return call("decide", action=action, memory_id=memory_id, text=text)


def _outcome(result: Json) -> str:
    rival = (
        f" So is the one that it contradicts: `zm forget {result['rival']}` retires that." if "rival" in result else ""
    )
    return f"{result['memory_id']} {_OUTCOMES[result['state']]}.{rival}"


def _describe(question: str, memory: Json) -> str:
    lines = [question, f"{memory['id']}  from {memory['client']} {age(memory['created_at'])}"]
    lines.append(indented(clip(memory["content"], 2000)))
    lines += evidence_lines(memory, 3)
    lines += [f"Objection: {memory['dispute_reason']}"] if memory["disputed"] else []
    lines += [indented(clip(memory["dispute_with_content"], 500))] if "dispute_with_content" in memory else []
    heir = memory.get("replaced_by")
    lines += [f"{heir.get('author', 'You')} replaced it with:", indented(clip(heir["content"], 500))] if heir else []
    lines += [f"Branch: {memory['branch']}"] if memory.get("branch_state") in ("open", "deleted") else []
    lines += [f"Paths: {', '.join(memory['paths'])}"] if memory["paths"] else []
    return "\n".join(lines) + "\n"
