"""Gemini CLI as a text function. In the user's own home it would send GEMINI.md and keep a transcript."""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from zm.clients.lending.program import Program, keep_renewed, last_line, link_all, settings_in
from zm.clients.records import embedded_object
from zm.learning.asking.provider import SYSTEM_PROMPT, Tick

_LOGIN_FILES = (".env", "oauth_creds.json", "google_accounts.json", "gemini-credentials.json")
_SETTINGS = {
    # Google refuses a request whose list of tools is empty. This one can see only an empty folder.
    "tools": {"core": ["list_directory"]},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
    "context": {"includeDirectoryTree": False},
    "general": {"enableAutoUpdate": False},
    "privacy": {"usageStatisticsEnabled": False},
}


class Gemini(Program):
    name, title = "gemini", "Gemini CLI"
    own_variables = r"GEMINI_(?:API_\w+|MODEL|CLI_HOME|CLI_CUSTOM_HEADERS)|GOOGLE_\w+|CODE_ASSIST_\w+"
    project_files = (".gemini/settings.json", ".gemini/.env", ".envrc")
    other_provider = r"selectedType|GOOGLE_\w+_BASE_URL|GOOGLE_GENAI_USE_VERTEXAI"

    @cached_property
    def _home(self) -> Path:
        return Path(self._environment.get("GEMINI_CLI_HOME") or self._user_home, ".gemini")

    @cached_property
    def _auth(self) -> dict[str, Any]:
        return dict(settings_in(self._home / "settings.json").get("security", {}).get("auth", {}))

    def _route(self) -> str:
        is_vertex = self._auth.get("selectedType") == "vertex-ai"
        url = self._environment.get("GOOGLE_VERTEX_BASE_URL" if is_vertex else "GOOGLE_GEMINI_BASE_URL")
        return url or ("Vertex AI" if is_vertex else "Google")

    def _ask(self, request: str, schema: Mapping[str, Any], tick: Tick) -> str:
        home, system = self._scratch / "home", self._scratch / "system.md"
        links = list(link_all([self._home / name for name in _LOGIN_FILES], home / ".gemini"))
        (home / ".gemini/settings.json").write_text(json.dumps(_SETTINGS | {"security": {"auth": self._auth}}))
        system.write_text(SYSTEM_PROMPT)
        arguments = ["--model", self._model or "flash", "--extensions", "none", "--allowed-mcp-server-names", "none"]
        try:
            ended = self._run(
                [*arguments, "--output-format", "json", "--prompt", "Answer in JSON."],
                request,
                tick,
                GEMINI_CLI_HOME=str(home),
                GEMINI_CLI_TRUST_WORKSPACE="true",
                GEMINI_SYSTEM_MD=str(system),
            )
        finally:
            keep_renewed(links)
        reply = embedded_object(ended.output[max(ended.output.find("{"), 0) :])
        if ended.status or not isinstance(reply.get("response"), str):
            error = (reply or embedded_object(ended.errors[ended.errors.rfind("\n{") + 1 :])).get("error")
            raise self._failure(str(error.get("message")) if isinstance(error, dict) else last_line(ended.errors))
        return str(reply["response"])
