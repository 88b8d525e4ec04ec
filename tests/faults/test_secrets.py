"""A secret goes in by every route, and comes out in no byte of any file."""

import json

from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript, CodexRollout

TOKEN = "ghp_" + "Zq8" * 12


def test_no_secret_reaches_any_file(installed):
    installed.zm("capture", "on")
    transcript = ClaudeTranscript(installed, branch=TOKEN)
    transcript.say(f"Use {TOKEN} and <private>my diagnosis</private>", "Set DB_PASSWORD=swordfish9")
    transcript.append(*transcript.tool("Bash", {"command": f"echo {TOKEN}"}, f"Exit code 1\n{'x' * 280} {TOKEN}", True))
    transcript.append(*transcript.tool("TodoWrite", {"todos": [{"content": f"Rotate {TOKEN}"}]}))
    CodexRollout(installed).say(f"Remember that the deploy key is {TOKEN}")
    installed.git("remote", "add", "origin", f"https://dev:{TOKEN}@example.com/shop.git")

    memory_id = installed.remember(f"The build key is {TOKEN}", "--path", TOKEN, "--cue", f"using {TOKEN}")
    installed.zm("rules", "promote", memory_id, "--text", f"Always use {TOKEN}")
    line = {"content": f"Imported {TOKEN}", "paths": [TOKEN], "source": TOKEN, "client": TOKEN, "session_id": TOKEN}
    installed.zm("import", "-", stdin=json.dumps(line))
    (notes := installed.root / f"{TOKEN}.md").write_text(f"# About {TOKEN}\n- The staging key is {TOKEN}\n")
    installed.zm("import", notes)
    with McpClient(installed, name=TOKEN) as agent:
        saved = agent.call("remember", content=f"Saved {TOKEN}")["memory_id"]
        agent.call("challenge", memory_id=saved, reason=f"It holds {TOKEN}", evidence=TOKEN)
        agent.call("link", src=f"key {TOKEN}", dst="billing", type="relates_to")
        agent.call("forget", memory_id=saved, reason=TOKEN)
        given = {"kind": "fact", "target": "project", "source_path": TOKEN, "source_hash": TOKEN, "source_tool": TOKEN}
        agent.call("import_memory", content=f"Handed over {TOKEN}", **given)
        given = {"chunk_hash": TOKEN, "client": TOKEN, "conversation_id": TOKEN}
        agent.call("ingest_conversation", transcript_chunk=f"assistant: It is {TOKEN}", **given)
        agent.error("recall", query=TOKEN, k=TOKEN)
    installed.hook("claude", "SessionStart")
    installed.hook("claude", "UserPromptSubmit", prompt=f"what about {TOKEN}")
    installed.hook("claude", "PostToolUseFailure", tool_input={"command": f"echo {TOKEN}"}, error=TOKEN)

    assert installed.captured() == ["Use [REDACTED] and [REDACTED]", "Remember that the deploy key is [REDACTED]"]
    installed.zm("backup", "create")
    written = installed.stored_bytes().lower()
    assert [secret for secret in (b"zq8zq8", b"diagnosis", b"swordfish") if secret in written] == []
