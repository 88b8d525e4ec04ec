"""Runs a client other than Claude Code, Codex and Hermes once, in a scratch home, against a scripted model.

The steps of a script are those of mock_model.py. Tools are picked from those that a request offers.
"""

import json
import os
import re
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

from support.machine import CHECKOUT
from support.mock_model import NORMAL_TOKENS, Handler, MockModel, chat_completion
from support.real_clients import PROGRAMS, Run, run_to_end
from support.resources import need

IN_CI = ["gemini", "copilot", "opencode", "pi", "qwen"]
OUTSIDE_CI = ["opencode2", "kilo", "cline"]
# `scripts/test --more-clients` installs them, and sets this.
HAS_MORE = bool(os.environ.get("MORE_CLIENTS"))
DRIVEN = IN_CI + (OUTSIDE_CI if HAS_MORE else [])

_FOLDERS = dict.fromkeys(OUTSIDE_CI, CHECKOUT / ".cache/more-clients/node_modules/.bin")
_FOLDERS["aider"] = CHECKOUT / ".cache/aider/bin"
_MODEL = "mock-model"
_TOOL_NAMES = {
    "shell": ("run_shell_command", "bash", "shell", "run_commands"),
    "read": ("read_file", "view", "read", "read_files"),
    "write": ("write_file", "create", "write", "editor"),
}
# OpenCode 2 fails on a summary without its headings.
_SUMMARY = "\n\n".join(
    f"## {heading}\n- Mock summary." for heading in ("Objective", "Important Details", "Work State", "Next Move")
)


def _offered(body):
    tools = [
        each for tool in body.get("tools") or () for each in tool.get("functionDeclarations") or [tool["function"]]
    ]
    return {each["name"]: each.get("parameters") or each.get("parametersJsonSchema") or {} for each in tools}


def _is_side_request(body):
    """For a title or a summary. Copilot CLI and OpenCode 2 offer their tools there too."""
    last = json.dumps((body.get("messages") or body["contents"])[-1])
    return not body.get("tools") or bool(
        re.search(r"detailed summary of|<state_snapshot>|## Objective.*## Work State.*template", last)
    )


def _summary_for(body):
    return f"<state_snapshot>{_SUMMARY}</state_snapshot>" if "<state_snapshot>" in json.dumps(body) else _SUMMARY


def _call(step, offered, cwd):
    if "tool" in step:
        return step["tool"]["name"], step["tool"].get("input", {})
    if "mcp" in step:
        tool, arguments = step["mcp"]["tool"], step["mcp"]["arguments"]
        name = next((name for name in offered if re.search(rf"(?:^|zero.memory[-_]+){tool}$", name)), None)
        script = {"code": f'return await tools["zero-memory"].{tool}({json.dumps(arguments)})'}
        return (name, arguments) if name else ("execute", script)
    kind = next((kind for kind in _TOOL_NAMES if kind in step), None)
    if kind is None:
        return None
    name = next(name for name in _TOOL_NAMES[kind] if name in offered)
    if kind == "shell":
        values = {"command": step["shell"], "commands": [step["shell"]], "description": "Scripted"}
    else:
        given = step["write"] if kind == "write" else {"path": step["read"]}
        path = os.path.join(cwd, given["path"])
        values = dict.fromkeys(("path", "file_path", "filePath"), path) | {"files": [{"path": path}]}
        values |= dict.fromkeys(("content", "file_text", "new_text"), given.get("content"))
    return name, {key: value for key, value in values.items() if key in offered[name]["properties"]}


