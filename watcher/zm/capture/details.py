"""Builds the entries that tell a session's story beyond its messages and tool calls, alike for every client.

Each is keyed by its record and a suffix, and so can be added to a session that was stored without it.
"""

import re
from collections.abc import Iterable

from zm.base.times import to_iso
from zm.capture.entries import Action, ActionKind, Entry, Message, Origin, Result, Stop
from zm.store.records import ANSWER_KEY, DETAIL_KEY, SCRIPTED_KEY

_LIMIT_WORDS = ("limit", "quota", "billing", "credit", "429")
# Where a client says what was pasted into a prompt, it is kept as a block of code with this fence.
PASTE = re.compile(r"^````pasted\n.*?\n````$", re.DOTALL | re.MULTILINE)


def as_paste(text: str) -> str:
    return "\n````pasted\n" + text.strip("\n").replace("````", "```") + "\n````\n"


def is_detail(entry: Entry) -> bool:
    return DETAIL_KEY in entry.key


def plan_key(key: str) -> str:
    """Returns the key of the action whose result says whether the plan in this record was approved."""
    return f"{key}{DETAIL_KEY}plan"


def plan(origin: Origin, key: str, text: str, *, approved: bool | None = None) -> list[Entry]:
    entries: list[Entry] = [
        plan_text(origin, key, text),
        Action(origin, plan_key(key), ActionKind.PLAN, title_of(text)),
    ]
    return entries if approved is None else [*entries, Result(origin, plan_key(key), ActionKind.PLAN, not approved)]


def plan_text(origin: Origin, key: str, text: str) -> Message:
    return Message(origin, f"{key}{DETAIL_KEY}plan-text", "plan", text)


def title_of(plan: str) -> str:
    return plan.strip().partition("\n")[0].lstrip("# ")


def summary(origin: Origin, key: str, text: str) -> Message:
    return Message(origin, f"{key}{DETAIL_KEY}summary", "summary", text)


def answers(origin: Origin, key: str, pairs: Iterable[tuple[str, str]]) -> list[Entry]:
    """Takes the agent's questions, each with what the person chose or typed. The words of each stay their own."""
    entries: list[Entry] = []
    for number, (question, answer) in enumerate(pairs):
        if answer.strip():
            entries.append(Message(origin, f"{key}:{number}{DETAIL_KEY}question", "assistant", question))
            entries.append(Message(origin, f"{key}:{number}{ANSWER_KEY}", "user", answer))
    return entries


def interruption(origin: Origin, key: str) -> Action:
    return Action(origin, f"{key}{DETAIL_KEY}stop", ActionKind.STOP, Stop.INTERRUPTED)


def failure(origin: Origin, key: str, words: str, code: object = "") -> Action:
    """The model did not answer. Clients share no codes for that, but they do use the same few words for a limit."""
    is_limit = any(word in f"{code} {words[:200]}".lower() for word in _LIMIT_WORDS)
    return Action(
        origin, f"{key}{DETAIL_KEY}stop", ActionKind.STOP, f"{Stop.LIMIT if is_limit else Stop.ERROR}: {words}"
    )


def scripted(origin: Origin, prompt_key: str) -> Action:
    return Action(origin, prompt_key + SCRIPTED_KEY, ActionKind.SCRIPTED, "")


def rewind(origin: Origin, key: str, since: float | None) -> list[Entry]:
    """Takes back all that the session holds from that time up to this entry."""
    if since is None or origin.at is None or since >= origin.at:  # Then the times cannot tell what was taken back.
        return []
    return [Action(origin, f"{key}{DETAIL_KEY}rewind", ActionKind.REWIND, to_iso(since))]
