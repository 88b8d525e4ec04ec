"""The block in AGENTS.md that clients share."""

import json
import shutil

import pytest

RULE = "## Memory first"


def install(machine, *clients):
    return machine.zm("install", *clients, "--project", ".", "--no-model")


def test_the_block_and_a_file_made_for_it_go_with_the_last_owner(machine):
    file = machine.project / "AGENTS.md"
    install(machine, "pi", "zed")
    install(machine, "opencode")
    assert file.read_text().count(RULE) == 1 and "owners: opencode, pi, zed -->" in file.read_text()
    assert file.stat().st_mode & 0o777 == 0o644
    machine.zm("uninstall", "pi", "opencode")
    assert RULE in file.read_text() and "owners: zed -->" in file.read_text()
    machine.zm("uninstall", "zed")
    assert not file.exists()


def test_what_the_user_writes_around_it_stays(machine):
    file = machine.project / "AGENTS.md"
    install(machine, "pi")
    file.write_text(f"# Shop\n\n{file.read_text()}\nUse tabs.\n")
    assert "up to date" in install(machine, "pi")
    machine.zm("uninstall", "pi")
    assert file.read_text() == "# Shop\n\nUse tabs.\n"


def test_a_teammates_owner_is_counted(machine, new_machine):
    install(machine, "pi")
    other = new_machine()
    file = other.project / "AGENTS.md"
    shutil.copy(machine.project / "AGENTS.md", file)
    install(other, "goose")
    other.zm("uninstall", "goose")
    assert file.read_bytes() == (machine.project / "AGENTS.md").read_bytes()
    other.zm("uninstall", "pi", "--project", ".")
    assert not file.exists()


def test_no_new_file_hides_one_of_the_users(machine):
    claude, cursor = machine.project / "CLAUDE.md", machine.project / ".cursorrules"
    for file in (claude, cursor):
        file.write_text("Use tabs.\n")
    install(machine, "pi", "opencode", "zed", "goose", "cline")
    assert not (machine.project / "AGENTS.md").exists()
    assert "owners: opencode, pi -->" in claude.read_text() and "owners: zed -->" in cursor.read_text()
    assert all(
        "Memory first" in (machine.project / name).read_text()
        for name in (".goosehints", ".cline/rules/zero-memory.md")
    )
    (machine.project / "AGENTS.md").write_text("Newer.\n")
    machine.zm("uninstall", "--all")
    left = {file.name: file.read_text() for file in machine.project.iterdir() if file.name != ".git"}
    assert left == {"CLAUDE.md": "Use tabs.\n", ".cursorrules": "Use tabs.\n", "AGENTS.md": "Newer.\n"}


def test_doctor_notices_a_file_that_ours_has_come_to_hide(machine):
    install(machine, "pi")
    (machine.project / "CLAUDE.md").write_text("Use tabs.\n")
    assert "instead of your CLAUDE.md" in machine.run("doctor").stdout


def test_two_names_for_one_file_get_one_block(machine):
    (machine.project / "AGENTS.md").write_text("Use tabs.\n")
    (machine.project / "GEMINI.md").symlink_to("AGENTS.md")
    install(machine, "pi", "gemini")
    assert (machine.project / "GEMINI.md").is_symlink()
    assert (machine.project / "AGENTS.md").read_text().count("owners: gemini, pi -->") == 1


def test_a_link_out_of_the_project_is_not_written_through(machine):
    outside = machine.home / "notes.md"
    outside.write_text("Mine.\n")
    (machine.project / "AGENTS.md").symlink_to(outside)
    assert "outside it" in machine.refusal("install", "pi", "--project", ".")
    assert outside.read_text() == "Mine.\n"


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_a_block_that_has_lost_its_end_is_named_and_left(machine, command):
    file = machine.project / "AGENTS.md"
    install(machine, "pi")
    file.write_text(broken := file.read_text().replace("<!-- zero-memory:end -->", "Use tabs."))
    assert "AGENTS.md: the begin and end marks" in machine.refusal(command, "pi", "--project", ".")
    assert file.read_text() == broken


def test_a_file_that_was_made_for_another_client_is_not_the_users(machine):
    install(machine, "gemini", "cursor")
    assert "instead of your" not in install(machine, "pi")
    assert "owners: pi -->" in (machine.project / "AGENTS.md").read_text()


@pytest.mark.parametrize("name", [".cursorrules", ".cursor/rules/style.mdc"])
def test_cursors_rules_are_not_hidden_from_hermes(machine, name):
    (machine.project / name).parent.mkdir(parents=True, exist_ok=True)
    (machine.project / name).write_text("Use tabs.\n")
    install(machine, "pi", "goose")
    assert not (machine.project / "AGENTS.md").exists() and RULE in (machine.project / ".goosehints").read_text()


def test_roo_gets_a_global_rule_only_beside_the_users(machine):
    rules = machine.home / ".roo/rules"
    assert "Paste this" in machine.zm("install", "roo", "--no-model") and not rules.exists()
    rules.mkdir(parents=True)
    (rules / "mine.md").write_text("Use tabs.\n")
    assert "Paste this" not in machine.zm("install", "roo", "--no-model") and (rules / "zero-memory.md").exists()


@pytest.mark.parametrize(
    ("client", "name"), [("opencode", "opencode.json"), ("opencode", "config.json"), ("kilo", "opencode.json")]
)
def test_our_instructions_join_the_list_that_counts(machine, client, name):
    folder = machine.home / ".config" / client
    folder.mkdir(parents=True)
    (folder / name).write_text(theirs := '{"instructions": ["mine.md"]}')
    (folder / f"{client}.jsonc").write_text("{}")
    machine.install(client)
    assert json.loads((folder / name).read_text())["instructions"] == ["mine.md", str(folder / "zero-memory.md")]
    assert (folder / f"{client}.jsonc").read_text() == "{}"
    machine.zm("uninstall", client)
    assert (folder / name).read_text() == theirs
