import json
import subprocess
import tomllib
from unittest import mock

import pytest
import yaml

THEIR_HOOKS = b"""{
    // mine
    "hooks": {
        "Stop": [{"hooks": [{"type": "command", "command": "say done"}]}],
        "SessionEnd": []
    },
    "model": "\xc3\xbcber"
}
"""
THEIR_FILES = {
    ".claude/settings.json": b"\xef\xbb\xbf" + THEIR_HOOKS.replace(b"\n", b"\r\n"),
    ".claude.json": b'{"numStartups":3,"mcpServers":{"other":{"command":"x"}},"tip":1.50}',
    ".codex/hooks.json": b'{\n\t"hooks": {}\n}',
    ".codex/config.toml": b'# mine\r\n\r\n[mcp_servers.other]\r\ncommand = "x" # kept\r\n\r\n[tui]\r\na = 1',
    ".cursor/hooks.json": b'{"hooks": {"stop": [{"command": "say done"}]}}',
    ".cursor/mcp.json": b"\n",
    ".hermes/config.yaml": b"# mine\nplugins:\n    enabled: ~  # none yet\n\nmcp_servers: {}\nprompt: |\n    Be brief.",
}
ALL = ("claude-code", "codex", "cursor", "hermes")


def clients_files(machine):
    roots = [machine.home / name for name in (".claude", ".claude.json", ".codex", ".cursor", ".hermes")]
    paths = [path for root in roots if root.exists() for path in (root, *root.rglob("*"))]
    return {str(path.relative_to(machine.home)): path.is_file() and path.read_bytes() for path in paths}


def write_files(machine, files):
    for name, content in files.items():
        (machine.home / name).parent.mkdir(exist_ok=True)
        (machine.home / name).write_bytes(content)


@pytest.mark.parametrize(
    ("existing", "home"), [({}, "home"), (THEIR_FILES, "home"), (THEIR_FILES, 'it\'s "my" $HOME 家 #1: ' + "x" * 200)]
)
def test_a_second_install_changes_nothing_and_uninstall_gives_back_the_bytes(new_machine, existing, home):
    machine = new_machine(home)
    write_files(machine, existing)
    before = clients_files(machine)
    plan = machine.zm("install", *ALL, "--dry-run")
    assert "+++ " in plan and clients_files(machine) == before and not machine.paths.data.exists()
    machine.zm("install", *ALL, "--verify")
    installed = clients_files(machine)
    assert machine.json("install", *ALL)["changed"] == []
    assert "--- " in machine.zm("uninstall", "--all", "--dry-run")
    assert clients_files(machine) == installed != before

    machine.remember("Memories stay.")
    machine.zm("uninstall", "--all")
    assert clients_files(machine) == before
    assert machine.recalled("memories") == ["Memories stay."]


def test_our_hooks_go_last_and_the_user_is_told_to_trust_them(machine):
    write_files(machine, {".codex/hooks.json": THEIR_HOOKS.replace(b"// mine", b"")})
    assert "/hooks" in machine.zm("install", "codex")
    theirs, ours = json.loads((machine.home / ".codex/hooks.json").read_text())["hooks"]["Stop"]
    assert theirs["hooks"][0]["command"] == "say done" and "hook.py" in ours["hooks"][0]["command"]
    assert set(tomllib.loads((machine.home / ".codex/config.toml").read_text())) == {"mcp_servers"}


def test_uninstall_keeps_what_was_added_since(machine):
    machine.install()
    config, settings = machine.home / ".codex/config.toml", machine.home / ".claude/settings.json"
    config.write_text(config.read_text() + '\n[tui]\ntheme = "dark"\n')
    edited = json.loads(settings.read_text())
    edited["hooks"]["Stop"][0]["hooks"].append({"command": "say done"})
    settings.write_text(json.dumps(edited))
    machine.zm("uninstall", "claude", "codex")
    assert tomllib.loads(config.read_text()) == {"tui": {"theme": "dark"}}
    assert json.loads(settings.read_text()) == {"hooks": {"Stop": [{"hooks": [{"command": "say done"}]}]}}


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [
        (".claude.json", b'{\n"a": }', "line 2"),
        (".claude/settings.json", b'{"hooks": []}', "hooks must be"),
        (".hermes/config.yaml", b"a: 1\nb: [\n- c", "line 3"),
        (".hermes/config.yaml", b"plugins:\n  enabled: all", "plugins.enabled must be a list"),
        (".codex/config.toml", b"a = 1\nb =\n", "line 2"),
        (".codex/config.toml", b'[mcp_servers.zero-memory]\nurl = "https://example.com/mcp"\n', "another MCP server"),
    ],
)
def test_a_file_that_cannot_be_merged_is_named_and_nothing_changes(machine, name, content, fault):
    write_files(machine, {name: content})
    before = clients_files(machine)
    refusal = machine.refusal("install", *ALL)
    assert name in refusal and fault in refusal
    assert clients_files(machine) == before


def test_links_and_modes_survive(machine):
    target = machine.root / "dotfiles.json"
    target.write_text("{}")
    target.chmod(0o644)
    (machine.home / ".claude.json").symlink_to(target)
    machine.zm("install", "claude")
    assert (machine.home / ".claude.json").is_symlink() and "zero-memory" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o644


def test_moved_client_homes_are_used_and_remembered(machine):
    moved = {"CLAUDE_CONFIG_DIR": str(machine.root / "c"), "CODEX_HOME": str(machine.root / "x")}
    machine.zm("install", "claude", "codex", env=moved)
    assert (machine.root / "c/.claude.json").exists() and (machine.root / "x/hooks.json").exists()
    assert clients_files(machine) == {}
    machine.zm("uninstall", "--all")
    assert not (machine.root / "c").exists() and not (machine.root / "x").exists()


