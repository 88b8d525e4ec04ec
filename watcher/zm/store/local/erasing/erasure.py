"""Carries out an erasure in one store, and keeps a second reading of the transcripts from undoing it.

One transaction deletes the rows and notes the erasure as unfinished. Cutting out the quotations and wiping the file
need only that note, which holds ids and fingerprints, so they can be done after a crash as well.
"""

import math
import os
import sqlite3
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

from zm.base import clock
from zm.store import erasure_record
from zm.store.local.database import Database
from zm.store.local.erasing.removal import (
    delete_conversations,
    delete_memories,
    delete_tool_calls,
    delete_turns,
    new_ids,
)
from zm.store.local.erasing.rewriting import Rewriter
from zm.store.local.memories import MEMORIES, SqliteMemories
from zm.store.local.rows import LISTED, column_of, listed
from zm.store.local.syncing import outbox
from zm.store.quotations import ERASED, Quotations, fingerprints_of, words_in
from zm.store.records import (
    FROM_TURN,
    Batch,
    Erased,
    Erasure,
    Memory,
    Rewriting,
    ToolCall,
    ToolCallResult,
    Turn,
    turn_that_taught,
)

_Outcome = TypeVar("_Outcome", ToolCall, ToolCallResult)

_UNFINISHED = "erasure unfinished since"  # Followed by the erasure, except where version 0.2.1 wrote it.
_UNFINISHED_NOTES = f"SELECT key FROM notes WHERE key GLOB '{_UNFINISHED}*'"
_QUOTATION = "quotation "
# A turn with no more words than this around a statement ("Please remember that ...") says nothing else.
_WORDS_AROUND_A_STATEMENT = 6

_GUESSES = "state IN ('candidate', 'rejected')"
_TURN_THAT_TAUGHT = f"SELECT 1 FROM turns WHERE key = substr(source, {len(FROM_TURN) + 1})"
_SAME_PLACE = "project_id, scope = 'team', ifnull(team, ''), ifnull(author, '')"
_MEMORIES_IN = {
    # With those that differ only in cues, spacing or case.
    "id": " OR ".join(
        f"({same}, {_SAME_PLACE}) IN (SELECT {same}, {_SAME_PLACE} FROM memories WHERE id = ?1 AND {same} != '')"
        for same in ("digest", "gist")
    ),
    "session_id": f"session_id = ?1 OR EXISTS ({_TURN_THAT_TAUGHT} AND turns.session_id = ?1)",
    # With what its sessions taught or saved there, and was moved since. A move leaves a bar where the memory was.
    "project_id": f"""
        project_id = ?1 OR EXISTS ({_TURN_THAT_TAUGHT} AND turns.project_id = ?1) OR (
            author IS NULL AND 'barred ' || ?1 || ' ' || digest IN (SELECT key FROM notes) AND session_id IN (
                SELECT session_id FROM work WHERE project_id = ?1
                UNION SELECT session_id FROM sessions WHERE project_id = ?1
            )
        )
    """,
    "withdrawal": "id = ?1",
    "old_sessions": "0 AND ?1",
}


