"""Saving and finding memories, through the command and the daemon."""

import re
import shutil

import pytest

from support.machine import model_folder
from support.transcripts import ClaudeTranscript


def test_a_memory_comes_back_with_its_provenance(machine):
    subfolder = machine.project / "src"
    subfolder.mkdir()
    memory_id = machine.remember("Prices are integer cents.", "--kind", "decision", "--path", "price.py", cwd=subfolder)
    assert re.fullmatch(r"mem_[0-9a-hjkmnp-tv-z]{16}\.[0-9a-hjkmnp-tv-z]{10}", memory_id)
    (memory,) = machine.json("recall", "price")["memories"]
    expected = {"id": memory_id, "kind": "decision", "scope": "project", "client": "cli", "stale": False}
    assert memory | expected | {"paths": ["src/price.py"]} == memory


def test_quick_capture_takes_a_sentence_but_not_a_mistyped_command(machine):
    assert "(fact, project)" in machine.zm("deploys go out on Tuesday")
    assert "(task, project)" in machine.zm("--task", "move the Tuesday deploy")
    assert "(fact, project)" in machine.zm("数据库迁移要先备份")
    for mistake in (["statsu"], ["recal", "two words"]):
        assert "No such command" in machine.refusal(*mistake)
    assert machine.json("status")["counts"]["memories"] == 3


def test_scopes(machine):
    other = machine.repository("other")
    for scope in ("project", "personal", "core"):
        machine.remember(f"A {scope} note on tabs.", "--scope", scope)
    assert sorted(machine.recalled("tabs", cwd=other)) == ["A core note on tabs.", "A personal note on tabs."]
    assert "team server" in machine.refusal("remember", "x", "--scope", "team")


def test_supersede_forget_and_restore(machine):
    old = machine.remember("The timeout is 30 seconds.")
    assert machine.remember("The timeout  is 30 seconds. ") == old
    new = machine.remember("The timeout is 300 seconds.", "--supersedes", old)
    assert machine.recalled("timeout") == ["The timeout is 300 seconds."]
    assert "is 30 seconds" not in machine.zm("brief")
    machine.zm("forget", new)
    assert machine.recalled("timeout") == []
    machine.zm("restore", old)
    machine.zm("daemon", "restart")
    assert machine.recalled("timeout") == ["The timeout is 30 seconds."]


def test_restoring_an_earlier_version_names_the_one_that_is_current_too(machine):
    first = machine.remember("The timeout is 30 seconds.")
    second = machine.remember("The timeout is 60 seconds.", "--supersedes", first)
    third = machine.remember("The timeout is 90 seconds.", "--supersedes", second)
    assert f"zm forget {third}" in machine.zm("restore", first)
    machine.zm("forget", third)
    assert "zm forget" not in machine.zm("restore", second)


def test_bad_input_is_refused_and_saves_nothing(machine):
    absent = "mem_" + "0" * 16 + "." + "0" * 10
    assert "no memory" in machine.refusal("remember", "text", "--supersedes", absent)
    assert "not a memory id" in machine.refusal("forget", "42")
    assert "empty" in machine.refusal("remember", " ")
    assert "empty" in machine.refusal("recall", "")
    assert "secret_content_rejected" in machine.refusal("remember", "<private>all of it</private>")
    assert "limited to" in machine.refusal("remember", "-", stdin="x" * 1_000_001)
    assert machine.json("status")["counts"]["memories"] == 0


def test_erase_leaves_no_byte(machine):
    machine.with_model().install()
    machine.remember("A neighbour that stays.")
    memory_id = machine.remember("The zyzzyva account belongs to Finance. " * 200)
    machine.zm("rules", "promote", memory_id, "--text", "Never touch zyzzyva.")
    assert "zyzzyva" in machine.hook("claude", "SessionStart").for_model
    machine.zm("forget", "--erase", memory_id)
    assert b"zyzzyv" not in machine.stored_bytes()
    assert "no memory" in machine.refusal("restore", memory_id)
    assert machine.recalled("neighbour") == ["A neighbour that stays."]


TEXTS = {
    "don't": "Please don't reformat.",
    "src/api/price.py": "Rounding is in src/api/price.py now.",
    "foo-bar": "The foo-bar flag is gone.",
    'NEAR("a" OR b*)': 'It broke on NEAR("a" OR b*) once.',
    "--no-verify": "--no-verify is banned here.",
    "->": "Arrows are written -> in the docs.",
    "迁移": "每次数据库迁移之前都要备份。",
    "库": "每次数据库迁移之前都要备份。",
    "キャッシュ": "価格のキャッシュは五分で切れる。",
    "ЦЕНЫ": "Все цены хранятся в копейках.",
    "cafe": "The café closes early.",
}


def test_punctuation_is_text_and_every_script_is_searchable(capturing):
    transcript = ClaudeTranscript(capturing)
    for text in dict.fromkeys(TEXTS.values()):
        capturing.remember(text)
        transcript.say(text)
    capturing.zm("sync")
    for query, text in TEXTS.items():
        assert capturing.json("recall", "-k", 1, query)["memories"][0]["content"] == text
        assert capturing.json("search", "-k", 1, query)["turns"][0]["text"] == text
    assert capturing.recalled("'; DROP TABLE memories; \"") == []


def test_search_is_by_keyword_and_says_so_until_the_model_appears(capturing):
    capturing.remember("Prices are stored as integer cents.")
    ClaudeTranscript(capturing).say("The invoice total is off by a cent.")
    assert capturing.json("status")["search"] == "keyword"
    assert "keyword only" in capturing.run("recall", "money").stderr
    assert capturing.recalled("how is money represented") == []

    hub = capturing.root / "hf/hub"
    shutil.copytree(model_folder().parents[2], hub)
    capturing.zm("sync", env={"HF_HOME": str(hub.parent)})
    capturing.zm("daemon", "restart")
    assert capturing.json("status")["search"] == "hybrid"
    assert capturing.recalled("how is money represented") == ["Prices are stored as integer cents."]
    assert capturing.recalled("giraffe") == []
    assert len(capturing.json("search", "wrong amount on the bill")["turns"]) == 1
    assert not (capturing.home / ".cache/Microsoft").exists()


@pytest.mark.parametrize("content", [None, b"not a model"])
def test_a_missing_or_broken_model_is_named(machine, content):
    for name in ("model_quantized.onnx", "tokenizer.json") if content else ():
        (machine.root / name).write_bytes(content)
    machine.env["ZM_MODEL_DIR"] = str(machine.root)
    machine.remember("Keywords still work.")
    result = machine.json("recall", "keywords")
    assert (len(result["memories"]), result["search"]) == (1, "keyword")
    assert str(machine.root) in result["search_note"]
