"""Runs the code blocks of docs/boot.md on the real SDKs."""

import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from support.machine import CHECKOUT
from support.mock_model import SUMMARY, MockModel
from support.process_list import in_no_arguments

PINS, SDKS = Path(__file__).with_name("sdks"), CHECKOUT / ".cache/sdks"
RECIPES = re.findall(r"^### (.*)\n\n```(\w+)\n((?s:.*?))```", (CHECKOUT / "docs/boot.md").read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def sdks():
    SDKS.mkdir(parents=True, exist_ok=True)
    pins = b"".join(file.read_bytes() for file in sorted(PINS.iterdir()))
    with (SDKS / "installed").open("a+b") as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        if (SDKS / "installed").read_bytes() != pins:
            shutil.copy(PINS / "package.json", SDKS)
            for command in (
                [sys.executable, "-m", "venv", "--clear", SDKS / "python"],
                [SDKS / "python/bin/python", "-m", "pip", "install", "--quiet", "-r", PINS / "requirements.txt"],
                ["npm", "install", "--prefix", SDKS, "--no-audit", "--no-fund", "--ignore-scripts"],
            ):
                subprocess.run(command, check=True)
            record.truncate(0)
            record.write(pins)


def test_every_recipe_is_found():
    assert len(RECIPES) == 4


@pytest.mark.parametrize(("language", "code"), [each[1:] for each in RECIPES], ids=[each[0] for each in RECIPES])
def test_a_recipe_briefs_the_model(sdks, machine, language, code):
    machine.remember("Invoices round half to even")
    file = machine.root / ("recipe.py" if language == "python" else "recipe.mts")
    file.write_text(code)
    (machine.root / "node_modules").symlink_to(SDKS / "node_modules")
    runner = SDKS / ("python/bin/python" if language == "python" else "node_modules/.bin/tsx")
    with MockModel([], machine.project) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        folders = [os.path.dirname(sys.executable), os.path.dirname(shutil.which("node")), os.defpath]
        environment = {
            "PATH": os.pathsep.join(folders),
            "MODEL": "mock",
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "OPENAI_API_KEY": "mock-key",
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "mock-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": str(machine.root),
            "TSX_DISABLE_CACHE": "1",
        }
        options = {"cwd": machine.project, "env": machine.env | environment, "stdin": subprocess.DEVNULL}
        with in_no_arguments("Invoices round"):
            done = subprocess.run([runner, file], capture_output=True, text=True, timeout=120, **options)
        model.shutdown()
    assert done.returncode == 0 and done.stdout.strip() in ("Done.", SUMMARY), done.stderr
    assert json.dumps(model.requests[-1]).count("Invoices round half to even") == 1
