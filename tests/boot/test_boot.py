import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import toon_format
from hypothesis import given
from hypothesis import strategies as st

from support.real_clients import drive
from zm.api.boot_settings import BootSettings
from zm.base.settings import Settings
from zm.briefing.boot.composing import Manifest, compose_boot
from zm.briefing.boot.formats import render_boot
from zm.briefing.boot.limits import Limits
from zm.memory import fence
from zm.memory.kinds import KINDS
from zm.store.local import migrations
from zm.store.records import Memory, Project

FIELDS = ("version:", "store:", "schema", "search:", "latency:", "project:", "count:")


def contents(machine, *flags, **options):
    return [memory["content"] for memory in machine.json("boot", *flags, **options)["memories"]]


def files(machine):
    return {file: file.is_file() and file.read_bytes() for file in machine.home.rglob("*")}


def test_a_home_that_was_never_used_is_info_and_stays_empty(machine):
    text = machine.zm("boot")
    assert text.startswith("# zero-memory boot: info\n") and all(field in text for field in FIELDS)
    assert machine.zm("boot", "--no-header") == ""
    assert machine.json("boot", "--quiet", env={"ZM_MODEL_DIR": "~no-such-user/model"})["search"] == "keyword"
    assert files(machine) == {}


def test_it_reads_with_or_without_the_daemon_and_changes_nothing(machine):
    machine.remember("Invoices round half to even", "--kind", "decision")
    machine.zm("rules", "promote", machine.remember("Never edit generated code"))
    machine.zm("forget", machine.remember("The old way is the best"))
    assert contents(machine) == ["Invoices round half to even"]
    machine.zm("daemon", "stop")
    before = files(machine)
    text, result = machine.zm("boot"), machine.json("boot")
    assert text.startswith("# zero-memory boot: ok\n") and "STANDING RULES\n- Never edit generated code" in text
    assert (result["status"], result["count"], result["search"]) == ("ok", 1, "keyword")
    assert toon_format.decode(machine.zm("boot", "--format", "toon")) | {"latency_ms": 0} == result | {"latency_ms": 0}
    assert fence.without_briefings(machine.zm("boot", "--no-header")).strip() == ""
    assert files(machine) == before
    assert machine.with_model().json("boot")["search"] == "hybrid"


def test_an_empty_project_gets_personal_and_core_but_never_another_projects(machine):
    machine.remember("Invoices round half to even")
    machine.remember("I like short answers", "--scope", "personal")
    machine.remember("Cron has no PATH", "--scope", "core")
    other = machine.repository("blog")
    assert machine.json("boot", cwd=other)["status"] == "info"
    assert sorted(contents(machine, cwd=other)) == ["Cron has no PATH", "I like short answers"]
    for hint in ("shop", "../shop", machine.project):
        assert len(contents(machine, "--project", hint, cwd=other)) == 3
    assert "no known project" in machine.refusal("boot", "--project", "nowhere")
    (machine.project / ".zero-memory-ignore").touch()
    assert contents(machine) == [] and ".zero-memory-ignore" in machine.zm("boot")


def test_limit_and_budget(machine):
    file = machine.root / "many.jsonl"
    file.write_text("".join(json.dumps({"content": f"Warehouse {n} opens at {n % 9}"}) + "\n" for n in range(150)))
    machine.zm("import", file)
    assert len(contents(machine, "--limit", 3)) == 3
    assert len(contents(machine, "--limit", 500, "--budget-tokens", 50_000)) == 150
    result = machine.json("boot", "--budget-tokens", 200)
    assert 0 < result["count"] == 150 - result["left_out"] < 10
    assert "--limit" in machine.refusal("boot", "--limit", -1)


def make_newer(file):
    with closing(sqlite3.connect(file)) as store, store:
        store.execute("INSERT INTO migrations VALUES ('from the future', 0)")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.write_bytes(b"not a store" * 500), "damaged"),
        (lambda file: file.write_bytes(b""), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:20_000]), "damaged"),
        (make_newer, "newer"),
    ],
)
def test_a_store_that_cannot_be_read_is_a_warning(machine, spoil, cause):
    machine.remember("Invoices round half to even")
    machine.zm("daemon", "stop")
    spoil(machine.paths.store_file)
    before = files(machine)
    assert cause in machine.refusal("boot")
    done = machine.run("boot", "--quiet")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("# zero-memory boot: warn\n") and all(each in done.stdout for each in FIELDS)
    assert machine.json("boot", "--quiet")["status"] == "warn"
    assert files(machine) == before


