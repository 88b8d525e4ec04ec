"""`zm install git`, with real commits."""

import fcntl
import subprocess
import sys

import pytest

from zm.base.redaction import redact

NOTING = 'echo "$(basename "$0") $(cd "$(dirname "$0")/../.." && pwd)" >>ran\n'


def commit(machine, message="Add holds", cwd=None, **files):
    for name, text in (files or {"holds.py": message}).items():
        ((cwd or machine.project) / name).write_text(text)
        machine.git("add", "--", name, cwd=cwd)
    command = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", "commit", "-qm", message]
    return subprocess.run(command, cwd=cwd or machine.project, env=machine.env, capture_output=True, text=True)


def write_hook(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    file.chmod(0o750)


def test_a_commit_is_the_hand_off_only_with_consent(machine):
    machine.install("git")
    assert commit(machine, "Rename the wombat").returncode == 0
    assert machine.captured("assistant") == [] and b"wombat" not in machine.stored_bytes()
    machine.zm("capture", "on")
    machine.git("checkout", "-qb", "holds")
    done = commit(machine, 'Keep "holds" $(longer)\n\n<private>quokka</private>', **{"a b.py": "1", "ü.py": "2"})
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    machine.zm("sync")
    briefing = machine.zm("brief")
    assert "HAND-OFF from Git, just now, on branch holds" in briefing and 'Keep "holds" $(longer)' in briefing
    assert "Files edited: a b.py, ü.py" in briefing and b"quokka" not in machine.stored_bytes()


def test_staged_private_blocks_bring_a_warning_and_no_failure(machine):
    machine.install("git")
    done = commit(machine, **{"my *notes.md": "<PRIVATE>pin</PRIVATE>", "doc.md": "Use `<private>` tags."})
    assert (done.returncode, done.stderr) == (0, "zero-memory: this commit holds a <private> block, in my *notes.md\n")
    assert commit(machine, "Other work").stderr == commit(machine, **{"my *notes.md": "gone"}).stderr == ""


def test_the_warning_agrees_with_redaction_on_what_is_a_private_block(machine):
    texts = [
        "List<Private> items;",
        "Map<Private, int> m = parse::<Private>();",
        "ssh -i <private key> host",
        "<private />",
        "Close it with `</private>`.",
        "pin<private>1234",
        "Note: <Private>1234",
        "pin<Private>\n1234\n</Private>",
        '<private reason="pin">1234',
    ]
    machine.install("git")
    warnings = commit(machine, **{f"{number}.txt": text for number, text in enumerate(texts)}).stderr
    warned = [text for number, text in enumerate(texts) if f"in {number}.txt" in warnings]
    assert warned == [text for text in texts if redact(text) != text] == texts[5:]


@pytest.mark.parametrize("kind", ["shell", "python", "link"])
def test_an_earlier_hook_runs_under_its_name_decides_and_is_restored(capturing, kind):
    hooks, project = capturing.project / ".git/hooks", capturing.project
    shell = b"#!/bin/sh -e\n# caf\xe9\n" + NOTING.encode() + b"test ! -e veto"
    if kind == "link":
        write_hook(project / "check", shell)
        (hooks / "pre-commit").symlink_to("../../check")
    else:
        arguments = f"['sh', '-c', {NOTING + 'test ! -e veto'!r}, sys.argv[0]]"
        python = f"#!{sys.executable}\nimport os, sys\nos.execv('/bin/sh', {arguments})"
        write_hook(hooks / "pre-commit", shell if kind == "shell" else python)

    def state():
        return {
            file: (file.is_symlink(), file.stat().st_mode, file.read_bytes()) for file in project.glob(".git/hooks*/*")
        }

    before = state()
    capturing.install("git")
    assert capturing.json("install", "git", "--no-model")["changed"] == []
    assert "<private>" in commit(capturing, **{"notes.md": "<private>pin</private>"}).stderr
    assert (project / "ran").read_text() == f"pre-commit {project}\n" and len(capturing.captured("assistant")) == 1
    (project / "veto").touch()
    assert commit(capturing).returncode == 1
    capturing.zm("uninstall", "git")
    assert state() == before and [path.name for path in project.glob(".git/*zero-memory")] == []


def test_a_tracked_hooks_folder_gets_no_path_of_this_machine(capturing):
    write_hook(hook := capturing.project / ".githooks/pre-commit", "#!/usr/bin/env bash\nexit 0\n")
    capturing.git("add", ".githooks")
    capturing.git("config", "core.hooksPath", ".githooks")
    commit(capturing)
    assert "Commit our line in" in capturing.zm("install", "git", "--no-model")
    assert str(capturing.root) not in hook.read_text() and sys.prefix not in hook.read_text()
    commit(capturing, "Use the other hooks")
    assert "Use the other hooks" in capturing.captured("assistant")[0]
    capturing.zm("uninstall", "git")
    assert capturing.git("status", "--porcelain") == b""


def test_hooks_for_all_repositories_act_only_in_those_that_asked(machine):
    machine.git("config", "--global", "core.hooksPath", "~/hooks")
    asked, not_asked = machine.repository("asked"), machine.repository("other")
    machine.zm("capture", "on", "--all")
    machine.install("git").zm("install", "git", "--no-model", cwd=asked)
    machine.zm("uninstall", "git", "--project", ".")
    for folder in (machine.project, asked, not_asked):
        assert commit(machine, f"In {folder.name}", cwd=folder).returncode == 0
    assert [text.partition(": ")[2] for text in machine.captured("assistant")] == ["In asked"]
    machine.zm("uninstall", "--all")
    assert not (machine.home / "hooks").exists()


def test_a_worktree_shares_the_hooks_and_a_rebase_is_not_new_work(capturing):
    tree = capturing.root / "tree"
    capturing.git("worktree", "add", "-qb", "side", tree)
    capturing.zm("install", "git", "--no-model", cwd=tree)
    commit(capturing, "On the side", cwd=tree)
    commit(capturing, "On main", **{"other.py": "1"})
    capturing.git("rebase", "main", cwd=tree)
    assert len(capturing.captured("assistant")) == 2
    assert "on branch side" in capturing.zm("brief", cwd=tree)


def test_a_commit_survives_a_deleted_installation(machine):
    machine.install("git")
    script = machine.project / ".git/zero-memory/post-commit"
    script.write_text(script.read_text().replace("hook.py", "gone.py"))
    done = commit(machine)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_commit_that_no_daemon_took_is_taken_later(capturing):
    capturing.install("git").zm("daemon", "stop")
    with (capturing.paths.state / "start.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert commit(capturing, "Rename the wombat").returncode == 0
        assert b"wombat" not in capturing.stored_bytes()
    assert "Rename the wombat" in capturing.captured("assistant")[0]


def test_outside_a_repository_it_is_refused(machine):
    assert "not in a repository" in machine.refusal("install", "git", cwd=machine.home)


def test_the_hooks_follow_a_hooks_path_that_is_set_later(machine):
    machine.install("git").git("config", "core.hooksPath", "tools/hooks")
    assert "Fixed: git config" in machine.zm("doctor", "--fix")
    assert (machine.project / "tools/hooks/post-commit").exists() and machine.git("status", "--porcelain") == b""
    assert not (machine.project / ".git/hooks/post-commit").exists()


def test_a_shell_script_that_another_language_reads_too_is_not_edited(machine):
    hook = machine.project / ".git/hooks/pre-commit"
    write_hook(hook, script := f"#!/bin/sh\n'''exec' {sys.executable} \"$0\" \"$@\"\n' '''\nopen('ran', 'w')\n")
    machine.install("git")
    assert commit(machine).returncode == 0 and (machine.project / "ran").exists()
    machine.zm("uninstall", "git")
    assert hook.read_text() == script


def test_a_hook_is_not_parted_from_its_helpers(machine):
    write_hook(machine.project / ".git/hooks/pre-commit", f"#!{sys.executable}\nimport checks\n")
    write_hook(machine.project / ".git/hooks/checks.py", "")
    assert "Have it run this line" in machine.refusal("install", "git")
    assert commit(machine).returncode == 0


def test_an_earlier_hook_outlives_the_deletion_of_ours(machine):
    hook = machine.project / ".git/hooks/pre-commit"
    write_hook(hook, script := f"#!{sys.executable}\nraise SystemExit(1)\n")
    machine.install("git")
    hook.unlink()
    assert commit(machine.install("git")).returncode == 1
    hook.unlink()
    machine.zm("uninstall", "git")
    assert hook.read_text() == script
