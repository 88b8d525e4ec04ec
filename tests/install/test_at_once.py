"""Installs that run at once all hold, and so does what a client writes meanwhile."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from zm.base.errors import ZmError
from zm.clients.table import CLIENTS
from zm.install import changes
from zm.install.installer import Installer, carry_out
from zm.install.record import read_record


def install(machine, name, project=None, meanwhile=lambda: None):
    def plan(installer):
        planned = installer.plan_install([installer.installation(CLIENTS[name], project and str(project))])
        meanwhile()
        return planned

    return carry_out(machine.paths, {}, plan)


def uninstall(machine, *names):
    return carry_out(machine.paths, {}, lambda each: each.plan_uninstall([CLIENTS[name] for name in names]))


def recorded(machine):
    return sorted(each.client for each in read_record(machine.paths.installs_file).installations)


def is_whole(machine):
    installer = Installer(machine.paths, {})
    return installer.plan_install(installer.record.installations) == []


def test_commands_that_run_at_once_lose_no_entry(machine):
    install(machine, "gemini")
    commands = [("install", name, "--no-model", "--project", ".") for name in ("opencode", "pi", "kilo")]
    commands += [("install", name, "--no-model") for name in ("claude", "claude", "codex")]
    commands += [("uninstall", "gemini"), ("init", "--storage", "rules-only")]
    with ThreadPoolExecutor(len(commands)) as pool:
        list(pool.map(lambda command: machine.zm(*command), commands))
    assert recorded(machine) == ["claude", "codex", "kilo", "opencode", "pi"] and is_whole(machine)
    assert "## Keeping notes" in (machine.project / "AGENTS.md").read_text()
    assert not (machine.home / ".gemini").exists()


def test_many_installs_at_once_can_all_be_undone(machine):
    names = [name for name, client in CLIENTS.items() if not client.only_in_projects]
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: install(machine, name), names))
        assert recorded(machine) == sorted(names) and is_whole(machine)
        list(pool.map(lambda name: uninstall(machine, name), names))
    assert [file for file in machine.home.rglob("*") if file.is_file()] == [machine.paths.installs_file]


@pytest.mark.parametrize("before", [None, '{"numStartups": 1}'])
def test_what_a_client_writes_between_the_plan_and_the_write_stays(machine, before):
    file, writes = machine.home / ".claude.json", ['{"numStartups": 2}']
    if before:
        file.write_text(before)
    install(machine, "claude", meanwhile=lambda: writes and file.write_text(writes.pop()))
    assert json.loads(file.read_text())["numStartups"] == 2 and is_whole(machine)
    uninstall(machine, "claude")
    assert file.read_text() == '{"numStartups": 2}'


def test_a_file_that_never_rests_is_named_and_nothing_is_changed(machine, monkeypatch):
    monkeypatch.setattr(changes, "_ATTEMPTS", 3)
    file, numbers = machine.home / ".claude.json", iter(range(100))
    with pytest.raises(ZmError, match=f"keeps changing {file}"):
        install(machine, "claude", meanwhile=lambda: file.write_text(f'{{"numStartups": {next(numbers)}}}'))
    assert [each for each in machine.home.rglob("*") if each.is_file()] == [file]


def test_an_uninstall_that_fails_leaves_the_client_in_the_record(machine, monkeypatch):
    (machine.home / ".claude.json").write_text('{"numStartups": 1}')
    for name in ("claude", "codex"):
        install(machine, name)
    write = changes.write_atomically

    def write_all_but_one(file, content, **options):
        if file.name == ".claude.json":
            raise PermissionError(13, "Permission denied")
        write(file, content, **options)

    monkeypatch.setattr(changes, "write_atomically", write_all_but_one)
    with pytest.raises(ZmError, match="cannot be written"):
        uninstall(machine, "claude")
    assert recorded(machine) == ["claude", "codex"] and is_whole(machine)


def test_two_clients_whose_files_are_links_to_one_both_get_their_entries(machine):
    (shared := machine.home / "settings.json").write_text('{"theme": "dark"}\n')
    for name in (".config/zed/settings.json", ".config/Code/User/settings.json"):
        (machine.home / name).parent.mkdir(parents=True)
        (machine.home / name).symlink_to(shared)
    clients = [CLIENTS["zed"], CLIENTS["cody"]]
    carry_out(machine.paths, {}, lambda each: each.plan_install(list(map(each.installation, clients))))
    assert is_whole(machine)
    uninstall(machine, "zed", "cody")
    assert shared.read_text() == '{"theme": "dark"}\n'
