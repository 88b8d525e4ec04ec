"""The public interface as lines, each of which is one promise."""

import json

import click
from pydantic.alias_generators import to_camel

from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript
from zm.api.catalog import TOOLS
from zm.base.settings import Settings
from zm.cli.main import zm
from zm.clients.table import CLIENTS
from zm.sessions.events import Moment


def commands(group=zm, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield (*path, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


def declared():
    for path, command in commands():
        name = f"zm {' '.join(path)}"
        # A new required argument would break callers, so their number is a promise too.
        yield f"{name}: requires {sum(each.required for each in command.params)}"
        for each in command.params:
            labels = [*each.opts, *each.secondary_opts] if isinstance(each, click.Option) else ["argument"]
            yield from (f"{name}: {label}" for label in labels)
            yield from (f"{name}: {labels[0]} {choice}" for choice in getattr(each.type, "choices", ()))
    for name, tool in TOOLS.items():
        schema = tool.input_schema
        yield f"tool {name}: requires {', '.join(sorted(schema.get('required', ()))) or 'nothing'}"
        for argument, shape in schema["properties"].items():
            yield f"tool {name}: {argument} {shape['type']}"
            yield from (f"tool {name}: {argument} {choice}" for choice in shape.get("enum", ()))
    yield from (f"setting {to_camel(name)}" for name in Settings.model_fields)
    yield from (f"client {name}" for name in CLIENTS)
    yield from (f"hook {moment}" for moment in Moment)


def answered(machine):
    """The fields of what commands and tools return, over a short piece of work."""
    answers = {}

    def run(*arguments, words=1, **options):
        answers[f"zm {' '.join(arguments[:words])} --json"] = answer = machine.json(*arguments, **options)
        return answer

    run("install", "claude", "--no-model")
    run("capture", "on")
    memory_id = run("remember", "Prices are integer cents.", "--pin")["memory_id"]
    machine.hook("claude", "SessionStart")
    ClaudeTranscript(machine, "s1").say("Fix the prices.", "With floats.").say(
        "No, don't use floats, use cents instead."
    )
    for arguments in (["sync"], ["backfill"], ["status"], ["doctor"], ["brief"], ["receipt"], ["review"]):
        run(*arguments)
    answers["zm boot --format json"] = json.loads(machine.zm("boot", "--format", "json"))
    run("recall", "prices")
    run("search", "prices")
    run("import", "-", stdin='{"content": "Carts expire after a day."}')
    run("export")
    run("rules", "promote", memory_id, words=2)
    for name in ("rules", "project", "init"):
        run(name)
    run("amend", memory_id, "--kind", "decision")
    run("forget", memory_id)
    run("restore", memory_id)
    run("config", "get", "backups", words=2)
    run("admin", "add-user", "dev", "--team", "acme", words=2)
    with McpClient(machine) as agent:
        for tool, arguments in {
            "remember": {"content": "Refunds take a week.", "kind": "task"},
            "recall": {"query": "prices"},
            "build_context": {"topic": "carts", "conversation_id": "c"},
            "search_history": {"query": "prices"},
            "session_receipt": {},
            "challenge": {"memory_id": memory_id, "reason": "Are they?"},
            "link": {"src": "cart", "dst": "price", "type": "has"},
            "promote_rule": {"memory_id": memory_id},
            "move_memories": {"memory_ids": [memory_id], "scope": "core"},
            "memory_save": {"learning": "Tests run with make."},
        }.items():
            answers[f"tool {tool} result"] = agent.call(tool, **arguments)
    run("uninstall", "claude")
    return {f"{name}: {field}" for name, answer in answers.items() for field in _fields(answer)}


def _fields(value, prefix=""):
    if isinstance(value, list):
        for item in value:
            yield from _fields(item, f"{prefix.removesuffix('.')}[].")
    elif isinstance(value, dict):
        for name, item in value.items():
            yield prefix + name
            yield from _fields(item, f"{prefix}{name}.")
