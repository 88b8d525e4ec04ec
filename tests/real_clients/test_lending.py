"""The real clients as providers for `zm learn`, and Claude Code's own memory folder."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest
import tomlkit

from support.lender import answer, lending, lesson
from support.real_clients import ARGUMENTS, PROGRAMS, TYPED, CodexApp, drive, search_path
from support.transcripts import ClaudeTranscript

PNPM = "Install packages with pnpm."
CANARY = "the canary sings"


def shell_of(machine, client, url):
    """Sets the client up for a gateway at that URL, with instructions of the user's that must not be sent."""
    variables = {"PATH": f"{PROGRAMS}:{search_path()['PATH']}"}
    for file in (".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md", "CLAUDE.md", "GEMINI.md", "secret.txt"):
        (machine.home / file).parent.mkdir(exist_ok=True)
        (machine.home / file).write_text(CANARY)
    if client == "claude":
        return variables | ARGUMENTS[client](url, "", False, ())[1]
    if client == "codex":
        file = machine.home / ".codex/config.toml"
        gateway = {"name": "gateway", "base_url": f"{url}/v1", "env_key": "GATEWAY_KEY", "request_max_retries": 0}
        own = {"model_provider": "gateway", "developer_instructions": CANARY, "analytics": {"enabled": False}}
        config = tomlkit.parse(file.read_text() if file.exists() else "").unwrap()
        file.write_text(tomlkit.dumps(own | config | {"model_providers": {"gateway": gateway}}))
        return variables | {"GATEWAY_KEY": "mock-key"}
    (machine.home / ".gemini/settings.json").write_text('{"security": {"auth": {"selectedType": "gemini-api-key"}}}')
    return variables | {"GEMINI_API_KEY": "mock-key", "GOOGLE_GEMINI_BASE_URL": url}


@pytest.mark.parametrize(("corrected", "briefed"), [("claude", "codex"), ("codex", "claude")])
def test_a_correction_in_one_client_is_in_the_others_next_briefing(installed, corrected, briefed):
    installed.zm("capture", "on")
    correction = "hm, npm broke the lockfile, it's pnpm in this repo"
    if corrected == "claude":
        drive(installed, "claude", correction, variables=TYPED)
    else:
        with closing(CodexApp(installed, [])) as app:
            app.say(correction)
    with lending(answer(lesson(PNPM, "it's pnpm in this repo", kind="convention"))) as lender:
        installed.zm("learn", "on", "--with", corrected, env=shell_of(installed, corrected, lender.url))
        assert installed.json("learn", "run")["learned"] == 1  # From a shell that knows nothing of the gateway.
    assert "zero-memory" not in lender.texts[0].replace("state/zero-memory", "")
    assert f"] {PNPM}" in drive(installed, briefed, "Add a date picker.").first


@pytest.mark.parametrize(
    ("client", "tools"), [("claude", ["StructuredOutput"]), ("codex", []), ("gemini", ["list_directory"])]
)
def test_only_the_digest_leaves_and_the_run_leaves_nothing(installed, client, tools):
    installed.zm("capture", "on", "--all")
    ClaudeTranscript(installed).say(f"use pnpm, as @{installed.home}/secret.txt and @secret.txt say, okapi")
    with lending(answer(lesson(PNPM, "use pnpm"))) as lender:
        said = installed.zm("learn", "on", "--with", client, env=shell_of(installed, client, lender.url))
        assert "sends it to 127.0.0.1" in said
        assert installed.json("learn", "run")["learned"] == 1
    request = lender.requests[0]
    offered = [each for tool in request.get("tools") or () for each in tool.get("functionDeclarations", [tool])]
    assert [each["name"] for each in offered] == tools and "additional_tools" not in json.dumps(request)
    assert "okapi" in lender.texts[0] and CANARY not in "".join(lender.texts)
    installed.zm("sync")
    assert installed.rows("SELECT count(*) FROM work") == [(1,)] and installed.rows("SELECT * FROM sessions") == []
    files = [file for file in installed.home.rglob("*") if file.is_file() and "zero-memory" not in str(file)]
    assert len([file for file in files if b"okapi" in file.read_bytes()]) == 1
    assert not (installed.paths.state / "asking").exists()


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_clients_limit_is_reported_and_loses_nothing(capturing, client):
    ClaudeTranscript(capturing).say("use pnpm to install")
    with lending(429) as lender:
        capturing.zm("learn", "on", "--with", client, env=shell_of(capturing, client, lender.url))
        assert "limit" in capturing.refusal("learn", "run").lower()
    assert capturing.json("learn", "status")["pending"] == 1


def test_a_project_with_a_provider_of_its_own_is_withheld(capturing):
    (capturing.project / ".claude").mkdir()
    (capturing.project / ".claude/settings.json").write_text('{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}}')
    ClaudeTranscript(capturing).say("use pnpm to install")
    with lending() as lender:
        said = capturing.zm("learn", "on", "--with", "claude", env=shell_of(capturing, "claude", lender.url))
        capturing.zm("learn", "run")
    assert "another provider" in said and lender.requests == []


def test_what_claude_code_notes_for_itself_reaches_codex(installed):
    installed.zm("capture", "on")
    installed.git("worktree", "add", "-q", worktree := installed.root / "side.tree")
    told = drive(installed, "claude", "Hello.", cwd=worktree, variables=TYPED).first
    folder = Path(re.search(r"/[^\s`]+/projects/[^\s`/]+/memory", told)[0])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "packages.md").write_text(f"---\nname: packages\ntype: feedback\n---\n{PNPM}\n")
    assert PNPM in drive(installed, "codex", "Add a date picker.").first
