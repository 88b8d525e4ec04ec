"""Runs the real Claude Code or Codex once, in a scratch home, against the mock model."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from support.machine import CHECKOUT
from support.mock_model import MockModel, is_summary_request
from support.resources import need
from zm.api import catalog  # noqa: F401 (it registers the tools)
from zm.api.listing import gateway_of, listed_tools

PROGRAMS = CHECKOUT / ".cache/clients/node_modules/.bin"
# Claude Code then records the run as it does for an app in which a person types, and not as a script's.
TYPED = {"CLAUDE_CODE_ENTRYPOINT": "sdk-ts"}


class Run:
    """What the model was sent. Side requests, which offer no tools, are left out."""

    def __init__(self, client, bodies, output, is_aside=None):
        is_aside = is_aside or partial(is_summary_request, client)
        self.output, self.bodies = output, [body for body in bodies if not is_aside(body)]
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
    settings, environment = _codex_settings(url)
    arguments = ["exec", "--skip-git-repo-check", *settings, *flags, *(["resume", "--last"] if resume else [])]
    return [*arguments, "--", prompt], environment


def _codex_settings(url):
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
    arguments = [word for key, value in settings.items() for word in ("-c", f"{key}={json.dumps(value)}")]
    return arguments, {"MOCK_API_KEY": "mock-key"}


ARGUMENTS = {"claude": _claude, "codex": _codex}


def search_path():
    return {"PATH": os.pathsep.join([os.path.dirname(shutil.which("node")), "/usr/bin", "/bin"])}


@contextmanager
def serving(model):
    with model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()


def drive(machine, client, prompt, script=(), *, resume=False, cwd=None, flags=None, variables=None, status=0):
    need("clients")
    cwd = cwd or machine.project
    if any("mcp" in step for step in script):
        machine.zm("daemon", "start")  # Codex does not wait that long for a server's tools.
    if flags is None:
        flags = CODEX_UNATTENDED if client == "codex" else ()
    with tempfile.TemporaryDirectory(prefix="zm-") as scratch, serving(MockModel(script, cwd)) as model:
        arguments, environment = ARGUMENTS[client](model.url, prompt, resume, flags)
        environment |= {**search_path(), "SHELL": "/bin/bash", "TERM": "dumb", "CLAUDE_CODE_TMPDIR": scratch}
        output = run_to_end([PROGRAMS / client, *arguments], cwd, machine.env | environment | (variables or {}), status)
    return Run(client, model.requests, output)


def run_to_end(command, cwd, environment, status=0):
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
    assert process.returncode == status, output
    return output


class CodexApp:
    """Codex as its editor extension and its app run it: a server that is sent requests, and may ask back."""

    def __init__(self, machine, script, answers=None):
        need("clients")
        self._answers, self._count = answers, 0
        self._stack = ExitStack()
        self.model = self._stack.enter_context(serving(MockModel(script, machine.project)))
        arguments, environment = _codex_settings(self.model.url)
        self._process = subprocess.Popen(
            [PROGRAMS / "codex", "app-server", *arguments],
            env=machine.env | environment | search_path(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.request("initialize", clientInfo={"name": "test", "version": "1"}, capabilities={"experimentalApi": True})
        self._send(method="initialized")
        started = self.request(
            "thread/start", cwd=str(machine.project), approvalPolicy="never", sandbox="danger-full-access"
        )
        self.thread = started["thread"]["id"]

    def close(self):
        self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.stdout.close()
        self._process.wait()
        self._stack.close()

    def say(self, text, mode="default"):
        """Returns the id of the turn, once it has ended."""
        collaboration = {"mode": mode, "settings": {"model": "gpt-5.5"}}
        given = [{"type": "text", "text": text}]
        turn = self.request("turn/start", threadId=self.thread, input=given, collaborationMode=collaboration)
        self._wait(lambda message: message.get("method") == "turn/completed")
        return turn["turn"]["id"]

    def request(self, method, **params):
        self._count += 1
        self._send(id=self._count, method=method, params=params)
        reply = self._wait(lambda message: message.get("id") == self._count and "method" not in message)
        assert "result" in reply, reply
        return reply["result"]

    def _send(self, **message):
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        self._process.stdin.flush()

    def _wait(self, is_wanted):
        while not is_wanted(message := json.loads(self._process.stdout.readline())):
            if message.get("method") == "item/tool/requestUserInput":
                self._send(id=message["id"], result={"answers": self._answers})
        return message


def call(tool, **arguments):
    """A script step that calls one of our tools, through its gateway if it is not listed."""
    if tool not in [each.name for each in listed_tools()]:
        tool, arguments = gateway_of(tool), {"tool": tool, "arguments": arguments}
    return {"mcp": {"server": "zero-memory", "tool": tool, "arguments": arguments}}
