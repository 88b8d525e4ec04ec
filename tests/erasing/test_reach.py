"""What an erasure takes from the store, and what it leaves."""

import time

import pytest

from zm.api.catalog import perform
from zm.api.context import Context
from zm.memory import drafts
from zm.memory.drafts import Draft, memory_from
from zm.store.records import Batch, Project, ToolCallResult
from zm.store.replication import Account

LEAVE = "Dana Xylopterix is on sick leave until March."


def learned(local, word):
    return next(each.id for each in local.store.memories.touched() if word in each.content)


def import_text(local, text):
    return perform(Context.of_person(local.runtime, str(local.machine.project), {}), "import_files", {"text": text})


def test_earlier_wordings_go_however_different(local):
    first = local.remember("Brontaxial was here.")
    last = local.amend(local.amend(first, "Something quendalorn."), LEAVE)
    assert local.erase(last).erased.memories == 3
    assert not any(map(local.holds, ["brontaxial", "quendalorn", "xylopterix"]))


def test_a_replaced_memory_goes_only_if_it_said_much_the_same(local):
    other, same = local.remember("Invoices are due on Fridays."), local.remember(LEAVE.replace("March", "May"))
    local.erase(local.remember(LEAVE, supersedes=[other, same]))
    assert local.contents() == ["Invoices are due on Fridays."]


def test_a_later_wording_stays_when_an_old_one_is_named(local):
    old = local.amend(local.remember("Brontaxial was here."), LEAVE)
    local.amend(old, "Dana is away.")
    local.erase(old)
    assert local.contents() == ["Dana is away."] and not local.holds("xylopterix")


def test_quotations_are_cut_out_of_every_kind_of_text(local):
    memory_id, other = local.remember(LEAVE), local.remember("Bob covers the night shift.")
    local.say(f"Before. {LEAVE.upper()} After.", "assistant", session="s7")
    local.say("I will look.", "assistant")
    local.say(f"No, that's wrong, {LEAVE}")
    local.act("command", f"zm remember '{LEAVE}' --cue brontaxial")
    local.act("command", "make", f"error: {LEAVE}")
    local.act("todo-list", f"Ship it\n{LEAVE}")
    local.call("promote_rule", memory_id=other, rule_text=f"Ask Bob, since {LEAVE}", applies_when=LEAVE)
    local.call("challenge", memory_id=other, reason=f"Because {LEAVE}")
    local.call("forget", memory_id=local.remember("Dana runs the desk."), reason=LEAVE)
    local.call("link", src="Bob", dst=LEAVE, type="covers")
    assert local.contents("candidate")

    local.erase(memory_id)
    assert not local.holds("xylopterix") and not local.holds("brontaxial")
    assert local.turns() == ["Before. [ERASED]. After.", "I will look.", "No, that's wrong, [ERASED]."]
    assert local.machine.rows("SELECT subject FROM facts") == [("make",), ("Ship it\n[ERASED].",)]
    assert local.machine.rows("SELECT text FROM rules") == [("Ask Bob, since [ERASED].",)]
    assert local.machine.rows("SELECT count(*) FROM turn_words WHERE turn_words MATCH 'after'") == [(1,)]


def test_the_turn_that_taught_it_stays_if_it_says_more(local):
    local.say(f"Remember that {LEAVE}")
    local.say("The checkout test fails on the second run, so look at it. Remember that quendalorn builds are slow.")
    for word in ("Xylopterix", "quendalorn"):
        local.erase(learned(local, word))
    assert local.turns() == ["The checkout test fails on the second run, so look at it. Remember that [ERASED]."]


def test_a_memory_with_the_same_words_elsewhere_keeps_them_and_its_rule(local):
    local.call("promote_rule", memory_id=local.remember(LEAVE, scope="personal"))
    local.erase(local.remember(LEAVE))
    assert local.contents() == [LEAVE] and local.machine.rows("SELECT text FROM rules") == [(LEAVE,)]


def test_what_was_said_before_is_cut_when_it_is_read_later_even_by_a_new_store(local):
    before = time.time()
    local.erase(local.remember(LEAVE))
    local.close()
    local.paths.store_file.unlink()
    local.open()
    local.say(f"Remember that {LEAVE[:-1]} and that Bob covers the desk.", at=before)
    local.act("command", f"echo {LEAVE}", at=before)
    local.act("command", "make", at=before)
    result = ToolCallResult(f"claude:{local.count}", "s1", True, 1, LEAVE, LEAVE.lower())
    local.store.conversations.append(Batch(None, results=[result]))
    assert not local.holds("xylopterix") and local.contents() == []
    local.say(LEAVE)
    assert local.turns() == ["Remember that [ERASED] and that Bob covers the desk.", LEAVE]


