"""Resemblance, staleness, disputes and the other ways in which a memory is corrected."""

import pytest

from support.mcp_client import McpClient

CODE = "".join(f"price_{number} = cents({number})\n" for number in range(40))
ROUNDING = "Rounding happens once, at the end."


@pytest.fixture
def agent(machine):
    with McpClient(machine) as client:
        yield client


@pytest.fixture
def price_file(machine):
    file = machine.project / "src/price.py"
    file.parent.mkdir()
    file.write_text(CODE)
    machine.git("add", ".")
    machine.git("commit", "-m", "Add prices")
    return file


def only(machine, query="rounding"):
    (memory,) = machine.json("recall", query)["memories"]
    return memory


@pytest.mark.parametrize("has_model", [True, False])
def test_a_save_returns_what_it_resembles_and_folds_only_exact_repeats(machine, has_model):
    with McpClient(machine.with_model() if has_model else machine) as agent:
        old = agent.call("remember", content="The payment gateway timeout is 30 seconds.")["memory_id"]
        assert "similar_existing" not in agent.call("remember", content="Invoices are numbered per organiser.")
        new = agent.call("remember", content="The payment gateway timeout is 300 seconds.")
        assert not new["deduplicated"] and [each["id"] for each in new["similar_existing"]] == [old]
        again = agent.call("remember", content="The payment gateway timeout is 300 seconds", kind="decision")
        assert (again["memory_id"], again["deduplicated"], again["kind"]) == (new["memory_id"], True, "decision")
        assert agent.call("link", src=new["memory_id"], dst=old, type="supersedes")["created"]
    assert only(machine, "gateway timeout")["id"] == new["memory_id"]


def test_an_edit_is_not_a_rewrite_but_a_rewrite_or_deletion_is_stale(machine, price_file):
    memory_id = machine.remember(ROUNDING, "--path", "src/price.py")
    price_file.write_bytes((CODE.replace("cents(7)", "euros(7)") + "more = 1\n" * 99).replace("\n", "\r\n").encode())
    assert not only(machine)["stale"]
    price_file.write_text("def entirely_new(): ...\n")
    assert only(machine)["stale"]
    machine.zm("review", "--accept", memory_id)
    assert not only(machine)["stale"]
    price_file.unlink()
    assert [each["id"] for each in machine.json("review")["stale"]] == [memory_id]


@pytest.mark.parametrize("move", ["git mv", "mv", "mv folder"])
def test_it_follows_a_rename(machine, price_file, move):
    machine.remember(ROUNDING, "--path", "src/price.py")
    if move == "git mv":
        machine.git("mv", "src/price.py", "money.py")
        machine.git("commit", "-m", "Rename")
    elif move == "mv":
        price_file.rename(machine.project / "money.py").write_text(CODE + "extra = 1\n")
    else:
        price_file.parent.rename(machine.project / "lib")
    memory = only(machine)
    assert (memory["stale"], memory["paths"]) == (False, ["lib/price.py" if move == "mv folder" else "money.py"])


@pytest.mark.parametrize("path", ["src/**/*.py", "*.py", "src"])
def test_a_glob_or_folder_is_stale_once_nothing_matches(machine, price_file, path):
    machine.remember(ROUNDING, "--path", path)
    assert not only(machine)["stale"]
    price_file.unlink()
    price_file.parent.rmdir()
    assert only(machine)["stale"]


@pytest.mark.parametrize("twin", ["src/cost.py", "other/price.py"])
@pytest.mark.parametrize("history", ["untracked", "edited", "edited and committed"])
def test_a_deleted_file_is_not_taken_for_a_look_alike_that_was_there_before(machine, price_file, twin, history):
    twin_file = machine.project / twin
    twin_file.parent.mkdir(exist_ok=True)
    twin_file.write_text(CODE)
    if history != "untracked":
        machine.git("add", ".")
        machine.git("commit", "-m", "Add a copy")
    machine.remember(ROUNDING, "--path", "src/price.py")
    price_file.unlink()
    if history != "untracked":
        twin_file.write_text(CODE + "extra = 1\n")
    if history == "edited and committed":
        machine.git("commit", "-am", "Remove prices")
    assert (only(machine)["stale"], only(machine)["paths"]) == (True, ["src/price.py"])


