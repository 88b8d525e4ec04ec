"""After an erasure, no file that zero-memory writes holds the bytes, and nothing brings them back."""

import json
import random
import shutil
import sqlite3
import time
from contextlib import closing

from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript


def holds(machine, word):
    # The index drops a word's ending, and the start that it shares with its neighbour.
    return word[2:-2].encode() in machine.stored_bytes().lower()


def converse(machine, word, **where):
    transcript = ClaudeTranscript(machine, **where).say(
        f"Remember that the {word} gate opens at nine.", f"Yes, {word}."
    )
    return transcript.append(
        *transcript.tool("Bash", {"command": f"open {word}"}, f"Exit code 1\n{word} is shut", True)
    )


def test_a_memory_goes_from_the_cache_the_backups_and_the_turn_that_taught_it(installed):
    installed.zm("capture", "on")
    installed.remember("The wombat service owns billing.")
    ClaudeTranscript(installed).say("Remember that the xylopterix gate opens at nine.", "Noted.")
    installed.zm("sync")
    (memory,) = installed.json("recall", "xylopterix")["memories"]
    assert "xylopterix" in installed.hook("claude", "SessionStart").for_model
    installed.zm("backup", "create")

    assert installed.json("forget", "--erase", memory["id"])["turns"] == 1
    assert not holds(installed, "xylopterix")
    installed.zm("daemon", "stop")
    installed.zm("backup", "restore")
    assert not holds(installed, "xylopterix") and installed.recalled("wombat")


def briefings(machine):
    return "\n".join(text for (text,) in machine.rows("SELECT text FROM deliveries WHERE text IS NOT NULL"))


def test_other_sessions_briefings_are_cleaned_and_kept(installed):
    installed.zm("capture", "on")
    installed.remember("The wombat service owns billing.")
    installed.zm("rules", "promote", installed.remember("Prices are integer cents."))
    rule = installed.remember("A rule that was worded twice.")
    installed.zm("rules", "promote", rule, "--text", "Mind brontaxial.")
    clipped = installed.remember("Quendalorn" + "-and-so-on" * 300)
    long_answer = "\n".join(f"Step {number} is xylopterix, as before; then wait." for number in range(400))
    handed_off = ClaudeTranscript(installed, branch="xylopterix").say("Open the xylopterix gate", long_answer)
    installed.zm("sync")
    installed.hook("claude", "SessionStart", "next")
    installed.zm("rules", "promote", rule, "--text", "Other words.")
    installed.zm("backup", "create")
    assert all(word in briefings(installed).lower() for word in ("brontaxial", "quendalorn", "xylopterix", "…"))

    for erased in ([rule], [clipped], ["--session", handed_off.session]):
        installed.zm("forget", "--erase", *erased)
    assert not any(holds(installed, word) for word in ("brontaxial", "quendalorn", "xylopterix"))
    assert "- Prices are integer cents." in briefings(installed) and "wombat service" in briefings(installed)


def test_what_stays_is_named(machine):
    replaced, text = machine.remember("Invoices are due on Fridays."), "The xylopterix gate opens at nine."
    memory_id, quoting = machine.remember(text, "--supersedes", replaced), machine.remember(f"Bob says: {text}")
    later = machine.json("amend", memory_id, "It opens late.")["memory_id"]
    said = machine.zm("forget", "--erase", memory_id)
    assert all(f"zm forget --erase {each}" in said for each in (replaced, quoting, later))


