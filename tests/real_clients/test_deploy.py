import os
import shutil
import subprocess
import sys

from support.machine import CHECKOUT, model_folder
from support.real_clients import drive

# What pip needs to reach its index from behind a proxy or a mirror.
NETWORK = {
    name: value
    for name, value in os.environ.items()
    if name.startswith(("PIP_", "SSL_")) or name.lower().endswith(("_proxy", "_ca_bundle"))
}


def test_the_deploy_scripts_leave_an_installation_that_outlives_the_checkout(new_machine):
    machine = new_machine("it's my $HOME")
    checkout = shutil.copytree(CHECKOUT, machine.root / "check out", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    environment = machine.env | NETWORK | {"PYTHON": sys.executable, "HF_HUB_CACHE": str(model_folder().parents[2])}
    for client in ("claude", "codex"):
        done = subprocess.run(
            [checkout / f"scripts/deploy-zm-{client}.sh"], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert "the installed hook gets a briefing" in done.stdout and "zm capture on" in done.stdout
    assert "/hooks" in done.stdout
    shutil.rmtree(checkout)

    machine.command = [str(machine.home / ".local/bin/zm")]
    machine.zm("daemon", "stop")
    status = machine.json("status")
    assert status["search"] == "hybrid"
    assert [client["last_seen"] for client in status["clients"]] == [None, None]
    machine.zm("Prices are integer cents.")
    for client in ("claude", "codex"):
        assert "Prices are integer cents." in drive(machine, client, "Hello there").first