class _Handler(Handler):
    def do_GET(self):
        self.reply("application/json", json.dumps({"object": "list", "data": [{"id": _MODEL, "object": "model"}]}))

    def do_POST(self):
        body, model = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        if ":countTokens" in self.path:
            self.reply("application/json", json.dumps({"totalTokens": NORMAL_TOKENS}))
            return
        with model.lock:
            model.requests.append(body)
            step = {"text": _summary_for(body)} if _is_side_request(body) else model.steps.pop(0) if model.steps else {}
        call = _call(step, _offered(body), model.cwd)
        if "messages" in body:
            # Qwen Code takes the size of the request for a summary as what that summary saves.
            tokens = 126_000 if step.get("compact") or "<state_snapshot>" in step.get("text", "") else NORMAL_TOKENS
            self.reply(*chat_completion(step, call, body.get("stream"), tokens))
            return
        parts = [{"text": step.get("text", "Done.")}] if "text" in step or not call else []
        parts += [{"functionCall": {"name": call[0], "args": call[1]}}] if call else []
        tokens = 900_000 if step.get("compact") else NORMAL_TOKENS
        answer = {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": tokens, "candidatesTokenCount": 5, "totalTokenCount": tokens + 5},
        }
        if ":stream" in self.path:
            self.reply("text/event-stream", f"data: {json.dumps(answer)}\n\n")
        else:
            self.reply("application/json", json.dumps(answer))


def _gemini(url, scratch, machine, cleanup):
    file = machine.home / ".gemini/settings.json"
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
    }
    file.parent.mkdir(exist_ok=True)
    before = file.read_text() if file.exists() else "{}"
    cleanup.callback(file.write_text, before)
    file.write_text(json.dumps(json.loads(before) | settings))
    return ["--model", "gemini-2.5-flash", "--yolo"], {
        "GEMINI_API_KEY": "mock-key",
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    }


def _copilot(url, scratch, machine, cleanup):
    return [], {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_ALLOW_ALL": "true",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": "mock-key",
        "COPILOT_MODEL": _MODEL,
        "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "32000",  # It counts for itself, and compacts near this.
    }


def _pi(url, scratch, machine, cleanup):
    costs = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
    model = {
        "id": _MODEL,
        "name": _MODEL,
        "input": ["text"],
        "cost": costs,
        "contextWindow": 128_000,
        "maxTokens": 4096,
    }
    provider = {"baseUrl": f"{url}/v1", "apiKey": "mock-key", "api": "openai-completions", "models": [model]}
    extension = scratch / "provider.js"
    extension.write_text(f'export default (pi) => pi.registerProvider("mock", {json.dumps(provider)});\n')
    # Or a conversation as short as ours has nothing to summarise.
    (machine.home / ".pi/agent").mkdir(parents=True, exist_ok=True)
    (machine.home / ".pi/agent/settings.json").write_text(json.dumps({"compaction": {"keepRecentTokens": 1}}))
    arguments = ["--extension", extension, "--model", f"mock/{_MODEL}", "--approve"]
    return arguments, {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}


def _qwen(url, scratch, machine, cleanup):
    settings = {
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "model": {"generationConfig": {"contextWindowSize": 150_000}},
        "memory": {"enableManagedAutoMemory": False},
        # As in its interface. With --prompt it would use pipes, and drop what it has not read when the command exits.
        "tools": {"shell": {"enableInteractiveShell": True}},
    }
    (scratch / "defaults.json").write_text(json.dumps(settings))
    return ["--yolo", "--auth-type", "openai", "--model", _MODEL], {
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": "mock-key",
        "QWEN_CODE_SYSTEM_DEFAULTS_PATH": str(scratch / "defaults.json"),
        "QWEN_CODE_NO_RELAUNCH": "true",
    }


def _continue(url, scratch, machine, cleanup):
    """The test has written the user's config.yaml, with MOCK_URL for the model's address."""
    file = machine.home / ".continue/config.yaml"
    cleanup.callback(file.write_text, before := file.read_text())
    file.write_text(before.replace("MOCK_URL", f"{url}/v1"))
    return ["--auto"], {"CONTINUE_API_BASE": url, "CONTINUE_CLI_ENABLE_TELEMETRY": "0", "CONTINUE_METRICS_ENABLED": "0"}


