"""Cursor's turns are known by a hash of their redacted text, which changes when the rules do."""

import json

import pytest

from zm.capture import rows
from zm.capture.entries import Origin
from zm.capture.parsing import reading_of, records_of
from zm.clients.cursor import transcript
from zm.projects.places import locate
from zm.store.records import Batch

SAID = "Deploy with ghp_" + "xylopterix7Ab3dE6gH9jK2mN5pQ8sT1vW4y today."


@pytest.mark.parametrize("is_erased", [False, True])
def test_a_second_reading_neither_repeats_a_turn_nor_undoes_its_erasure(local, monkeypatch, is_erased):
    file, folder = local.machine.root / "chat.jsonl", str(local.machine.project)
    line = json.dumps({"role": "user", "message": {"content": SAID}}) + "\n"

    def read(times, at):
        file.write_text(line * times)
        reader = transcript.FORMAT.reader(reading_of(str(file), {}, Origin("c1", folder, None)))
        builder = rows.BatchBuilder(batch := Batch(None), "cursor")
        for offset, record in records_of(str(file)):
            for entry in reader.read(record, offset):
                builder.add(entry, locate(folder), local.project_id, offset, at)
        return len(local.store.conversations.append(batch))

    with monkeypatch.context() as patch:
        for module in (transcript, rows):
            patch.setattr(module, "redact", str)
        assert read(2, at=1) == 2
    if is_erased:
        local.erase("c1", "session_id")
    local.core.scrubber.scrub()
    # A rewritten file dates all of its turns anew, so only their keys tell the old ones from the one that was added.
    assert read(3, at=4e9) == 1
    assert local.turns() == ["Deploy with [REDACTED] today."] * (1 if is_erased else 3)
