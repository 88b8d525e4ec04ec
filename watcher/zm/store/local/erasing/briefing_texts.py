"""Takes single items out of the briefing texts that are kept for the viewer.

A briefing shows memories and turns cut short, so a search for their whole text does not find them. An item is traced to
its source instead: by the id that it ends with, by its place among the rules, or by the pieces of text that it shows.
"""

import re
import sqlite3
from collections.abc import Callable, Collection, Iterable
from functools import cache

import orjson

from zm.store.local.rows import LISTED, listed
from zm.store.quotations import ERASED, words_in

_REST_OF_ITEM = r".*(?:\n  .*)*"  # Its further lines are indented.
_ITEM = re.compile(rf"^- {_REST_OF_ITEM}", re.MULTILINE)
_RULES = re.compile(rf"^STANDING RULES(?:\n- {_REST_OF_ITEM})+", re.MULTILINE)
_ID_AT_END = re.compile(r"\((mem_[\w.]+)(?:; cut short)?\)\Z")
_OPEN_LOOP = re.compile(r"(open loop (mem_[\w.]+): <zero-memory>).*(?=</zero-memory>)")
_FROM_A_SESSION = re.compile(rf"^(- [A-Z][\w ,.'-]{{0,100}}: |HAND-OFF .*, on branch )({_REST_OF_ITEM})", re.MULTILINE)
_HANDOFF = re.compile(r"^HAND-OFF .*\n(?:[- ] .*\n)*?- Session (?P<id>\S+); ", re.MULTILINE)
_POINTER = re.compile(r"^- Session (?P<id>\S+), .*", re.MULTILINE)
_FROM_A_MEMORY = re.compile(rf"^(- \[[^\]\n]*\] )({_REST_OF_ITEM})", re.MULTILINE)
_TELLING_WORDS = 5  # An item may be made of several texts. A piece this long shows that one of them is among them.
_BETWEEN_PIECES = re.compile(r"\n|…|; cut short\)|[;,] |\(and \d+ more\)|\(mem_[\w.]+|\[[A-Z]+\]")


def remove_memories(connection: sqlite3.Connection, ids: Collection[str]) -> None:
    def without_them(text: str, whole_ids: list[str]) -> str:
        rule_ids = iter(whole_ids)  # The rules come first, in the order in which they are shown.

        def rule(item: re.Match[str]) -> str:
            return f"- {ERASED}" if next(rule_ids, None) in ids else item[0]

        def memory(item: re.Match[str]) -> str:
            return f"- {ERASED}" if (named := _ID_AT_END.search(item[0])) and named[1] in ids else item[0]

        text = _ITEM.sub(memory, _RULES.sub(lambda rules: _ITEM.sub(rule, rules[0]), text, count=1))
        return _OPEN_LOOP.sub(lambda loop: loop[1] + ERASED if loop[2] in ids else loop[0], text)

    rows = connection.execute("SELECT rowid, text, whole_ids FROM deliveries WHERE text IS NOT NULL") if ids else ()
    _save(connection, ((number, text, without_them(text, orjson.loads(shown))) for number, text, shown in rows))


def remove_excerpts(
    connection: sqlite3.Connection, deleted: Iterable[str], session_ids: Collection[str] | None
) -> None:
    """Takes out what hand-offs and known fixes showed of the deleted texts, in these sessions or else in all."""
    is_excerpt = _excerpt_test(deleted)

    def item(found: re.Match[str]) -> str:
        return found[1] + ERASED if is_excerpt(found[2]) else found[0]

    rows = connection.execute(
        f"SELECT rowid, text FROM deliveries WHERE text IS NOT NULL AND (? OR session_id IN {LISTED})",
        (session_ids is None, listed(session_ids or ())),
    )
    _save(connection, ((number, text, _FROM_A_SESSION.sub(item, text)) for number, text in rows))


def remove_sessions(connection: sqlite3.Connection, session_ids: Collection[str]) -> None:
    """Takes out the hand-offs and pointers that name these sessions, wherever they were shown."""

    def without(found: re.Match[str]) -> str:
        is_named = any(each.startswith(found["id"]) for each in session_ids)
        return _FROM_A_SESSION.sub(rf"\1{ERASED}", found[0]) if is_named else found[0]

    rows = connection.execute("SELECT rowid, text FROM deliveries WHERE instr(text, '- Session ')")
    _save(connection, ((number, text, _POINTER.sub(without, _HANDOFF.sub(without, text))) for number, text in rows))


def excerpt_cleaner(rewritten: Collection[tuple[str, str]], mark: str) -> Callable[[str], str]:
    """Given texts as they were and as they will be, returns what takes out items that show part of the difference."""
    is_excerpt = _excerpt_test((old for old, _ in rewritten), unless_in=(new for _, new in rewritten))

    def item(found: re.Match[str]) -> str:
        return found[1] + mark if rewritten and is_excerpt(found[2]) else found[0]

    return lambda text: _FROM_A_MEMORY.sub(item, _FROM_A_SESSION.sub(item, text))


def _excerpt_test(sources: Iterable[str], unless_in: Iterable[str] = ()) -> Callable[[str], bool]:
    """The sources are read only when the first item is tested. A piece may begin or end in the middle of a word."""

    @cache
    def all_words() -> list[bytes]:
        return [b"\n".join(b" ".join(words_in(text)) for text in texts) for texts in (sources, unless_in)]

    @cache
    def is_excerpt(shown: str) -> bool:
        pieces = [b" ".join(words) for words in map(words_in, _BETWEEN_PIECES.split(shown)) if words]
        held = [piece for piece in pieces if piece in all_words()[0]]
        gone = [piece for piece in held if piece not in all_words()[1]]
        return bool(gone) and (len(held) == len(pieces) or any(each.count(b" ") >= _TELLING_WORDS - 1 for each in gone))

    return is_excerpt


def _save(connection: sqlite3.Connection, texts: Iterable[tuple[int, str, str]]) -> None:
    changed = [(new, number) for number, old, new in texts if new != old]
    connection.executemany("UPDATE deliveries SET text = ? WHERE rowid = ?", changed)
