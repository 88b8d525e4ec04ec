"""Runs the real Claude Code or Codex once, in a scratch home, against the mock model."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from contextlib import suppress
from functools import partial

from support.machine import CHECKOUT
from support.mcp_client import McpClient
from support.mock_model import MockModel, is_summary_request
from support.resources import need

PROGRAMS = CHECKOUT / ".cache/clients/node_modules/.bin"


class Run:
    """What the model was sent. Side requests, which offer no tools, are left out."""

    def __init__(self, client, bodies, output, is_aside=None):
        is_aside = is_aside or partial(is_summary_request, client)
        self.output = output
        self.summary_requests = [_text(body) for body in bodies if is_aside(body)]
        self.requests = [_text(body) for body in bodies if not is_aside(body)]

    @property
    def first(self):
        return self.requests[0]

    @property
    def last(self):
        return self.requests[-1]


def _text(value):
    """Every string in a request, unescaped."""
    if isinstance(value, dict):
        value = list(value.values())
    return "\n".join(map(_text, value)) if isinstance(value, list) else str(value)


def _claude(url, prompt, resume, flags):
    arguments = ["--allowedTools", "Bash,Read,Edit,Write,Agent,TaskCreate,TaskUpdate,mcp__zero-memory"]
    arguments += ["--permission-mode", "acceptEdits", "--model", "sonnet", "--print"]
    arguments += ["--output-format", "stream-json", "--verbose", *(["--continue"] if resume else []), *flags]
    environment = {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "mock-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
    }
    return [*arguments, "--", prompt], environment


# Codex's own one-run flags. Without the first, it skips hooks that the person has not trusted.
CODEX_UNATTENDED = ("--dangerously-bypass-hook-trust", "--dangerously-bypass-approvals-and-sandbox")


def _codex(url, prompt, resume, flags):
    settings = {
        "model": "gpt-5.5",
        "model_provider": "mock",
        "model_providers.mock.name": "mock",
        "model_providers.mock.base_url": f"{url}/v1",
        "model_providers.mock.wire_api": "responses",
        "model_providers.mock.env_key": "MOCK_API_KEY",
        "model_providers.mock.request_max_retries": 0,
        "model_providers.mock.stream_max_retries": 0,
        "model_auto_compact_token_limit": 200_000,
        "tools.update_plan.enabled": True,
        "web_search": "disabled",
        "analytics.enabled": False,
        "feedback.enabled": False,
        "otel.metrics_exporter": "none",
        "check_for_update_on_startup": False,
        "features.apps": False,
        "features.remote_plugin": False,
        "features.daemon_auto_start": False,
        "features.daemon_updates": False,
        "features.unbounded_connection_retries": False,
    }
    arguments = ["exec", "--skip-git-repo-check"]
    for key, value in settings.items():
        arguments += ["-c", f"{key}={json.dumps(value)}"]
    arguments += [*flags, *(["resume", "--last"] if resume else [])]
    return [*arguments, "--", prompt], {"MOCK_API_KEY": "mock-key"}


def drive(machine, client, prompt, script=(), *, resume=False, cwd=None, flags=None):
    need("clients")
    cwd = cwd or machine.project
    if any("mcp" in step for step in script):
        # The daemon loads the MCP SDK for its first client, and Codex does not wait long for a server's tools.
        with McpClient(machine):
            pass
    if flags is None:
        flags = CODEX_UNATTENDED if client == "codex" else ()
    with tempfile.TemporaryDirectory(prefix="zm-") as scratch, MockModel(script, cwd) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        arguments, environment = (_claude if client == "claude" else _codex)(model.url, prompt, resume, flags)
        environment |= {
            "PATH": os.pathsep.join([os.path.dirname(shutil.which("node")), "/usr/bin", "/bin"]),
            "SHELL": "/bin/bash",
            "TERM": "dumb",
            "CLAUDE_CODE_TMPDIR": scratch,
        }
        try:
            output = run_to_end([PROGRAMS / client, *arguments], cwd, machine.env | environment)
        finally:
            model.shutdown()
    return Run(client, model.requests, output)


def run_to_end(command, cwd, environment):
    """Returns its output. Whatever it has left in its process group is ended."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
        try:
            process.wait(timeout=180)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        log.seek(0)
        output = log.read()
    assert process.returncode == 0, output
    return output


def call(tool, **arguments):
    """A script step that calls one of our tools."""
    return {"mcp": {"server": "zero-memory", "tool": tool, "arguments": arguments}}
