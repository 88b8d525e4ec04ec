"""A release installs with each of the usual tools, outside the checkout, and briefs a real client.

On the oldest Python, one of them has the oldest dependencies that are allowed.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from support.machine import CHECKOUT, NETWORK, Machine
from support.real_clients import drive
from support.viewer import running_viewer

TOOLS = Path(sys.executable).parent


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """Without other arguments, build makes the sdist and then the wheel from that."""
    builder = Machine(tmp_path_factory.mktemp("release"))
    shutil.copytree(CHECKOUT, builder.project, ignore=shutil.ignore_patterns(".*", "__pycache__"), dirs_exist_ok=True)
    shutil.copy(CHECKOUT / ".gitignore", builder.project)
    builder.git("add", "-A")
    builder.git("commit", "-qm", "Release")
    run(TOOLS / "pyproject-build", "--outdir", builder.root, builder.project, env=builder.env | NETWORK)
    return {"wheel": str(next(builder.root.glob("*.whl"))), "git": f"git+{builder.project.as_uri()}"}


@pytest.mark.parametrize(
    ("tool", "source"), [(tool, source) for tool in ("pip", "pipx", "uv") for source in ("wheel", "git")]
)
def test_it_installs_and_briefs(machine, releases, tool, source):
    caches = {"PIP_CACHE_DIR": str(CHECKOUT / ".cache/pip"), "UV_CACHE_DIR": str(CHECKOUT / ".cache/uv")}
    options = {
        "env": machine.env | NETWORK | caches | {"PIP_NO_COMPILE": "1", "UV_LINK_MODE": "copy"},
        "cwd": machine.home,
    }
    python, programs = os.path.realpath(sys.executable), machine.home / ".local/bin"
    if tool == "pip":
        programs = machine.home / "venv/bin"
        run(python, "-m", "venv", "venv", **options)
        oldest = (
            ["--constraint", CHECKOUT / ".ci/lowest.txt"] if source == "wheel" and sys.version_info < (3, 12) else []
        )
        run(programs / "pip", "install", *oldest, releases[source], **options)
    else:
        verb = ["install"] if tool == "pipx" else ["tool", "install"]
        run(TOOLS / tool, *verb, "--python", python, releases[source], **options)
    machine.command = [str(programs / "zm")]
    machine.install("claude").remember("Prices are integer cents.")
    assert str(CHECKOUT) not in machine.hook_command("claude", "SessionStart")
    assert drive(machine, "claude", "Hello there").first.count("Prices are integer cents.") == 1
    with running_viewer(machine) as link:
        assert "Prices are integer cents." in httpx.get(link("memories"), trust_env=False, timeout=60).text
