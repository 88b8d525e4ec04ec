"""Claude Code files much of its own machinery as `user` messages. This finds what a person typed."""

import re

from zm.capture.details import as_paste

# Context that the client puts beside a prompt. One that opens the text may have been cut before its closing tag.
_CONTEXT_TAG = "system-reminder|ide_[a-z_]{1,30}"
_ATTACHED = re.compile(rf"\A\s*<({_CONTEXT_TAG})>.*?(?:</\1>|\Z)|<({_CONTEXT_TAG})>(?:(?!<\2>).)*?</\2>", re.DOTALL)
_MACHINERY = re.compile(
    r"<(?:local-command-|bash-(?:input|stdout|stderr)|task-notification|teammate-message|user-prompt-submit-hook"
    r"|[a-z-]{1,30}-hook>|tick>|channel\s|agent-notification|background-task|scheduled-task|cross-session-message)"
    r'|\{"task_id":\s?"[^"]*",\s?"(?:tool_use_id|description|task_type)"|\[SYSTEM NOTIFICATION'
    r"|\[Request interrupted by user|\[Image: (?:source|original)"
    r"|Operation stopped by hook|\w+ operation blocked by hook|Stop hook feedback:"
    r"|This session is being continued from a previous conversation"
    r"|The user (?:wants to clarify these questions|has indicated they have provided enough answers)"
    r"|Caveat: The messages below were generated|Base directory for this skill:"
)
_PASTED = re.compile(r"\s*<pasted_content\b[^>]{0,200}>(.*?)(?:</pasted_content[^>]{0,200}>|\Z)\s*", re.DOTALL)
_SLASH_COMMAND = ("<command-name>", "<command-message>")
_COMMAND_ARGUMENTS = re.compile(r"<command-args>(.*?)(?:</command-args>|\Z)", re.DOTALL)
_COMMAND_NAME = re.compile(r"<command-name>/?([^<\s]{1,100})")
# These act on the client, and ask nothing of the agent.
_CLIENT_COMMANDS = frozenset(
    """
    add-dir agents btw clear color compact config context copy cost doctor effort exit export fast help hooks ide login
    logout mcp memory model output-style permissions plugin quit release-notes remote-env rename resume rewind sandbox
    skills stats status statusline tasks theme todos usage vim
    """.split()  # noqa: SIM905
)
_ENDED_TASK = re.compile(r".{0,300}?<tool-use-id>([^<]+).{0,3000}?exit code (\d{1,3})\)?</summary>", re.DOTALL)
_REFUSAL = "The user doesn't want to proceed with this tool use."
_PLAN = "Implement the following plan:\n\n"
_AFTER_PLAN = "If you need specific details from before exiting plan mode"
_BEFORE_SUMMARY = re.compile(r"^Summary:\n", re.MULTILINE)
_AFTER_SUMMARY = re.compile(
    r"\n(?:If you need specific details from before|(?:Please c|C)ontinue the conversation from)"
)


def typed_text(text: str) -> str:
    """Returns the part of the message that a person typed, which may be empty."""
    text = (_ATTACHED.sub("", text) if "<" in text else text).strip()
    if text.startswith(_SLASH_COMMAND):
        arguments = _COMMAND_ARGUMENTS.search(text)
        typed, name = arguments[1].strip() if arguments else "", _COMMAND_NAME.search(text)
        return f"/{name[1]} {typed}" if typed and name and name[1] in _CLIENT_COMMANDS else typed
    if _MACHINERY.match(text):
        return ""
    return _PASTED.sub(lambda paste: as_paste(paste[1]), text).strip() if "<pasted_content" in text else text


def slash_command(text: str) -> str | None:
    """Returns the slash command in the message, if it is one that sets the agent to work."""
    name = _COMMAND_NAME.search(text) if text.startswith("<command-message>") else None
    return f"/{name[1]}" if name and name[1] not in _CLIENT_COMMANDS else None


def refusal_comment(tool_error: str) -> str:
    """Returns what the person typed as they refused a tool call."""
    return typed_text(tool_error.partition("the user said:\n")[2]) if tool_error.startswith(_REFUSAL) else ""


def ended_task(text: str) -> tuple[str, int] | None:
    """Returns the call that started a command in the background, and its exit code, from the notice of its end."""
    found = _ENDED_TASK.match(text) if text.startswith("<task-notification>") else None
    return (found[1], int(found[2])) if found else None


def approved_plan(text: str) -> str:
    """Approving a plan starts a session with it, as if the person had typed what the model wrote."""
    return text.removeprefix(_PLAN).partition(_AFTER_PLAN)[0].strip() if text.startswith(_PLAN) else ""


def summary_in(text: str) -> str:
    """Returns a compaction's summary, without the model's draft of it and the client's own words around it."""
    start = _BEFORE_SUMMARY.search(text)
    return _AFTER_SUMMARY.split(text[start.end() :] if start else text.partition("\n")[2] or text)[0]
