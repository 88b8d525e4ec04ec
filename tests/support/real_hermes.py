"""Runs the real Hermes on a terminal, in a scratch home, against the mock model."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import tempfile
import termios
import threading
import time
from contextlib import suppress
from pathlib import Path

from support.machine import CHECKOUT
from support.mock_model import MockModel
from support.real_clients import Run
from support.resources import need

PROGRAM = CHECKOUT / ".cache/hermes/bin/hermes"
_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[=>])")
_PASTE_ON, _PASTE_OPENS, _PASTE_CLOSES = b"\x1b[?2004h", "\x1b[200~", "\x1b[201~"
_SECONDS = 240


def _overlay(url):
    """Wins over config.yaml key by key, and leaves that file as it is."""
    model = {
        "provider": "custom",
        "default": "mock",
        "base_url": f"{url}/v1",
        "api_key": "x",
        "context_length": 128_000,
    }
    return {
        "model": model,
        "model_catalog": {"enabled": False},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "auxiliary": {"title_generation": {"enabled": False}},
        "agent": {"verify_on_stop": False},  # It would ask the model again after each edit.
        "approvals": {"destructive_slash_confirm": False},
        "display": {"busy_input_mode": "queue"},
        "onboarding": {"seen": {"busy_input_prompt": True, "tool_progress_prompt": True}},
        "mcp_discovery_timeout": 30,
    }


def drive_hermes(machine, lines, script=(), *, flags=(), env=None, **settings):
    """`lines` are typed one after another: prompts and slash commands."""
    need("hermes")
    with tempfile.TemporaryDirectory(prefix="zm-") as overlay, MockModel(script, machine.project) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        Path(overlay, "config.yaml").write_text(json.dumps(_overlay(model.url) | settings))
        environment = {
            "TERM": "xterm",
            "PROMPT_TOOLKIT_NO_CPR": "1",
            "HERMES_MANAGED_DIR": overlay,
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "OPENAI_API_KEY": "x",
            # Whatever else it would fetch goes to the mock, which refuses.
            "HTTP_PROXY": model.url,
            "HTTPS_PROXY": model.url,
            "NO_PROXY": "127.0.0.1,localhost",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        try:
            output = _type_into(
                [PROGRAM, "chat", *flags], machine.project, machine.env | environment | (env or {}), lines
            )
        finally:
            model.shutdown()
    return Run("hermes", model.requests, output)


def _type_into(command, cwd, environment, lines):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 200))
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    process = subprocess.Popen(command, cwd=cwd, env=environment, start_new_session=True, **streams)
    os.close(theirs)
    screen, deadline = bytearray(), time.monotonic() + _SECONDS

    def read_until(is_done):
        with suppress(OSError):  # It has closed the terminal.
            while not is_done() and time.monotonic() < deadline:
                if select.select([ours], [], [], 0.05)[0]:
                    screen.extend(os.read(ours, 1 << 16))
                elif process.poll() is not None:
                    return

    try:
        read_until(lambda: _PASTE_ON in screen)
        for keys in (keys for line in [*lines, "/exit"] for keys in (_PASTE_OPENS + line + _PASTE_CLOSES, "\r")):
            os.write(ours, keys.encode())
            settled = time.monotonic() + 0.2
            read_until(lambda settled=settled: time.monotonic() > settled)
        read_until(lambda: False)
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        os.close(ours)
    output = _ESCAPES.sub("", screen.decode(errors="replace"))
    assert process.returncode == 0, output
    return output
