"""`zm install` with no name, and with --config."""

import json
import os
import pty
import subprocess


def test_with_no_name_the_clients_that_are_found_are_offered(machine):
    assert "No client was found" in machine.zm("install")
    (machine.home / ".gemini").mkdir()
    (machine.root / "bin").mkdir()
    (machine.root / "bin/pi").touch(0o755)
    machine.env["PATH"] = str(machine.root / "bin")
    assert "zm install gemini pi" in machine.zm("install")
    assert machine.json("install") == {"changed": [], "found": ["gemini", "pi"]} and not machine.paths.data.exists()

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n\n")
    command = [*machine.command, "install", "--no-model"]
    asked = subprocess.run(command, stdin=terminal, env=machine.env, capture_output=True, text=True, timeout=60)
    os.close(keyboard), os.close(terminal)
    assert "Install for Gemini CLI?" in asked.stderr and "Installed for Pi:" in asked.stdout
    assert "Installed for Gemini CLI, Pi:" in machine.zm("install", "--yes", "--no-model")


def test_a_named_config_file_is_used_and_remembered(machine):
    file = machine.project / "cody_settings.json"
    file.write_text('{"theme": "dark"}')
    machine.zm("install", "cody", "--config", file.name, "--no-model")
    assert (
        "zero-memory" in json.loads(file.read_text())["cody.mcpServers"]
        and not (machine.home / ".config/Code").exists()
    )
    assert machine.json("install", "cody", "--no-model")["changed"] == [] and "No problems" in machine.zm("doctor")
    machine.zm("uninstall", "cody")
    assert file.read_text() == '{"theme": "dark"}'
    assert "must name a .json" in machine.refusal("install", "continue", "--config", "config.yaml")
    assert "Leave out --config" in machine.refusal("install", "claude", "--config", file)
    assert "for one client" in machine.refusal("install", "zed", "roo", "--config", file)


def test_files_of_the_user_are_not_in_the_way_or_taken(machine):
    command, rules = machine.home / ".pi/agent/prompts/zm-recall.md", machine.home / ".gemini/GEMINI.md"
    for file, content in ((command, b"Mine."), (rules, b"caf\xe9")):
        file.parent.mkdir(parents=True)
        file.write_bytes(content)
    assert "is not ours" in machine.refusal("install", "pi")
    assert "GEMINI.md: not UTF-8" in machine.refusal("install", "gemini")
    machine.zm("uninstall", "--all")
    assert (command.read_bytes(), rules.read_bytes()) == (b"Mine.", b"caf\xe9")