class Erasing:
    def __init__(
        self, database: Database, memories: SqliteMemories, rewriter: Rewriter, on_changed: Callable[[], None]
    ) -> None:
        self._database = database
        self._memories = memories
        self._rewriter = rewriter
        self._on_changed = on_changed

    def memories_in(self, erasure: Erasure) -> list[Memory]:
        """Returns the memories that it names or covers, in any state, without their other wordings."""
        condition = f"{_MEMORIES_IN[erasure.field]} OR id IN (SELECT value FROM json_each(?2))"
        return self._database.records(MEMORIES, condition, erasure.value, listed(erasure.memory_ids))

    def successors(self) -> dict[str, str]:
        """Returns the id of the memory that took each superseded one's place, by the id of the latter."""
        with self._database.read() as connection:
            renamed = new_ids(connection)
            rows = connection.execute("SELECT id, superseded_by FROM memories WHERE superseded_by IS NOT NULL")
            return {memory_id: renamed.get(heir, heir) for memory_id, heir in rows}

    def superseded_by(self, memory_id: str) -> list[str]:
        """Returns the ids of the memories that this one replaced, directly or through others."""
        return self._database.column(
            "WITH RECURSIVE line (id) AS (SELECT ?1 UNION SELECT memories.id FROM line JOIN memories "
            "ON superseded_by = line.id) SELECT id FROM line WHERE id != ?1",
            memory_id,
        )

    def delete(self, erasure: Erasure, memories: Sequence[Memory]) -> Erased:
        """Deletes the rows. The erasure is then unfinished until `finish`."""
        with self._database.write(durable=True) as connection:
            erasure = _in_full(connection, erasure, memories)
            delete_memories(connection, memories)
            _tell_server(connection, erasure, memories)
            keeps_memories = erasure.field == "old_sessions"
            of_sessions = f"SELECT * FROM sayings WHERE ? AND session_id IN {LISTED}"
            sayings = connection.execute(of_sessions, (keeps_memories, listed(erasure.session_ids))).fetchall()
            turns = delete_turns(connection, erasure.turn_keys)
            turns += delete_conversations(connection, "session_id", erasure.session_ids)
            # How often a lesson was said still counts.
            connection.executemany("INSERT OR IGNORE INTO sayings VALUES (?, ?, ?, ?, ?, ?)", sayings)
            if erasure.field in ("session_id", "project_id"):
                turns += delete_conversations(connection, erasure.field, [erasure.value])
            names = [f"{erasure.field} {erasure.value}", _mark_of(erasure), *erasure.turn_keys]
            names += [_QUOTATION + each for each in erasure.fingerprints]
            connection.executemany(
                "INSERT INTO erased VALUES (?, ?) ON CONFLICT DO UPDATE SET at = max(at, excluded.at)",
                [(name, erasure.at) for name in names],
            )
            connection.execute("REPLACE INTO notes VALUES (?, ?)", (_note_of(erasure), clock.now()))
        self._on_changed()
        return Erased(len(memories), turns)

    def withdraw(self, memories: Sequence[Memory]) -> None:
        """Deletes the memories that the team server no longer gives to this user."""
        if memories:
            self.delete(Erasure("withdrawal", memories[0].id, clock.now(), token=os.urandom(8).hex()), memories)

    def withdraw_turns(self, keys: Sequence[str]) -> None:
        """Deletes turns that another of the user's machines has erased, and each session that has no others."""
        held = self._database.column(f"SELECT key FROM turns WHERE key IN {LISTED}", listed(keys)) if keys else []
        if held:
            emptied = self._database.column(
                "SELECT session_id FROM turns WHERE session_id IN "
                f"(SELECT session_id FROM turns WHERE key IN {LISTED}) GROUP BY 1 HAVING min(key IN {LISTED})",
                *[listed(held)] * 2,
            )
            token = os.urandom(8).hex()
            self.delete(Erasure("withdrawal", held[0], clock.now(), held, session_ids=emptied, token=token), [])

    def has_done(self, erasure: Erasure) -> bool:
        """Returns whether the erasure's rows were deleted from this store."""
        with self._database.read() as connection:
            return has_done(connection, erasure)

    def unfinished(self) -> list[Erasure]:
        notes = self._database.column(_UNFINISHED_NOTES)
        return [erasure for note in notes if (erasure := erasure_record.parse(note.removeprefix(_UNFINISHED)))]

    def is_unfinished(self) -> bool:
        return bool(self._database.rows(_UNFINISHED_NOTES))

    def cut_quotations(self, erasures: Sequence[Erasure], give_way: Callable[[], None]) -> int:
        """Returns the number of rows that held any."""
        quotations = Quotations({each for erasure in erasures for each in erasure.fingerprints})
        if not quotations:
            return 0
        changed = self._rewriter.rewrite(Rewriting(quotations.cut_from, ERASED, give_way))
        with self._memories.changing(), self._database.write(durable=True) as connection:
            # Such as the command that saved the memory, whose other arguments describe it.
            delete_tool_calls(connection, "kind = 'command' AND instr(subject, ?)", ERASED)
            # A guess is a copy of a turn, and nobody chose to keep it.
            guesses = map(MEMORIES.record, connection.execute(f"{MEMORIES.select} WHERE {_GUESSES}"))
            quoting = [guess for guess in guesses if quotations.are_in(guess.content)]
            delete_memories(connection, quoting)
        self._on_changed()
        return changed.total() + len(quoting)

    def memories_quoting(self, texts: Sequence[str]) -> list[str]:
        quotations = Quotations({each for text in texts for each in fingerprints_of(text)})
        with self._database.read() as connection:
            rows = connection.execute("SELECT id, content FROM memories") if quotations else ()
            return [memory_id for memory_id, content in rows if quotations.are_in(content)]

    def wipe(self) -> None:
        """Leaves no byte of what was deleted or rewritten in the store's files."""
        with self._database.write() as connection:
            # Nothing says what version 0.2.1 had begun to erase.
            if _UNFINISHED in list(column_of(connection, _UNFINISHED_NOTES)):
                connection.execute("UPDATE deliveries SET text = NULL WHERE text IS NOT NULL")
            for index in ("memory_words", "turn_words"):
                # Deleting only notes the words as gone; merging the index drops them.
                connection.execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
        self._database.rewrite()

    def finish(self, erasures: Sequence[Erasure]) -> None:
        self._database.run(f"DELETE FROM notes WHERE key IN {LISTED}", listed([_UNFINISHED, *map(_note_of, erasures)]))


