"""`zm rules`."""

from copy import copy

import click

from zm.cli.connection import call
from zm.cli.output import indented, json_option, show


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def rules(context: click.Context, as_json: bool) -> None:
    """List the standing rules, which agents get as instructions in every session."""
    if context.invoked_subcommand is None:
        context.invoke(list_rules, as_json=as_json)


@rules.command("list")
@json_option
def list_rules(as_json: bool) -> None:
    """List the rules that apply here, and the memories that are proposed as rules."""
    result = call("list_rules")
    lines = [
        f"{rule['id']}  {'this project' if rule['level'] == 'project' else 'everywhere'}"
        f"{''.join(f', {mark}' for mark in ('pinned', 'disputed', 'stale') if rule[mark])}\n{indented(rule['text'])}"
        for rule in result["rules"]
    ]
    lines += [
        f"PROPOSED {memory['id']}  used in {memory['sessions']} sessions; approve, snooze or dismiss it\n"
        + indented(memory["content"])
        for memory in result["proposed"]
    ]
    show(result, as_json, *lines or ["No standing rules. `zm rules promote ID` makes a memory one."])


@rules.command()
@click.argument("memory_id", metavar="ID")
@click.option("--text", help="Its wording as a rule. Default: the memory's.")
@click.option("--when", metavar="TEXT", help="When it applies.")
@click.option("--everywhere", is_flag=True, help="In every project. Default: wherever the memory applies.")
@click.option("--pin", is_flag=True, help="Brief it first, and whatever the size of the other rules.")
@json_option
def promote(memory_id: str, text: str | None, when: str | None, everywhere: bool, pin: bool, as_json: bool) -> None:
    """Make a memory a standing rule."""
    scope = "personal" if everywhere else None
    result = call(
        "promote_rule",
        memory_id=memory_id,
        applies_scope=scope,
        rule_text=text or None,
        applies_when=when or None,
        pinned=pin,
    )
    show(result, as_json, f"{memory_id} is now a standing rule.")


rules.add_command(copy(promote), "approve")  # A copy, since its help has an example of its own.


def _add_action(action: str, summary: str, outcome: str) -> None:
    @rules.command(action, help=summary)
    @click.argument("memory_id", metavar="ID")
    @json_option
    def act(memory_id: str, as_json: bool) -> None:
        show(call("change_rule", action=action, memory_id=memory_id), as_json, f"{memory_id} {outcome}.")


_add_action("snooze", "Put a proposal off for 14 days.", "will not be proposed for 14 days")
_add_action("dismiss", "Turn a proposal down for good.", "will not be proposed again")
_add_action("pin", "Brief a rule first, and always.", "is pinned")
_add_action("unpin", "Undo pin.", "is not pinned")
_add_action("retire", "Make a rule an ordinary memory again.", "is an ordinary memory again")
