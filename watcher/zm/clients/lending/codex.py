"""Codex as a text function. It keeps the user's config, which may name a company's gateway."""

import json
import tomllib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from zm.base.errors import InvalidInput
from zm.base.files import read_text_file
from zm.clients.lending.program import Program, keep_renewed, last_line, link_all
from zm.clients.records import embedded_object
from zm.learning.asking.provider import SYSTEM_PROMPT, ProviderFailed, Tick

_FEATURES_OFF = """
    hooks plugins apps shell_tool multi_agent goals view_image image_generation sleep_tool shell_snapshot memories
    browser_use computer_use daemon_auto_start unbounded_connection_retries
""".split()  # noqa: SIM905
_SETTINGS = (
    'approval_policy="never"',
    'web_search="disabled"',
    'developer_instructions=""',
    "notify=[]",
    "agents.enabled=false",
    "project_doc_max_bytes=0",
    "tools.update_plan.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    "skills.include_instructions=false",
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "otel.log_user_prompt=false",
)
# A model's entry in the catalog brings tools that no setting removes.
_WITHOUT_TOOLS: dict[str, object] = {
    **dict.fromkeys(("tool_mode", "multi_agent_version", "apply_patch_tool_type")),
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}


class Codex(Program):
    name, title = "codex", "Codex"
    own_variables = r"OPENAI_\w+|CODEX_(?:HOME|API_KEY|ACCESS_TOKEN|CA_CERTIFICATE|OSS_\w+)"
    project_files = (".codex/config.toml", ".envrc")
    other_provider = r"model_provider|(?i:openai_base_url)|CODEX_(?:HOME|API_KEY)"

    @cached_property
    def _home(self) -> Path:
        return Path(self._environment.get("CODEX_HOME") or self._user_home / ".codex")

    @cached_property
    def _config(self) -> dict[str, Any]:
        file = self._home / "config.toml"
        try:
            return tomllib.loads(read_text_file(file).text.removeprefix("\ufeff"))
        except (InvalidInput, tomllib.TOMLDecodeError):
            raise ProviderFailed(f"{file} cannot be read, and might name another provider. Fix it first.") from None

    @cached_property
    def _provider(self) -> dict[str, Any]:
        return dict(self._config.get("model_providers", {}).get(self._config.get("model_provider"), {}))

    def _is_own(self, name: str) -> bool:
        named = [self._provider.get("env_key"), *self._provider.get("env_http_headers", {}).values()]
        is_on_aws = "bedrock" in self._config.get("model_provider", "")
        return super()._is_own(name) or name in named or (is_on_aws and name.startswith("AWS_"))

    def _route(self) -> str:
        url = self._provider.get("base_url") or self._config.get("openai_base_url")
        name = self._config.get("model_provider", "openai")
        return str(url or ("OpenAI" if name == "openai" else name))

    def _ask(self, request: str, schema: Mapping[str, Any], tick: Tick) -> str:
        # A home of links leaves out the user's AGENTS.md and skills. A login in the keyring is tied to the real one.
        is_in_keyring = self._config.get("cli_auth_credentials_store", "file") != "file"
        home = self._home if is_in_keyring else self._scratch / "home"
        files = [self._home / name for name in ("config.toml", "managed_config.toml", "auth.json", ".env")]
        links = [] if is_in_keyring else list(link_all(files, home))
        try:
            ended = self._run(self._arguments(schema, tick, home), request, tick, CODEX_HOME=str(home))
        finally:
            keep_renewed([each for each in links if each[0].name == "auth.json"])
        if ended.status:
            raise self._failure(last_line(ended.errors).removeprefix("ERROR: "))
        return ended.output

    def _arguments(self, schema: Mapping[str, Any], tick: Tick, home: Path) -> list[str]:
        def said(*arguments: str) -> str:
            return self._run(arguments, "", tick, CODEX_HOME=str(home)).output

        def file(name: str, text: str) -> str:
            (self._scratch / name).write_text(text, encoding="utf-8")
            return str(self._scratch / name)

        # An unknown feature is an error, and they come and go between versions.
        features = {line.split()[0] for line in said("features", "list").splitlines() if line.strip()}
        catalog = embedded_object(said("debug", "models", "--bundled"))
        if "shell_tool" not in features or not catalog.get("models"):
            raise ProviderFailed("This Codex cannot be run without its tools. Upgrade it, or choose another provider.")
        catalog["models"] = [model | _WITHOUT_TOOLS for model in catalog["models"]]
        servers = ", ".join(f"{json.dumps(name)}={{enabled=false}}" for name in self._config.get("mcp_servers", {}))
        settings = [
            *_SETTINGS,
            f"mcp_servers={{{servers}}}",
            f"model_instructions_file={json.dumps(file('system.md', SYSTEM_PROMPT), ensure_ascii=False)}",
            f"model_catalog_json={json.dumps(file('models.json', json.dumps(catalog)), ensure_ascii=False)}",
        ]
        return [
            *("exec", "--ephemeral", "--ignore-rules", "--skip-git-repo-check", "--sandbox", "read-only"),
            *(word for feature in _FEATURES_OFF if feature in features for word in ("--disable", feature)),
            *(word for setting in settings for word in ("-c", setting)),
            *(["--model", self._model] if self._model else []),
            *("--output-schema", file("schema.json", json.dumps(schema)), "-"),
        ]
