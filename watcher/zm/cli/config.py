"""`zm config`."""

import json

import click

from zm.cli import completers
from zm.cli.connection import Json, call
from zm.cli.output import json_option, note, show


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def config(context: click.Context, as_json: bool) -> None:
    """List the settings, or read or change one."""
    if context.invoked_subcommand is None:
        context.invoke(list_settings, as_json=as_json)


@config.command("list")
@json_option
def list_settings(as_json: bool) -> None:
    """List every setting, with its value."""
    result = _call(None)
    lines = [
        f"{name} = {_written(each['value'])}\n  {each['description']}" for name, each in result["settings"].items()
    ]
    show(result, as_json, *lines, f"\nThey are kept in {result['file']}.")


@config.command()
@click.argument("name", shell_complete=completers.settings)
@json_option
def get(name: str, as_json: bool) -> None:
    """Print one setting's value."""
    ((key, setting),) = _call(name)["settings"].items()
    show({"name": key, **setting}, as_json, _written(setting["value"]))


@config.command("set")
@click.argument("name", shell_complete=completers.settings)
@click.argument("value")
@json_option
def set_setting(name: str, value: str | None, as_json: bool) -> None:
    """Change one setting."""
    ((key, setting),) = _call(name, change=True, value=value)["settings"].items()
    show({"name": key, **setting}, as_json, f"{key} = {_written(setting['value'])}")
    if key == "pathRecall":
        note("Denying needs other hooks. After changing to or from deny, run `zm install` for each client again.")
    if key == "guard":
        note("The guard needs a hook before each tool. Run `zm install` for each client again.")


@config.command()
@click.argument("name", shell_complete=completers.settings)
@json_option
@click.pass_context
def unset(context: click.Context, name: str, as_json: bool) -> None:
    """Put one setting back to its default."""
    context.invoke(set_setting, name=name, value=None, as_json=as_json)


def _call(name: str | None, *, change: bool = False, value: str | None = None) -> Json:
    result = call("configure", name=name, change=change, value=value)
    if result["fault"]:
        note(f"These are the defaults, and capture is off, until this is fixed: {result['fault']}")
    return result


def _written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