def has_done(connection: sqlite3.Connection, erasure: Erasure) -> bool:
    query = "SELECT 1 FROM erased WHERE name = ? AND at >= ?"
    return connection.execute(query, (_mark_of(erasure), erasure.at)).fetchone() is not None


def has_finished(connection: sqlite3.Connection, erasures: Sequence[Erasure]) -> bool:
    return all(has_done(connection, each) for each in erasures) and not any(connection.execute(_UNFINISHED_NOTES))


def without_erased(connection: sqlite3.Connection, batch: Batch) -> Batch:
    """Drops rows by key, which a fork's copy shares, and by time, for what had not been read at the erasure."""
    if not connection.execute("SELECT 1 FROM erased LIMIT 1").fetchone():
        return batch
    names = [turn.key for turn in batch.turns] + [call.key for call in batch.facts]
    names += [name for work in batch.work for name in _names_of(work.session_id, work.project_id)]
    erased_at = dict(connection.execute(f"SELECT name, at FROM erased WHERE name IN {LISTED}", [listed(names)]))

    def stays(session_id: str, project_id: str, at: float, key: str = "") -> bool:
        return key not in erased_at and all(at > erased_at.get(name, -1) for name in _names_of(session_id, project_id))

    kept = replace(
        batch,
        turns=[each for each in batch.turns if stays(each.session_id, each.project_id, each.at, each.key)],
        facts=[each for each in batch.facts if stays(each.session_id, each.project_id, each.at, each.key)],
        work=[each for each in batch.work if stays(each.session_id, each.project_id, each.last_at)],
    )
    for session_id in {each.session_id for each in batch.work if f"session_id {each.session_id}" in erased_at}:
        kept = _from_next_prompt(connection, kept, session_id)
    if kept.cursor and (
        len(kept.turns) < len(batch.turns) or any(name.startswith("session_id ") for name in erased_at)
    ):
        # A summary would tell the erased turns again.
        kept.cursor.has_gaps, kept.turns = True, [each for each in kept.turns if each.role != "summary"]
    return _without_quotations(connection, kept)


def _from_next_prompt(connection: sqlite3.Connection, batch: Batch, session_id: str) -> Batch:
    """Until the person speaks again, all that happens in an erased session answers what was erased."""
    if connection.execute("SELECT 1 FROM turns WHERE session_id = ? LIMIT 1", [session_id]).fetchone():
        return batch
    prompts = [each.position for each in batch.turns if (each.session_id, each.role) == (session_id, "user")]
    first = min(prompts, default=math.inf)
    return replace(
        batch,
        turns=[each for each in batch.turns if each.session_id != session_id or each.position >= first],
        facts=[each for each in batch.facts if each.session_id != session_id or each.position >= first],
        work=[each for each in batch.work if each.session_id != session_id or prompts],
    )


def _without_quotations(connection: sqlite3.Connection, batch: Batch) -> Batch:
    """Cuts them from what was said before their erasure. Whatever is said afterwards is captured as before."""
    results = listed(each.key for each in batch.results if each.detail)
    called_at = dict(connection.execute(f"SELECT key, at FROM facts WHERE key IN {LISTED}", [results]))
    times = [*map(_said_at, batch.turns), *(each.at for each in batch.facts), *called_at.values()]
    query = f"SELECT substr(name, {len(_QUOTATION) + 1}), at FROM erased WHERE name GLOB '{_QUOTATION}*' AND at >= ?"
    erased_at = dict(connection.execute(query, [min(times)])) if times else {}
    if not erased_at:
        return batch
    moments = sorted(set(erased_at.values()))

    @cache
    def erased_since(index: int) -> Quotations:
        return Quotations(each for each, at in erased_at.items() if index < len(moments) and at >= moments[index])

    def cut(text: str, at: float) -> str:
        return erased_since(bisect_left(moments, at)).cut_from(text)

    def outcome(each: _Outcome, at: float) -> _Outcome:
        detail, signature = cut(each.detail, at), each.signature
        is_whole = detail == each.detail and (signature is None or cut(signature, at) == signature)
        return each if is_whole else replace(each, detail=detail, signature=None)

    facts = [replace(outcome(each, each.at), subject=cut(each.subject, each.at)) for each in batch.facts]
    return replace(
        batch,
        turns=[replace(each, text=cut(each.text, _said_at(each))) for each in batch.turns],
        facts=[each for each in facts if each.kind != "command" or ERASED not in each.subject],
        results=[outcome(each, called_at[each.key]) if each.key in called_at else each for each in batch.results],
    )


