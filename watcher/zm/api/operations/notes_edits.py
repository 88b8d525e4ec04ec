"""memory_save and memory_forget. They write nothing: the agent makes the edit, so that it shows as a diff."""

import os
import re
from pathlib import Path

from pydantic import AliasChoices, BaseModel, Field

from zm.api.context import Context
from zm.api.operation import Effect, tool
from zm.api.results import Json
from zm.base.errors import InvalidInput
from zm.base.files import is_within
from zm.base.redaction import REDACTED, redact
from zm.base.text import clip, one_line, printable, storable
from zm.consent.markers import is_rules_only
from zm.memory.drafts import gist_of
from zm.memory.notes_file import Entry, entries_in, nearest_notes_file
from zm.projects.places import locate
from zm.search.terms import search_terms, words

_SECTION = "Project memory"
_LIST_MARKER = re.compile(r"\s*([-*+]|\d+[.)])\s+")
_MOST_MATCHES = 5
_STEM = 5


class _InFolder(BaseModel):
    cwd: str | None = Field(None, description="The absolute path of the folder that it concerns.")


class Save(_InFolder):
    content: str = Field(
        min_length=1,
        max_length=2000,
        description="One self-contained statement.",
        validation_alias=AliasChoices("content", "learning", "fact", "text"),
    )


class Forget(_InFolder):
    description: str = Field(
        min_length=1,
        max_length=2000,
        description="The entry to remove, in its own words if you have them.",
        validation_alias=AliasChoices("description", "content", "fact", "query"),
    )


@tool(Effect.READS, reads_workspace=True)
def memory_save(context: Context, request: Save) -> Json:
    """Only when the user wants a fact in the repository's AGENTS.md or CLAUDE.md, as a diff for the team to review;
    otherwise use remember. Writes nothing: it returns the edit for you to make.
    """
    file = _file(context, request.cwd)
    fact = _bare(one_line(printable(redact(storable(request.content))))).replace("<!--", "&lt;!--")
    if not fact.replace(REDACTED, "").strip():
        raise InvalidInput("Nothing is left to save, once any secrets are removed. Say what to record.")
    entries = entries_in(file)
    similar = _matching(entries, fact, share=0.5)
    same = next((each for each in entries if gist_of(_bare(each.text)) == gist_of(fact)), None)
    last = max((each for each in entries if each.section.lower() == _SECTION.lower()), key=_end, default=None)
    if same:
        action, text, steps = "none", "", f"{file} already says this, at line {same.first_line}. Change nothing."
    elif not file.exists():
        action, text = "create", f"## {_SECTION}\n\n- {fact}\n"
        steps = f"Create {file} with your own file tool, with exactly this content:\n\n{text}"
    elif last:
        action, text = "insert", f"- {fact}\n"
        steps = f"With your own edit tool, insert this line after line {last.last_line} of {file}:\n\n{text}"
    else:
        action, text = "append", f"\n## {_SECTION}\n\n- {fact}\n"
        steps = f"With your own edit tool, add this to the end of {file}, after a blank line:\n{text}"
    if similar and not same:
        steps += "\nIf it replaces an entry in `similar`, put it in that one's place instead."
    if not same:
        steps += "\nNothing is saved until you have. Change nothing else in the file."
    return {
        "file": str(file),
        "action": action,
        "instructions": steps,
        "text": text,
        **({"after_line": last.last_line} if last and not same else {}),
        **({"similar": similar} if similar and not same else {}),
        "redacted": fact.count(REDACTED) > request.content.count(REDACTED),
    }


@tool(Effect.READS, reads_workspace=True)
def memory_forget(context: Context, request: Forget) -> Json:
    """Find an outdated entry in the repository's AGENTS.md or CLAUDE.md; for a memory with an id, use forget. Writes
    nothing: it returns the edit for you to make.
    """
    file = _file(context, request.cwd)
    matches = _matching(entries_in(file), storable(request.description), share=0.3)
    if matches:
        steps = (
            f"With your own edit tool, delete from {file} the entry in `matches` that is meant; the likeliest is at "
            f"lines {matches[0]['first_line']}-{matches[0]['last_line']}. If none is meant, change nothing. "
            "Nothing is forgotten until you have. Change nothing else in the file."
        )
    elif file.exists():
        steps = f"No entry in {file} has those words. Read it, and delete the entry yourself if it is there."
    else:
        steps = f"{file} does not exist, so there is nothing to delete. For a memory with an id, call forget."
    return {"file": str(file), "action": "delete" if matches else "none", "instructions": steps, "matches": matches}


def _file(context: Context, cwd: str | None) -> Path:
    """Finds the notes file from the named folder, or else the working one, as long as that is in the client's roots."""
    consent = context.core.consent
    named = cwd and os.path.join(context.caller.folder, os.path.expanduser(storable(cwd)))
    folder = os.path.realpath(named or context.caller.folder)
    roots = [os.path.realpath(root) for root in context.caller.roots if os.path.isdir(root)]
    if roots and not any(is_within(folder, root) for root in roots):
        folder = roots[0]
    if folder == "/" or not os.path.isdir(folder):
        raise InvalidInput(f"{clip(folder, 200)!r} is not a project's folder. Pass its absolute path as cwd.")
    place = locate(folder)
    if place.common_git_dir is None:  # The workspace stands in for a repository.
        place = locate(folder, next((top for top in roots if is_within(folder, top)), None))
    if (marker := consent.ignore_marker(place)) and not is_rules_only(marker):
        consent.refuse_if_ignored(place)
    return nearest_notes_file(place, context.caller.settings.memory_file)


def _matching(entries: list[Entry], text: str, *, share: float) -> list[Json]:
    wanted = {term[:_STEM] for term in search_terms(text)}
    scored = [(len(wanted & {word[:_STEM] for word in words(each.text)}), each) for each in entries]
    scored.sort(key=lambda pair: (-pair[0], len(pair[1].text)))
    return [
        {"first_line": each.first_line, "last_line": each.last_line, "text": clip(redact(storable(each.text)), 1000)}
        for score, each in scored[:_MOST_MATCHES]
        if score and score >= max(len(wanted) * share, scored[0][0] * 0.6)
    ]


def _bare(text: str) -> str:
    return text[marker.end() :] if (marker := _LIST_MARKER.match(text)) and not marker[1][0].isdigit() else text


def _end(entry: Entry) -> int:
    return entry.last_line
