"""Requests and answers as files, for a model that zero-memory does not call itself."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from zm.base.errors import InvalidInput, NotFound
from zm.base.files import read_text_file, start_of, write_atomically
from zm.learning.lessons.answers import MAX_ANSWER_CHARACTERS, Malformed
from zm.learning.lessons.requests import NAME, Request, Requests, instructions, request_named
from zm.learning.lessons.taking import AnswerTaker, Tally
from zm.store.records import Turn


def write_requests(folder: Path, maker: Requests, requests: Sequence[Request]) -> list[str]:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    files = [folder / f"{each.name}.txt" for each in requests]
    for file, request in zip(files, requests, strict=True):
        write_atomically(file, maker.text_of(request).encode(), durable=False)
    return list(map(str, files))


def take_answers(
    folder: Path, taker: AnswerTaker, pending: Sequence[Request], tally: Tally, report: Callable[[int, int], None]
) -> None:
    """An answer's file has its request's name, with any ending. They are taken in the order of their turns."""
    files, unread = _answer_files(folder), dict[str, list[Turn]]()
    # The requests may have been cut differently when they were written.
    for each in pending:
        unread.setdefault(each.project_id, []).extend(each.turns)
    lacking_cues = [memory for each in pending for memory in each.memories]
    requests = {
        name: next(filter(None, (request_named(name, *each) for each in unread.items())), None) for name in files
    }
    in_order = sorted(files, key=lambda name: request.turns[0].at if (request := requests[name]) else 0)
    for done, name in enumerate(in_order):
        report(done, len(files))
        try:
            if request := requests[name]:
                taker.take(request, _text_of(files[name]), tally)
            elif name.startswith("cues"):
                taker.take_cues(lacking_cues, _text_of(files[name]), tally)
            else:
                tally.errors.append(f"{files[name]} was taken before, or is about sessions that are not captured here.")
        except InvalidInput as error:
            tally.refused += 1
            tally.errors.append(f"{files[name]} changed nothing: {error}")


def _answer_files(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise NotFound(f"{folder} is not a folder. Give the one that holds the answers.")
    openings = tuple(instructions(subject)[:60] for subject in ("lessons", "cues"))
    named = ((NAME.search(file.name), file) for file in sorted(folder.iterdir()) if file.is_file())
    files = {name[0]: file for name, file in named if name and not start_of(file).startswith(openings)}
    if not files:
        raise NotFound(f"{folder} holds no answer. Give each the name of its request, as in lessons-….json.")
    return files


def _text_of(file: Path) -> str:
    if os.path.getsize(file) > 4 * MAX_ANSWER_CHARACTERS:
        raise Malformed(f"it is longer than {MAX_ANSWER_CHARACTERS:,} characters.")
    return read_text_file(file).text.removeprefix("\ufeff")
