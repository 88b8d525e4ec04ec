"""Codex, its editor extension and its app put text of their own into a prompt. This finds what a person typed."""

import re

# Older versions log these as the person's messages.
INJECTED = (
    "<environment_context>",
    "<user_instructions>",
    "<hook_prompt",
    "<turn_aborted>",
    "<user_shell_command>",
    "<subagent_notification>",
    "# AGENTS.md instructions for",
)
_SENT_BY_THE_APP = ("<heartbeat>", "<codex_delegation>", "<user_action>", "<skill>", "PLEASE IMPLEMENT THIS PLAN:")
_CONTEXT = re.compile(
    r"# (?:Context from my IDE setup|Files (?:mentioned|pasted) by the user|Selected text|(?:Diff|Browser) comments"
    r"|Review findings|Response annotations|In app browser):"
)
_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)


def typed_text(text: str) -> str:
    """The request comes last, so a heading like its own in the selected text is not taken for it."""
    text = text.strip()
    headings = list(_REQUEST.finditer(text)) if text.startswith(("#", "<")) else []
    if headings:
        text = text[headings[-1].end() :].strip()
    elif _CONTEXT.match(text):
        return ""
    return "" if text.startswith(INJECTED + _SENT_BY_THE_APP) else text