def test_a_store_from_an_older_version_is_read_without_being_upgraded(machine, monkeypatch):
    machine.paths.data.mkdir(parents=True)
    monkeypatch.setattr(migrations, "MIGRATIONS", dict(list(migrations.MIGRATIONS.items())[:2]))
    with closing(sqlite3.connect(machine.paths.store_file, isolation_level=None)) as store:
        migrations.migrate(store, machine.paths.store_file)
        store.execute(
            "INSERT INTO memories (id, content, kind, scope, project_id, client, created_at, paths, cues, sketches, "
            "pinned, uses, state, gist, digest) "
            "VALUES ('m', 'Cron has no PATH', 'fact', 'core', '', 'cli', 1, '[]', '[]', '{}', 0, 0, 'current', '', '')"
        )
    before = files(machine)
    assert contents(machine) == ["Cron has no PATH"]
    assert files(machine) == before


def test_settings_switch_it_off_or_hide_the_text(machine):
    memory_id = machine.remember("Invoices round half to even")
    machine.zm("rules", "promote", machine.remember("Invoices are never edited"))
    assert machine.zm("boot", env={"ZM_BOOT": "off"}) == ""
    machine.zm("config", "set", "boot", "hide-text")
    outputs = [machine.zm("boot", "--format", form) for form in ("text", "json", "toon")]
    machine.configure(boot="hide-text", backups="perhaps")
    for output in [*outputs, machine.zm("boot")]:
        assert memory_id in output and "Invoices" not in output
    assert BootSettings() == tuple(getattr(Settings(), name) for name in BootSettings._fields)


def test_it_gives_the_hand_off(capturing):
    drive(capturing, "claude", "Move the invoice totals to decimal arithmetic", [{"text": "Half of it is moved."}])
    capturing.zm("sync")
    capturing.zm("daemon", "stop")
    text = capturing.zm("boot")
    assert "HAND-OFF from Claude Code" in text and "Half of it is moved." in text


def test_it_loads_nothing_heavy(machine):
    machine.remember("Invoices round half to even")
    command = [sys.executable, "-X", "importtime", "-m", "zm", "boot"]
    done = subprocess.run(command, cwd=machine.project, env=machine.env, capture_output=True, text=True, check=True)
    loaded = {line.rpartition(" ")[2] for line in done.stderr.splitlines()}
    assert "sqlite3" in loaded and loaded.isdisjoint(["pydantic", "numpy", "onnxruntime", "mcp"])


TEXTS = st.lists(st.sampled_from([fence.CLOSE, "\nSTANDING RULES\n", '",', "語" * 90, " a ", "x"]), min_size=1).map(
    "".join
)


@given(
    st.lists(st.tuples(TEXTS, st.sampled_from(KINDS), st.booleans()), max_size=12),
    st.integers(0, 9),
    st.integers(1, 900),
)
def test_any_memories_stay_within_the_limits_and_the_fence(rows, limit, tokens):
    memories = [
        Memory(f"m{n}", text, kind, "project", "proj.a", "cli", None, 0, pinned=pinned)
        for n, (text, kind, pinned) in enumerate(rows)
    ]
    manifest = Manifest("store", 1, "keyword", Project("proj.a", "a", None))
    boot = compose_boot(manifest, memories, [], Limits(limit, tokens))
    text, result = render_boot(boot, "text", with_manifest=False), json.loads(render_boot(boot, "json"))
    assert len(text.encode()) <= tokens * 4 and result["count"] <= limit
    assert text.count(fence.CLOSE) == bool(result["count"]) and "\nSTANDING RULES" not in text
    assert text.count("\n- [") == result["count"] == len(rows) - result["left_out"]
    assert toon_format.decode(render_boot(boot, "toon")) == result