def test_a_session_goes_and_neither_a_fork_nor_a_backfill_brings_it_back(installed):
    erased = ClaudeTranscript(installed).say("Before consent: brontaxial.", at=time.time() - 60)
    installed.zm("capture", "on")
    converse(installed, "xylopterix", session=erased.session)
    converse(installed, "quendalorn")
    installed.hook("claude", "SessionStart", erased.session)
    installed.zm("sync")
    installed.zm("backup", "create")

    result = installed.json("forget", "--erase", "--session", erased.session)
    assert (result["memories"], result["turns"]) == (1, 2) and not holds(installed, "xylopterix")
    fork = [json.loads(line) | {"sessionId": "fork"} for line in erased.path.read_text().splitlines()[1:]]
    ClaudeTranscript(installed, "fork").append(*fork)
    erased.say("Said after the erasure.")
    installed.zm("backfill")
    assert installed.captured() == ["Remember that the quendalorn gate opens at nine.", "Said after the erasure."]
    assert not holds(installed, "xylopterix") and not holds(installed, "brontaxial")
    assert len(installed.json("search", "quendalorn")["turns"]) == 2


def test_a_project_goes_even_when_its_folder_has(machine):
    machine.zm("capture", "on", "--all")
    other, chance = machine.repository("other"), random.Random(1)
    machine.remember("I like quendalorn.", "--scope", "personal", cwd=other)
    machine.zm("rules", "promote", machine.remember("Never touch xylopterix.", cwd=other), cwd=other)
    with McpClient(machine, cwd=other) as agent:
        agent.call("remember", content="It is near.", cues=["when xylopterix comes up"])
    # Interleaved, and enough to make pages split.
    transcripts = {"xylopterix": converse(machine, "xylopterix", cwd=other), "quendalorn": ClaudeTranscript(machine)}
    for _ in range(6):
        for word, transcript in transcripts.items():
            transcript.append(*(transcript.user(f"{word} " * chance.randint(1, 400)) for _ in range(30)))
        machine.zm("sync")
    shutil.rmtree(other)

    assert "No one project" in machine.refusal("forget", "--erase", "--project", "otter", "--yes")
    assert machine.json("forget", "--erase", "--project", other, "--yes")["memories"] == 3
    assert not holds(machine, "xylopterix")
    assert len(machine.captured()) == 180 and machine.recalled("quendalorn") == ["I like quendalorn."]
    with closing(sqlite3.connect(machine.paths.store_file)) as store:
        for index in ("turn_words", "memory_words"):
            store.execute(f"INSERT INTO {index} ({index}) VALUES ('integrity-check')")


def test_an_erasure_that_was_cut_short_is_finished_later(machine):
    memory_id = machine.remember("The xylopterix gate opens at nine.")
    with closing(sqlite3.connect(machine.paths.store_file)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM memories").fetchall()
        assert "left traces" in machine.refusal("forget", "--erase", memory_id)
    machine.zm("sync")
    assert not holds(machine, "xylopterix")


def test_what_is_to_be_erased_must_be_named_clearly(machine):
    assert "Give one of" in machine.refusal("forget", "--erase")
    assert "Add --erase" in machine.refusal("forget", "--session", "s1")
    assert "No session" in machine.refusal("forget", "--erase", "--session", "s1")


def test_the_command_that_saved_a_memory_goes_and_so_does_its_earlier_version(capturing):
    earlier, text = capturing.remember("The gate opens at eight."), "The xylopterix gate opens at nine."
    transcript = ClaudeTranscript(capturing)
    transcript.append(*transcript.tool("Bash", {"command": f'zm remember "{text}"'}))
    capturing.zm("forget", "--erase", capturing.remember(text, "--supersedes", earlier))
    assert not holds(capturing, "xylopterix") and not holds(capturing, "opens at eight")


def test_an_erasure_holds_for_an_older_store_and_for_a_new_one(capturing):
    erased = converse(capturing, "xylopterix")
    ClaudeTranscript(capturing).say("This stays.")
    capturing.zm("sync")
    older = shutil.copy(capturing.json("backup", "create")["backup"], capturing.root)
    capturing.zm("forget", "--erase", "--session", erased.session)

    capturing.zm("backup", "restore", older)
    assert capturing.captured() == ["This stays."] and not holds(capturing, "xylopterix")
    capturing.zm("daemon", "stop")
    capturing.paths.store_file.unlink()
    capturing.zm("backfill")
    assert capturing.captured() == ["This stays."] and not holds(capturing, "xylopterix")