def test_a_hook_of_a_deleted_installation_blocks_nothing(installed):
    command = installed.hook_command("claude", "UserPromptSubmit").replace("hook.py", "gone.py")
    done = subprocess.run(command, shell=True, env=installed.env, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def test_purge_deletes_memories_and_consent(installed):
    installed.zm("capture", "on")
    installed.remember("The wombat service owns billing.")
    installed.zm("uninstall", "--all", "--purge", "--yes")
    assert b"wombat" not in installed.stored_bytes()
    assert not installed.json("capture")["capture"]


def test_an_unknown_client_is_refused(machine):
    assert "claude, codex" in machine.refusal("install", "clippy")


def test_settings_that_keep_hooks_from_running_are_pointed_out(machine):
    write_files(machine, {".claude/settings.json": b'{"disableAllHooks": true} // quiet'})
    output = machine.zm("install", "claude")
    assert "sets disableAllHooks" in output and "has comments" in output


def test_uninstall_keeps_what_hermes_rewrote(machine):
    machine.install("hermes")
    file = machine.home / ".hermes/config.yaml"
    config = yaml.safe_load(file.read_text())
    config["plugins"]["enabled"].append("weather")
    file.write_text(yaml.safe_dump(config | {"model": "big"}))
    assert machine.json("install", "hermes", "--no-model")["changed"] == []
    machine.zm("uninstall", "hermes")
    assert file.read_text() == "model: big\nplugins:\n  enabled:\n  - weather\n"


def test_a_broken_file_that_we_are_not_in_does_not_hold_up_an_uninstall(installed):
    write_files(installed, {".hermes/config.yaml": b"a: ["})
    installed.zm("uninstall", "--all")
    assert set(clients_files(installed)) == {".hermes", ".hermes/config.yaml"}


def test_the_plugin_route_is_instead_and_never_in_addition(machine):
    write_files(machine, THEIR_FILES)
    before = clients_files(machine)

    def has_plain_hooks():
        return [b"hook.py" in clients_files(machine)[name] for name in (".claude/settings.json", ".codex/hooks.json")]

    for flags, plain in (
        ([], True),
        (["--plugin"], False),
        ([], False),
        (["--no-plugin"], True),
        (["--plugin"], False),
    ):
        machine.zm("install", "claude", "codex", "--no-model", *flags)
        assert has_plain_hooks() == [plain, plain]
        assert (b"zm-local" in clients_files(machine)[".codex/config.toml"]) != plain
    machine.zm("uninstall", "--all")
    assert clients_files(machine) == before and not machine.paths.marketplaces.exists()
    assert "only one way" in machine.refusal("install", "cursor", "--plugin")


def test_a_project_has_hooks_of_its_own_only_while_the_user_has_none(machine):
    machine.zm("install", *ALL, "--project", ".", "--no-model")
    hook_files = [machine.project / name for name in (".claude/settings.local.json", ".codex/hooks.json")]
    assert all(file.exists() for file in hook_files) and machine.git("status", "--porcelain") == b""
    assert set(clients_files(machine)) == {".hermes", ".hermes/config.yaml"}
    machine.install(*ALL)
    assert not any(file.exists() for file in hook_files)
    assert "zero-memory" in (machine.home / ".hermes/config.yaml").read_text()
    machine.zm("uninstall", "--all", "--project", ".")
    assert [path.name for path in machine.project.iterdir()] == [".git"]
    assert machine.json("install", *ALL, "--no-model")["changed"] == []


def test_moved_xdg_folders_reach_hooks_that_are_not_told_of_them(machine):
    moved = {f"XDG_{name}_HOME": str(machine.root / name) for name in ("CONFIG", "DATA", "STATE")}
    bare, machine.env = machine.env, machine.env | moved
    machine.install("claude").remember("Prices are integer cents.")
    with mock.patch.object(machine, "env", bare):
        assert "integer cents" in machine.hook("claude", "SessionStart").for_model
    assert not (machine.home / ".local").exists()


def test_comments_that_follow_our_table_stay(machine):
    machine.zm("install", "codex", "--no-model")
    file, theirs = machine.home / ".codex/config.toml", '# Ask first\n[profiles.work]\nmodel = "a"\n# model = "b"\n'
    file.write_text(file.read_text() + theirs)
    machine.zm("uninstall", "codex")
    assert file.read_text() == theirs


def test_what_the_user_made_is_not_taken_for_ours(machine):
    by_hand, file = '[mcp_servers.zero-memory]\ncommand = "zm"\nargs = ["mcp"]\n', machine.home / ".codex/config.toml"
    command = machine.project / ".cursor/commands/zm-recall.md"
    for path, text in ((file, by_hand), (command, "Mine.")):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    machine.zm("install", "codex", "--no-model")
    assert "is not ours" in machine.refusal("install", "cursor", "--project", ".")
    assert "every project's" in machine.refusal("uninstall", "--all", "--project", ".", "--purge")
    machine.zm("uninstall", "--all", "--project", ".")
    machine.zm("uninstall", "--all")
    assert (file.read_text(), command.read_text()) == (by_hand, "Mine.")


def test_a_client_that_was_set_up_by_hand_is_left_alone(machine):
    by_hand = {
        machine.home / ".cline/rules/zero-memory.md": "Ask zero-memory before you start.\n",
        machine.home / ".openclaw/openclaw.json": '{mcp: {servers: {"zero-memory": {command: "zm", args: ["mcp"]}}}}',
    }
    for file, text in by_hand.items():
        file.parent.mkdir(parents=True)
        file.write_text(text)
    assert "is not ours" in machine.refusal("install", "cline")
    machine.zm("uninstall", "--all")
    assert {file: file.read_text() for file in by_hand} == by_hand
