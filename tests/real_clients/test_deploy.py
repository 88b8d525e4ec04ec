import shutil
import subprocess
import sys

from support.machine import CHECKOUT, NETWORK, model_folder
from support.real_clients import drive
from support.team_server import TeamServer
from zm import __version__


def test_the_deploy_scripts_leave_an_installation_that_outlives_the_checkout(new_machine):
    machine = new_machine("it's my $HOME")
    checkout = shutil.copytree(CHECKOUT, machine.root / "check out", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    origin = machine.root / "origin"
    shutil.copytree(checkout, origin)
    for folder, steps in (
        (origin, [["add", "-A"], ["commit", "-qm", "All"]]),
        (checkout, [["remote", "add", "origin", origin.as_uri()]]),
    ):
        for step in (["init", "-q"], *steps):
            machine.git(*step, cwd=folder)
    environment = machine.env | NETWORK | {"PYTHON": sys.executable, "HF_HUB_CACHE": str(model_folder().parents[2])}
    with TeamServer(new_machine()) as server:
        for client, flags in (("claude", []), ("codex", ["--server", server.url])):
            done = subprocess.run(
                [checkout / f"scripts/deploy-zm-{client}.sh", *flags], env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            assert "the installed hook gets a briefing" in done.stdout and "zm capture on" in done.stdout
    assert done.stdout.endswith("</zero-memory>\n")
    assert "/hooks" in done.stdout and f"Connected to {server.url}/mcp" in done.stdout
    shutil.rmtree(checkout)

    machine.command = [str(machine.home / ".local/bin/zm")]
    assert "server extra" in machine.refusal("serve")
    machine.zm("daemon", "stop")
    status = machine.json("status")
    assert (status["search"], status["server"]["state"]) == ("hybrid", "server-down")
    assert [client["last_seen"] for client in status["clients"] if client["installed"]] == [None, None]
    machine.zm("Prices are integer cents.")
    for client in ("claude", "codex"):
        assert "Prices are integer cents." in drive(machine, client, "Hello there").first

    # An upgrade comes from the clone's remote, and one that fails changes nothing.
    version, hook = origin / "watcher/zm/__init__.py", machine.hook_command("claude", "Stop")
    assert "not there" in machine.refusal("upgrade", checkout)
    (origin / "watcher/zm/daemon/app.py").write_text("raise SystemExit\n")
    machine.git("commit", "-qam", "Break the daemon", cwd=origin)
    assert "does not work" in machine.refusal("upgrade", env=NETWORK) and machine.recalled("prices")
    machine.git("reset", "-q", "--hard", "HEAD~1", cwd=origin)
    version.write_text(version.read_text().replace(__version__, "9.0.0"))
    machine.git("commit", "-qam", "A new version", cwd=origin)
    (machine.home / ".claude/rules/zero-memory.md").unlink()
    assert (
        machine.json("upgrade", "--server", env=NETWORK)["version"]
        == machine.json("status")["daemon"]["version"]
        == "9.0.0"
    )
    assert (machine.home / ".claude/rules/zero-memory.md").exists() and machine.hook_command("claude", "Stop") == hook
    assert "Prices are integer cents." in machine.hook("claude", "SessionStart", "new").for_model
    assert machine.json("admin", "list-users")["users"] == []


def test_an_exported_bundle_installs_with_no_network_and_refuses_what_does_not_fit(new_machine):
    exporter, machine = new_machine().with_model(), new_machine("дом и 'сад'")
    bundle = machine.root / "a bundle"
    exporter.zm("bundle", "export", bundle)
    assert "not an empty folder" in exporter.refusal("bundle", "export", bundle)
    nowhere = "http://127.0.0.1:9"
    offline = machine.env | {
        "PYTHON": sys.executable,
        "PIP_NO_INDEX": "1",
        "https_proxy": nowhere,
        "http_proxy": nowhere,
    }

    def deploy(client):
        return subprocess.run([bundle / f"deploy-zm-{client}.sh"], env=offline, capture_output=True, text=True)

    for name, said in (("PLATFORM", "This bundle is for"), ("model/tokenizer.json", "checksums")):
        original = (bundle / name).read_bytes()
        (bundle / name).write_bytes(b"other" + original)
        assert said in deploy("claude").stderr and not any(machine.home.iterdir())
        (bundle / name).write_bytes(original)
    done = deploy("claude")
    assert done.returncode == 0, done.stderr
    shutil.rmtree(bundle)

    machine.command = [str(machine.home / ".local/bin/zm")]
    machine.zm("daemon", "stop")
    machine.zm("Prices are integer cents.")
    assert machine.json("status")["search"] == "hybrid" and "No problems" in machine.zm("doctor")
    assert "python3." not in machine.hook_command("claude", "Stop")
    assert "Prices are integer cents." in drive(machine, "claude", "Hello there").first