@pytest.mark.parametrize("path", ["src", "src/**/*.py"])
@pytest.mark.parametrize("new_name", ["lib", "packages/src"])
def test_it_follows_a_folders_rename(machine, price_file, path, new_name):
    machine.remember(ROUNDING, "--path", path)
    (machine.project / "packages").mkdir()
    machine.git("mv", "src", new_name)
    machine.git("commit", "-m", "Rename")
    (machine.project / "src/__pycache__").mkdir(parents=True)
    assert (only(machine)["stale"], only(machine)["paths"]) == (False, [path.replace("src", new_name)])


def test_a_glob_is_stale_when_its_only_file_is_rewritten_but_not_when_it_names_many(machine, price_file):
    machine.remember(ROUNDING, "--path", "src/*.py")
    price_file.write_text("def entirely_new(): ...\n")
    assert only(machine)["stale"]
    for number in range(9):
        price_file.with_name(f"part{number}.py").write_text(f"part = {number}\n")
    assert not only(machine)["stale"]


def test_a_stale_memory_is_labelled_and_comes_last(machine, price_file):
    machine.remember("Rounding of prices is half to even.")
    machine.remember("Rounding of prices happens once.", "--path", "src/price.py", "--kind", "decision")
    price_file.unlink()
    for briefing in (machine.zm("brief"), machine.zm("brief", "--prompt", "rounding of prices happens once")):
        assert briefing.index("half to even") < briefing.index("STALE") < briefing.index("happens once")


def test_a_dispute_is_marked_listed_and_settled(machine, agent):
    memory_id = machine.remember(ROUNDING)
    first = agent.call("challenge", memory_id=memory_id, reason="It rounds per line.", evidence="price.py")
    assert agent.call("challenge", memory_id=memory_id, reason="Again.") == first | {"already_pending": True}
    assert only(machine)["disputed"] and "DISPUTED" in machine.zm("brief")
    assert "It rounds per line." in machine.zm("review")
    machine.zm("review", "--edit", memory_id, "Rounding happens per line.")
    assert (only(machine)["content"], only(machine)["disputed"]) == ("Rounding happens per line.", False)
    assert "Nothing awaits" in machine.zm("review")


def test_links_bring_their_other_ends_and_a_contradiction_disputes_both(machine, agent):
    rounding, tax, other = map(machine.remember, (ROUNDING, "Tax is added last.", "Nothing is ever truncated."))
    assert agent.call("link", src=rounding, dst=tax, type="relates_to")["kind"] == "memory"
    assert not agent.call("link", src=rounding, dst=tax, type="relates_to")["created"]
    assert [(each["id"], each["of"]) for each in agent.call("recall", query="rounding")["related"]] == [(tax, rounding)]
    agent.call("link", src="checkout", dst="Stripe", type="depends_on")
    context = agent.call("build_context", topic="rounding in checkout")
    assert [each["id"] for each in context["linked_memories"]] == [tax]
    assert context["edges"] == [{"src": "checkout", "dst": "Stripe", "type": "depends_on"}]
    agent.call("link", src=other, dst=rounding, type="contradicts")
    assert {each["id"] for each in machine.json("review")["disputed"]} == {other, rounding}
    assert agent.error("link", src=rounding, dst="Stripe", type="relates_to")["code"] == "validation_failed"


def test_moving_reports_each_memory(machine, agent):
    other, memory_id = machine.repository("other"), machine.remember(ROUNDING)
    result = agent.call("move_memories", memory_ids=[memory_id, "mem_x"], project_hint=str(other))
    assert (result["moved"], [each["memory_id"] for each in result["failed"]]) == ([memory_id], ["mem_x"])
    assert (machine.recalled("rounding"), machine.recalled("rounding", cwd=other)) == ([], [ROUNDING])
    agent.call("move_memories", memory_ids=[memory_id], scope="core")
    assert only(machine)["scope"] == "core"
    assert agent.error("move_memories", memory_ids=[memory_id])["code"] == "validation_failed"


