"""Claude Code as a text function. It runs in the user's own home, whose settings choose its login and provider."""

import json
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from zm.clients.lending.program import Program, last_line, settings_in
from zm.clients.records import embedded_object
from zm.learning.asking.provider import SYSTEM_PROMPT, Tick

_CLOUD = re.compile(r"CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE)")
_OF_CLOUDS = re.compile(r"(?:AWS|GOOGLE|GCLOUD|VERTEX|AZURE|CLOUD_ML|CLOUDSDK)_\w+")
_BARE = ("--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence")


class Claude(Program):
    name, title = "claude", "Claude Code"
    own_variables = (
        r"ANTHROPIC_\w+|CLAUDE_CONFIG_DIR|DISABLE_(?:TELEMETRY|ERROR_REPORTING|AUTOUPDATER)"
        r"|CLAUDE_CODE_(?:USE_\w+|SKIP_\w+|CLIENT_\w+|DISABLE_\w+|OAUTH_TOKEN|MAX_RETRIES)"
    )
    project_files = (".claude/settings.json", ".claude/settings.local.json", ".envrc")
    other_provider = rf"ANTHROPIC_(?:\w*BASE_URL|API_KEY|AUTH_TOKEN)|{_CLOUD.pattern}|apiKeyHelper|CLAUDE_CONFIG_DIR"

    @cached_property
    def _in_force(self) -> dict[str, Any]:
        """Returns the variables as Claude Code sees them, with those of its settings on top."""
        home = Path(self._environment.get("CLAUDE_CONFIG_DIR") or self._user_home / ".claude")
        in_settings = settings_in(home / "settings.json").get("env")
        return {**self._environment, **(in_settings if isinstance(in_settings, dict) else {})}

    @cached_property
    def _cloud(self) -> str | None:
        chosen = (_CLOUD.fullmatch(name) for name, value in self._in_force.items() if value not in ("", "0", "false"))
        return next((each[1].title() for each in chosen if each), None)

    def _is_own(self, name: str) -> bool:
        return super()._is_own(name) or bool(self._cloud and _OF_CLOUDS.fullmatch(name))

    def _route(self) -> str:
        return self._cloud or str(self._in_force.get("ANTHROPIC_BASE_URL") or "Anthropic")

    def _ask(self, request: str, schema: Mapping[str, Any], tick: Tick) -> str:
        arguments = ["--print", *_BARE, "--system-prompt", SYSTEM_PROMPT, "--output-format", "json"]
        arguments += ["--json-schema", json.dumps(schema), *(["--model", self._model] if self._model else [])]
        ended = self._run(arguments, request, tick, CLAUDE_CODE_DISABLE_ATTACHMENTS="1")
        reply = embedded_object(last_line(ended.output))
        if ended.status or reply.get("is_error") or not reply:
            raise self._failure(str(reply.get("result") or last_line(ended.errors) or reply.get("subtype") or ""))
        return json.dumps(reply["structured_output"]) if "structured_output" in reply else str(reply.get("result"))
