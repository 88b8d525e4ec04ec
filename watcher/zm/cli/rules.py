"""`zm rules`."""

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
    """List the rules that apply here."""
    result = call("rules")
    lines = [
        f"{rule['id']}  {'this project' if rule['level'] == 'project' else 'everywhere'}"
        f"{', pinned' if rule['pinned'] else ''}\n{indented(rule['text'])}"
        for rule in result["rules"]
    ]
    show(result, as_json, *lines or ["No standing rules. `zm rules promote ID` makes a memory one."])


@rules.command()
@click.argument("memory_id", metavar="ID")
@click.option("--text", help="Its wording as a rule. Default: the memory's.")
@click.option("--pin", is_flag=True, help="Put it ahead of the other rules.")
@json_option
def promote(memory_id: str, text: str | None, pin: bool, as_json: bool) -> None:
    """Make a memory a standing rule, wherever that memory applies."""
    show(call("promote-rule", memory_id=memory_id, text=text, pin=pin), as_json, f"{memory_id} is now a standing rule.")


@rules.command()
@click.argument("memory_id", metavar="ID")
@json_option
def retire(memory_id: str, as_json: bool) -> None:
    """Make a rule an ordinary memory again."""
    show(call("retire-rule", memory_id=memory_id), as_json, f"{memory_id} is an ordinary memory again.")
