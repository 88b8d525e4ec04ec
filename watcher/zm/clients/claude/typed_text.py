"""Claude Code files much of its own machinery as `user` messages. This finds what a person typed."""

import re

# Context that the client puts beside a prompt. A record may have been cut before the closing tag.
_ATTACHED = re.compile(r"<(system-reminder|ide_[a-z_]{1,30})>.*?(?:</\1>|\Z)", re.DOTALL)
_MACHINERY = re.compile(
    r"<(?:local-command-|bash-(?:input|stdout|stderr)|task-notification|teammate-message|user-prompt-submit-hook"
    r"|[a-z-]{1,30}-hook>|tick>|channel\s|agent-notification|background-task)"
    r"|\[Request interrupted by user|\[Image: (?:source|original)"
    r"|Operation stopped by hook|\w+ operation blocked by hook|Stop hook feedback:"
    r"|This session is being continued from a previous conversation"
    r"|Caveat: The messages below were generated|Base directory for this skill:"
)
_SLASH_COMMAND = ("<command-name>", "<command-message>")
_COMMAND_ARGUMENTS = re.compile(r"<command-args>(.*?)(?:</command-args>|\Z)", re.DOTALL)
_REFUSAL = "The user doesn't want to proceed with this tool use."
_PLAN = "Implement the following plan:\n\n"


def typed_text(text: str) -> str:
    """Empty if none of it was typed."""
    text = (_ATTACHED.sub("", text) if "<" in text else text).strip()
    if text.startswith(_SLASH_COMMAND):
        arguments = _COMMAND_ARGUMENTS.search(text)
        return arguments[1].strip() if arguments else ""
    return "" if _MACHINERY.match(text) else text


def refusal_comment(tool_error: str) -> str:
    """What the person typed as they refused a tool call."""
    return typed_text(tool_error.partition("the user said:\n")[2]) if tool_error.startswith(_REFUSAL) else ""


def plan_title(text: str) -> str | None:
    """Approving a plan starts a session with it, as if the person had typed what the model wrote."""
    if not text.startswith(_PLAN):
        return None
    return text.removeprefix(_PLAN).strip().partition("\n")[0].lstrip("# ")