@pytest.mark.parametrize("field", ["session_id", "project_id"])
def test_what_was_learned_goes_although_it_was_edited_or_moved(local, field):
    local.say("Remember that the xylopterix hearing is in March.")
    local.say("Remember that quendalorn builds are slow.")
    local.remember("I like short answers.", scope="personal")
    edited = local.amend(learned(local, "xylopterix"), "Wholly brontaxial words.")
    local.call("move_memories", memory_ids=[edited, learned(local, "quendalorn")], scope="personal")
    local.amend(edited, "Yet other brontaxial words.")
    local.say("So: yet other brontaxial words", session="elsewhere", project_id="proj.other")

    local.erase("s1" if field == "session_id" else local.project_id, field)
    assert local.contents() == ["I like short answers."] and local.turns() == ["So: [ERASED]"]
    assert not any(map(local.holds, ["brontaxial", "quendalorn", "xylopterix"]))


def test_another_statement_that_replaced_a_sessions_memory_stays(local):
    local.say("Remember that the xylopterix hearing is in March.")
    local.remember("Legal matters go to Bob.", supersedes=[learned(local, "xylopterix")])
    local.erase("s1", "session_id")
    assert local.contents() == ["Legal matters go to Bob."]


def test_the_server_hears_of_every_wording_and_every_cut_turn(local):
    local.store.replica.save_account(Account("server", "dev", turns_sent=9))
    first = local.remember("Brontaxial was here.")
    last = local.amend(first, LEAVE)
    local.say(f"Noted: {LEAVE}", "assistant")
    local.say("Unrelated.")
    local.erase(last)
    assert set(local.machine.rows("SELECT memory_id, part FROM outbox")) == {(first, "erase"), (last, "erase")}
    assert local.machine.rows("SELECT key FROM turns_to_withdraw") == [("claude:1",)]


def test_a_sentence_that_a_current_memory_keeps_is_cut_only_with_that_memory(local):
    kept = "The brontaxial ledger is kept in whole cents."
    old = local.remember(f"{kept} {LEAVE}")
    local.say(f"{kept} Also: {LEAVE}", "assistant")
    new = local.amend(old, kept)
    local.erase(old)
    assert local.turns() == [f"{kept} Also: [ERASED]."] and not local.holds("xylopterix")
    local.erase(new)
    assert not local.holds("brontaxial")


def test_the_same_point_under_another_heading_is_another_memory(local):
    import_text(local, "## Staging\n- Run make ship\n\n## Production\n- Run make ship\n")
    local.erase(learned(local, "Staging"))
    assert local.contents() == ["Production: Run make ship"]


def test_the_everyday_lines_of_an_erased_projects_notes_stay_in_other_projects(local):
    import_text(local, f"- Run `npm install`\n- {LEAVE}\n")
    local.say(f"First run npm install here. {LEAVE}", "assistant", "elsewhere", project_id="proj.other")
    local.erase(local.project_id, "project_id")
    assert local.turns() == ["First run npm install here. [ERASED]."]


def test_an_erased_memory_stays_out_after_its_project_has_joined_another(local):
    local.erase(local.remember(LEAVE))
    local.store.projects.save(Project("proj.new", "shop", "example.com/shop"), None, absorbing=local.project_id)
    assert local.core.memories.take_in([memory_from(Draft(LEAVE, "import", "proj.new"))], "proj.new") == {}


@pytest.mark.parametrize("field", ["id", "session_id"])
def test_quotations_go_although_only_a_set_aside_store_has_the_memory(local, field):
    backup = local.back_up()
    local.say(f"Remember that {LEAVE}")
    local.say(f"Noted: {LEAVE}", "assistant", session="s7")
    memory_id = learned(local, "Xylopterix")
    local.restore(backup, exact=True)
    local.erase(memory_id if field == "id" else "s1", field)
    assert local.turns()[-1] == "Noted: [ERASED]." and not local.holds("xylopterix")


def test_a_memory_that_was_erased_under_older_redaction_rules_is_not_imported_again(local, monkeypatch):
    line = "Deploy with ghp_" + "xylopterix7Ab3dE6gH9jK2mN5pQ8sT1vW4y today."
    with monkeypatch.context() as patch:
        patch.setattr(drafts, "redact", str)
        local.erase(local.remember(line))
    assert import_text(local, f"- {line}\n- {line.replace('today', 'later')}\n")["known"] == 1
    assert local.contents() == ["Deploy with [REDACTED] later."]