def _said_at(turn: Turn) -> float:
    """A summary repeats what was said at any time before it."""
    return 0 if turn.role == "summary" else turn.at


def _in_full(connection: sqlite3.Connection, erasure: Erasure, memories: Sequence[Memory]) -> Erasure:
    """Adds what this store knows of the erasure, so that it reaches as far in a copy that knows less."""
    ids = {*erasure.memory_ids, *(memory.id for memory in memories)}
    ids |= {old_id for old_id, new_id in new_ids(connection).items() if new_id in ids}
    sessions = set(erasure.session_ids)
    if erasure.field == "project_id":  # An older copy may have them under the id that the project had then.
        only_there = "SELECT session_id FROM work GROUP BY 1 HAVING min(project_id) = ?1 AND max(project_id) = ?1"
        sessions.update(column_of(connection, only_there, erasure.value))
    turn_keys = {*erasure.turn_keys, *filter(None, (_turn_to_drop(connection, each) for each in memories))}
    if erasure.field == "id":  # The person said it there in other words, which no search for its own would find.
        turn_keys.update(
            column_of(connection, f"SELECT turn_key FROM sayings WHERE memory_id IN {LISTED}", listed(ids))
        )
    return erasure._replace(
        memory_ids=sorted(ids),
        session_ids=sorted(sessions),
        turn_keys=sorted(turn_keys),
        fingerprints=sorted({*erasure.fingerprints, *_fingerprints(connection, erasure, memories, ids)}),
    )


def _fingerprints(
    connection: sqlite3.Connection, erasure: Erasure, memories: Sequence[Memory], ids: Collection[str]
) -> set[str]:
    """Returns the fingerprints by which quotations of these memories and of their rules are found."""
    rules = connection.execute(f"SELECT text FROM rules WHERE memory_id IN {LISTED}", [listed(ids)])
    found = {each for (text,) in rules for each in fingerprints_of(text)}
    for memory in memories:
        # A project's notes files are full of lines such as "Run npm install", which other projects say by themselves.
        is_from_its_files = erasure.field == "project_id" and memory.source and not turn_that_taught(memory)
        found |= fingerprints_of(memory.content, only_long=bool(is_from_its_files))
    # A sentence that a current memory has too is still wanted. It goes when that memory is erased.
    quotations, others = (
        Quotations(found),
        f"SELECT content FROM memories WHERE state = 'current' AND id NOT IN {LISTED}",
    )
    for (content,) in connection.execute(others, [listed(ids)]) if found else ():
        if quotations.are_in(content):
            found -= fingerprints_of(content)
    return found


def _turn_to_drop(connection: sqlite3.Connection, memory: Memory) -> str | None:
    """Returns the key of the turn that taught a memory, unless it can be cut out and the turn says more."""
    if (key := turn_that_taught(memory)) is None:
        return None
    # An amended memory has the source of its first wording, which alone has the turn's session and words.
    row = connection.execute("SELECT text FROM turns WHERE key = ?", [key]).fetchone()
    if row is None or memory.session_id is None:
        return None if row else key
    rest = Quotations(fingerprints_of(memory.content, with_passages=False)).cut_from(row[0])
    says_more = len(words_in(rest.replace(ERASED, " "))) > _WORDS_AROUND_A_STATEMENT
    return None if rest != row[0] and says_more else key


def _tell_server(connection: sqlite3.Connection, erasure: Erasure, memories: Sequence[Memory]) -> None:
    if erasure.field == "withdrawal":  # It came from the server, which may give the memory again.
        for table in ("outbox", "replicated"):
            connection.execute(f"DELETE FROM {table} WHERE memory_id IN {LISTED}", [listed(erasure.memory_ids)])
    elif erasure.field == "id":  # To name a teammate's memory is to name its earlier wordings.
        for memory in memories:
            outbox.note_erasure(connection, erasure._replace(value=memory.id), [memory])
    else:
        outbox.note_erasure(connection, erasure, memories)


def _mark_of(erasure: Erasure) -> str:
    """Returns the name under which a store notes that it has done this erasure."""
    return f"erasure {erasure.token}" if erasure.token else f"{erasure.field} {erasure.value}"


def _note_of(erasure: Erasure) -> str:
    return _UNFINISHED + erasure_record.render(erasure)


def _names_of(session_id: str, project_id: str) -> tuple[str, str]:
    return f"session_id {session_id}", f"project_id {project_id}"
