"""What holds for every client."""

import ast
import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.installed_hooks import entries, hook_commands, run_hook
from support.machine import CHECKOUT, SAMPLES, Machine
from zm.clients.config_entries import Block, Setting
from zm.clients.table import CLIENTS
from zm.install.commands import commands_for
from zm.install.installer import Installer
from zm.sessions.events import Event, Moment, Reply

WITHOUT_PROJECTS = ("openclaw", "claude-desktop")
WITH_HOOKS = [name for name, client in CLIENTS.items() if client.moments]
THEIRS = {
    ".json": b'\xef\xbb\xbf{\r\n  // mine\r\n  "theme": "\xc3\xbcber", /* too */\r\n}\r\n',
    ".toml": b'# mine\r\n\r\nmodel = "a"',
    ".yaml": b"# mine\r\nmodel: a  # too\r\n\r\n",
    ".yml": b"# mine\nread: CONVENTIONS.md\n",
}
THEIR_RULES = b"\xef\xbb\xbf# mine\r\n\r\nUse tabs."


def snapshot(machine):
    """All but zero-memory's own folders."""
    own = (machine.home / ".local", machine.paths.config_file.parent)
    found = [path for path in machine.root.rglob("*") if not any(map(path.is_relative_to, own))]
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mode) for path in found}


@pytest.mark.parametrize("client", CLIENTS)
def test_install_twice_and_uninstall(machine, client, monkeypatch):
    monkeypatch.setenv("HOME", str(machine.home))

    def install():
        installer, project = Installer(machine.paths, {}), str(machine.project)
        wanted = installer.installation(CLIENTS[client], project if CLIENTS[client].only_in_projects else None)
        installer.apply(changes := installer.plan_install([wanted]))
        return changes

    def round_trip():
        before = snapshot(machine)
        assert install() and not install()
        shared = {
            each.file: isinstance(each, Block) for each in entries(machine, client) if isinstance(each, Setting | Block)
        }
        assert all(b"mine" in file.read_bytes() for file in shared if file in before)
        installer = Installer(machine.paths, {})
        installer.apply(installer.plan_uninstall([CLIENTS[client]]))
        assert snapshot(machine) == before
        return shared

    for file, is_rules in round_trip().items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(THEIR_RULES if is_rules else THEIRS[file.suffix])
    round_trip()


def test_all_at_once_in_a_project(machine):
    before, names = snapshot(machine), [name for name in CLIENTS if name not in WITHOUT_PROJECTS]
    machine.zm("install", *names, "--project", ".", "--no-model")
    assert machine.json("install", *names, "--project", ".", "--no-model")["changed"] == []
    # Nothing that holds this machine's paths is offered for a commit.
    assert machine.git("status", "--porcelain") == b"?? AGENTS.md\n?? GEMINI.md\n"
    assert str(machine.home) not in (machine.project / "AGENTS.md").read_text()
    machine.zm("uninstall", "--all")
    after = snapshot(machine)
    assert {path for path in before | after if before.get(path) != after.get(path)} <= {machine.project / ".git/index"}
    for name in WITHOUT_PROJECTS:
        assert "Leave out --project" in machine.refusal("install", name, "--project", ".")


def test_doctor_uses_every_link_of_every_client_in_an_odd_home(new_machine):
    machine = new_machine('it\'s "my" $HOME 家')
    machine.zm("install", *CLIENTS, "--no-model", "--verify")
    checks = json.loads(machine.run("doctor", "--json").stdout)["checks"]
    assert [check["name"] for check in checks if not check["ok"]] == ["codex trust"]
    done = {tuple(check["name"].split()[:2]) for check in checks}
    assert {(name, "hook") for name in WITH_HOOKS} | {("aider", "briefing")} <= done
    assert {(name, "mcp") for name in CLIENTS if name not in ("aider", "git")} <= done


def test_without_its_record_an_uninstall_still_finds_everything(machine):
    machine.zm("install", *(name for name, client in CLIENTS.items() if not client.only_in_projects), "--no-model")
    machine.paths.installs_file.unlink()
    machine.zm("uninstall", "--all")
    assert [path for path, file in snapshot(machine).items() if file and b"zero-memory" in file[0]] == []


@pytest.fixture(scope="module")
def everywhere(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("all"))
    machine.configure(pathRecall="deny", guard=True)
    machine.install(*CLIENTS).zm("capture", "on")
    yield machine
    machine.close()


@pytest.mark.parametrize("client", WITH_HOOKS)
def test_a_bad_payload_blocks_nothing(everywhere, client):
    fields, shim = CLIENTS[client].payload, commands_for(client, everywhere.paths)
    least = fields.least_payload("s1", str(everywhere.project))
    wrong = dict.fromkeys(
        ["prompt", "tool", "tool_name", "toolName", "args", "tool_input", "tool_info", "unsent"], (7,)
    )
    payloads = [b"", b"\xff{", b"[]", b"[" * 5000, dict.fromkeys(least, 7), least | wrong]
    # A plugin runs the shim itself.
    commands = hook_commands(everywhere, client).values() or [
        shlex.join([*shim.shim, moment, shim.state]) for moment in CLIENTS[client].moments
    ]
    for command in commands:
        for payload in payloads:
            done = run_hook(everywhere, command, payload)
            assert (done.returncode, done.stderr) == (0, b"")
            assert not any(word in done.stdout for word in (b'"deny"', b'"block"', b'"refusal"'))
    assert "Traceback" not in everywhere.paths.log_file.read_text()


def _sample_keys():
    keys = {"unsent", "tool", "args", "output", "status", "failed", "key", "at", "answer", "commit", "second", "files"}

    def note(pairs):
        keys.update(pairs)
        return pairs

    for file in [*SAMPLES.glob("*/hooks.jsonl"), *SAMPLES.glob("*/*.json")]:
        for text in file.read_text().splitlines() if file.suffix == ".jsonl" else [file.read_text()]:
            json.loads(text, object_hook=note)
    return sorted(keys)


_KEYS = st.sampled_from(_sample_keys())
_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "/", "\0", "bash", "edit", "{}", "\ud83d"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=150)
@given(st.dictionaries(_KEYS, _VALUES, max_size=12))
def test_no_shape_of_payload_makes_a_parser_raise(fields):
    for client in CLIENTS.values():
        for moment in Moment:
            event = client.parse_hook(moment, fields | client.payload.least_payload("s1", "/nowhere"))
            assert event is None or isinstance(event, Event)


@pytest.mark.parametrize("client", [name for name, client in CLIENTS.items() if client.profile.can.blocks_tools])
def test_a_client_that_can_block_passes_on_the_reason(client):
    assert Moment.BEFORE_TOOL in CLIENTS[client].moments
    assert b"too risky" in CLIENTS[client].format_reply(Moment.BEFORE_TOOL, Reply(refusal="too risky"))


def test_no_core_package_compares_with_a_clients_name():
    names = set(CLIENTS) - {"git", "continue"}  # A program and a word too.
    files = [file for file in (CHECKOUT / "watcher/zm").rglob("*.py") if file.parts[-2] != "clients" != file.parts[-3]]
    branching = [
        f"{file}:{node.lineno}"
        for file in files
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Compare | ast.MatchValue)
        and any(isinstance(part, ast.Constant) and part.value in names for part in ast.walk(node))
    ]
    assert len(files) > 100 and branching == []
