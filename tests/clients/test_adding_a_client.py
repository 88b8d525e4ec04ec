"""Follows docs/adding-a-client.md, in a copy of the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from support.machine import CHECKOUT
from support.transcripts import line, stamp


def copy_with_its_own_python(folder):
    for name in ("watcher", "shims", "bundles", "scripts", "docs"):
        shutil.copytree(CHECKOUT / name, folder / name)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    paths = [*(folder / name for name in ("watcher", "shims", "bundles")), sysconfig.get_path("purelib")]
    (next(folder.glob("venv/lib/*/site-packages")) / "copy.pth").write_text("\n".join(map(str, paths)))
    return str(folder / "venv/bin/python")


def test_the_pages_toy_client_is_briefed_and_captured_with_no_change_to_the_core(machine):
    copy = machine.root / "copy"
    python, clients = copy_with_its_own_python(copy), copy / "watcher/zm/clients"
    page = (CHECKOUT / "docs/adding-a-client.md").read_text()
    (clients / "toy.py").write_text(page.partition("```python\n")[2].partition("```")[0])
    table = (clients / "table.py").read_text()
    (clients / "table.py").write_text(
        table.replace("    pi,\n", "    pi,\n    toy,\n").replace("pi.CLIENT", "pi.CLIENT, toy.CLIENT")
    )
    subprocess.run([python, copy / "scripts/generate.py"], check=True, env=machine.env)
    assert (copy / "scripts/deploy-zm-toy.sh").exists() and "| Toy (`toy`)" in (copy / "docs/clients.md").read_text()

    machine.command = [python, "-m", "zm"]
    machine.install("toy").zm("capture", "on")
    machine.remember("Prices are integer cents.")
    where = {"session": "s1", "folder": str(machine.project)}
    log = Path(machine.home, ".toy/logs/s0.jsonl")
    log.parent.mkdir()
    log.write_bytes(
        line(where | {"session": "s0", "toy": "user", "id": "m1", "time": stamp(None), "text": "Add a refund window."})
    )
    assert machine.captured() == ["Add a refund window."]

    config = machine.home / ".toy/config.json"
    command = json.loads(config.read_text())["hooks"]["start"][0]["command"]
    done = subprocess.run(command, shell=True, input=json.dumps(where), env=machine.env, capture_output=True, text=True)
    briefing = json.loads(done.stdout)["context"]
    assert "Prices are integer cents." in briefing and "HAND-OFF from Toy" in briefing
    assert machine.json("doctor")["ok"]
    machine.zm("uninstall", "toy")
    assert not config.exists()
