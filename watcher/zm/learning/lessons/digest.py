"""The little of a session that a model is sent: the person's turns, each after the agent's last words."""

import re
from collections.abc import Iterator, Sequence

from zm.base.redaction import redact
from zm.base.text import clip, one_line, printable
from zm.base.times import to_iso
from zm.sessions.story import CARRY_ON, is_substantive
from zm.store.local.lessons import Lessons
from zm.store.records import Turn

_TURN_CHARACTERS = 600
_CONTEXT_CHARACTERS = 220
_VERBS = {"assistant": "said", "command": "ran", "edit": "edited"}
# Clients replace `@path` with that file, and `$name` with that skill. These full-width forms mean nothing to them.
_INERT = {"@": "＠", "$": "＄"}
_TO_INERT, _FROM_INERT = str.maketrans(_INERT), str.maketrans({inert: sign for sign, inert in _INERT.items()})
_CLIENT_COMMAND = re.compile(r"/[a-z-]+(?: \S+)?$")


def as_text(text: str) -> str:
    """Returns one redacted line, in which no client finds anything to expand."""
    return one_line(redact(printable(text))).translate(_TO_INERT)


def as_typed(text: str) -> str:
    """Gives a model's words back the signs that `as_text` replaced."""
    return text.translate(_FROM_INERT)


def may_teach(turn: Turn) -> bool:
    return is_substantive(turn.text) and not turn.text.startswith(CARRY_ON) and not _CLIENT_COMMAND.match(turn.text)


def most_characters(turn: Turn) -> int:
    return min(len(turn.text), _TURN_CHARACTERS) + _CONTEXT_CHARACTERS + 30


def by_session(turns: Sequence[Turn]) -> list[Turn]:
    """Returns the turns in the order in which a digest shows and numbers them."""
    places = {session: place for place, session in enumerate(dict.fromkeys(turn.session_id for turn in turns))}
    return sorted(turns, key=lambda turn: (places[turn.session_id], turn.position, turn.key))


def digest_lines(stored: Lessons, turns: Sequence[Turn]) -> Iterator[str]:
    session, last_context = None, ""
    for number, turn in enumerate(by_session(turns), 1):
        if turn.session_id != session:
            session = turn.session_id
            yield f"\nSession of {to_iso(turn.at)[:10]}"
        kind, preceding = stored.preceding(turn)
        if preceding and (context := _context(kind, as_text(preceding))) != last_context:
            last_context = context
            yield context
        yield f"[{number}] Person: {_both_ends(as_text(turn.text))}"


def _context(kind: str, text: str) -> str:
    """An answer closes with what the person replies to, while a command opens with it."""
    shown = clip(text[::-1], _CONTEXT_CHARACTERS)[::-1] if kind == "assistant" else clip(text, _CONTEXT_CHARACTERS)
    return f"Agent {_VERBS[kind]}: {shown}"


def _both_ends(text: str) -> str:
    if len(text) <= _TURN_CHARACTERS:
        return text
    return f"{text[: _TURN_CHARACTERS * 3 // 5]} … {text[-_TURN_CHARACTERS * 2 // 5 :]}"