def _opencode_like(prefix, *arguments):
    def recipe(url, scratch, machine, cleanup):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "mock-key"},
            "models": {_MODEL: {"limit": {"context": 128_000, "output": 4096}}},
        }
        config = {"provider": {"mock": provider}, "model": f"mock/{_MODEL}", "small_model": f"mock/{_MODEL}"}
        switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")
        return ["run", *arguments], {
            f"{prefix}_CONFIG_CONTENT": json.dumps(config),
            f"{prefix}_TELEMETRY_LEVEL": "off",
            **{f"{prefix}_DISABLE_{name}": "1" for name in switches},
            "npm_config_offline": "true",  # Its package install at start-up then fails at once.
        }

    return recipe


def _cline(url, scratch, machine, cleanup):
    settings = {"provider": "openai-compatible", "apiKey": "mock-key", "model": _MODEL, "baseUrl": f"{url}/v1"}
    entry = {"settings": settings, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}
    (scratch / "providers.json").write_text(json.dumps({"version": 1, "providers": {"openai-compatible": entry}}))
    return ["--act", "--auto-approve", "true", "--provider", "openai-compatible", "--model", _MODEL], {
        "CLINE_PROVIDER_SETTINGS_PATH": str(scratch / "providers.json"),
        "CLINE_SESSION_BACKEND_MODE": "local",
        "CLINE_NO_AUTO_UPDATE": "1",
        "CLINE_TELEMETRY_DISABLED": "1",
    }


def _aider(url, scratch, machine, cleanup):
    quiet = ["--no-analytics", "--no-check-update", "--no-show-model-warnings", "--no-show-release-notes"]
    arguments = [*quiet, "--no-gitignore", "--yes-always", "--map-tokens", "0", "--model", "gpt-4o"]
    # It would fetch this list of models.
    cache = machine.home / ".aider/caches/model_prices_and_context_window.json"
    cache.parent.mkdir(parents=True)
    cache.write_text(json.dumps({"gpt-4o": {"max_input_tokens": 128_000}}))
    return arguments, {
        "OPENAI_API_BASE": f"{url}/v1",
        "OPENAI_API_KEY": "mock-key",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }


_RECIPES = {  # With the flags for resuming, and those before the prompt.
    "gemini": (_gemini, ["--resume", "latest"], ["--prompt"]),
    "copilot": (_copilot, ["--continue"], ["--prompt"]),
    "pi": (_pi, ["--continue"], ["--print"]),
    "qwen": (_qwen, ["--continue"], ["--prompt"]),
    "continue": (_continue, None, ["--print"]),
    "opencode": (_opencode_like("OPENCODE"), ["--continue"], []),
    "opencode2": (_opencode_like("OPENCODE", "--standalone"), ["--continue"], []),
    "kilo": (_opencode_like("KILO", "--auto"), ["--continue"], []),
    "cline": (_cline, None, []),
    "aider": (_aider, None, ["--message"]),
}


def drive_other(machine, client, prompt, script=(), *, resume=False, flags=()):
    program = _FOLDERS.get(client, PROGRAMS) / {"continue": "cn"}.get(client, client)
    need("clients")
    if client in _FOLDERS:
        need("more-clients")
    machine.zm("daemon", "start")  # Some do not wait that long for a server's tools.
    recipe, resuming, before_prompt = _RECIPES[client]
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="zm-")))
        model = cleanup.enter_context(MockModel(script, machine.project, _Handler))
        threading.Thread(target=model.serve_forever, daemon=True).start()
        cleanup.callback(model.shutdown)
        arguments, environment = recipe(model.url, scratch, machine, cleanup)
        environment |= {
            "PATH": os.pathsep.join([str(PROGRAMS.parent / "node/bin"), "/usr/bin", "/bin"]),
            "PWD": str(machine.project),
            "TMPDIR": str(scratch),
            "NO_COLOR": "1",
            "DO_NOT_TRACK": "1",
        }
        command = [program, *arguments, *(resuming if resume else ()), *flags, *before_prompt, prompt]
        output = run_to_end(command, machine.project, machine.env | environment)
    return Run(client, model.requests, output, _is_side_request)
