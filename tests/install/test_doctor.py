import json
import os
import shutil

from support.real_clients import PROGRAMS


def problems(machine, *flags, **options):
    done = machine.run("doctor", "--json", *flags, **options)
    failing = {check["name"]: check["detail"] for check in json.loads(done.stdout)["checks"] if not check["ok"]}
    assert done.returncode == bool(failing)
    return failing


def test_a_sound_installation_passes_and_is_left_without_a_trace(machine):
    machine.with_model().install("claude", "cursor", "hermes")
    report = machine.zm("doctor")
    assert "FAIL" not in report and report.count("gets a briefing") == report.count("MCP server offers") == 3
    assert report.count("no hook has fired yet") == 3
    machine.hook("claude", "SessionStart")
    assert "a hook last fired just now" in machine.zm("doctor")


def test_fix_applies_what_is_safe_and_leaves_the_rest(machine):
    machine.install("claude", "hermes")
    (machine.home / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    shutil.rmtree(machine.home / ".hermes/plugins")
    machine.paths.store_file.chmod(0o644)
    machine.write_consent(b"{")
    found = problems(machine)
    assert set(found) == {"claude config", "hermes config", "permissions", "consent"}
    assert "zm doctor --fix" in found["claude config"] and "ingest.json" in found["consent"]
    assert set(problems(machine, "--fix")) == {"claude settings", "consent"}
    assert machine.paths.ingest_file.read_bytes() == b"{"


def test_a_damaged_store_and_a_missing_model_are_problems(machine):
    machine.zm("install", "claude")
    assert "zm model download" in problems(machine)["model"]
    machine.zm("daemon", "stop")
    machine.paths.store_file.write_bytes(b"damaged" * 1000)
    assert set(problems(machine, "--fix")) == {"store", "claude hook"}
    assert machine.paths.store_file.read_bytes() == b"damaged" * 1000


def test_codexs_trust_is_read_and_never_written(machine):
    machine.install("codex")
    config = machine.home / ".codex/config.toml"
    before = config.read_text()
    with_codex = {"PATH": os.pathsep.join([str(PROGRAMS), os.path.dirname(shutil.which("node")), os.defpath])}
    assert "no trust in our hooks is on record" in problems(machine, "--fix")["codex trust"]
    assert "9 of our 9 hooks are untrusted" in problems(machine, "--fix", env=with_codex)["codex trust"]
    assert config.read_text() == before