def test_amending_keeps_the_id_unless_the_words_change_and_a_rule_follows(machine, agent):
    memory_id = machine.remember(ROUNDING)
    assert agent.call("promote_rule", memory_id=memory_id, applies_when="handling money")["target_layer"] == "user"
    assert machine.json("amend", memory_id, "--kind", "convention")["memory_id"] == memory_id
    new_id = machine.json("amend", memory_id, "Rounding happens per line.")["memory_id"]
    assert (only(machine)["id"], only(machine)["kind"]) == (new_id, "convention") and new_id != memory_id
    elsewhere = machine.zm("brief", cwd=machine.repository("other"))
    assert "STANDING RULES\n- Rounding happens per line. (Applies when: handling money)" in elsewhere

    machine.zm("rules", "retire", new_id)
    assert agent.error("promote_rule", memory_id=new_id)["code"] == "conflict"
    assert (
        agent.call("promote_rule", memory_id=new_id, force=True, applies_scope="project")["target_layer"] == "project"
    )


@pytest.mark.parametrize("route", ["amend", "remember", "link"])
def test_a_successor_takes_over_the_pin_and_the_rule_in_its_own_words(machine, agent, route):
    old, text = machine.remember(ROUNDING, "--pin"), "Rounding happens per line."
    machine.zm("rules", "promote", old, "--text", "Round once.", "--when", "pricing")
    if route == "amend":
        machine.zm("amend", old, text)
    elif route == "remember":
        assert "standing rule" in machine.refusal("remember", "Too long. " * 300, "--supersedes", old)
        machine.remember(text, "--supersedes", old)
    else:
        agent.call("link", src=machine.remember(text), dst=old, type="supersedes")
    (rule,), memory = machine.json("rules")["rules"], only(machine)
    assert (rule["id"], rule["text"], rule["applies_when"], memory["pinned"]) == (memory["id"], text, "pricing", True)
    agent.call("amend_memory", memory_id=memory["id"], content="Rounding is up.", pinned=False)
    assert "pinned" not in only(machine)


def test_a_rule_is_labelled_when_its_memory_is_in_doubt(machine, agent, price_file):
    memory_id = machine.remember(ROUNDING, "--path", "src/price.py")
    machine.zm("rules", "promote", memory_id)
    agent.call("challenge", memory_id=memory_id, reason="It rounds per line.")
    assert f"- [DISPUTED] {ROUNDING}" in machine.zm("brief")
    price_file.unlink()
    assert f"- [STALE: its files have changed since, DISPUTED] {ROUNDING}" in machine.zm("brief")
    (rule,) = agent.call("build_context", topic="prices")["rules"]
    assert rule["stale"] and rule["disputed"] and "disputed, stale" in machine.zm("rules")


@pytest.mark.parametrize("removal", ["supersede", "forget", "erase"])
def test_a_contradiction_ends_with_its_loser(machine, agent, removal):
    loser, winner = machine.remember(ROUNDING), machine.remember("Rounding happens per line.")
    agent.call("link", src=winner, dst=loser, type="contradicts")
    if removal == "supersede":
        agent.call("link", src=winner, dst=loser, type="supersedes")
    else:
        machine.zm("forget", loser, *(["--erase"] if removal == "erase" else []))
    assert (only(machine)["id"], only(machine)["disputed"]) == (winner, False)


def test_a_move_folds_into_an_exact_repeat(machine, agent):
    there, here = machine.remember(ROUNDING, "--scope", "core"), machine.remember(ROUNDING, "--pin")
    machine.zm("rules", "promote", here)
    assert agent.call("move_memories", memory_ids=[here], scope="core")["moved"] == [here]
    assert (only(machine)["id"], only(machine)["pinned"]) == (there, True)
    assert [rule["id"] for rule in machine.json("rules")["rules"]] == [there]


def test_a_correction_of_spacing_or_punctuation_is_kept(machine):
    old = machine.remember("Carts  expire after a day", "--pin")
    assert machine.json("amend", old, "Carts  expire after a day")["superseded"] is None
    assert machine.remember("Carts expire after a day.", "--supersedes", old) == old
    machine.zm("rules", "promote", old)
    new = machine.json("amend", old, "Carts expire after a day.")
    assert [rule["text"] for rule in machine.json("rules")["rules"]] == ["Carts expire after a day."]
    assert new["superseded"] == old and new["memory"]["pinned"]
    assert machine.recalled("carts") == ["Carts expire after a day."]
    assert machine.remember("Carts  expire after a day") == new["memory_id"]
