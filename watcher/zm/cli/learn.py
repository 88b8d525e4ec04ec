"""`zm learn`."""

import os
import sys

import click

from zm.base.text import clip, counted, one_line
from zm.cli.connection import Json, call
from zm.cli.login import keyring_variables
from zm.cli.output import age, json_option, note, say, show
from zm.cli.progress import call_with_progress

_MOST_SHOWN = 30
_WHAT_GOES = (
    "Only a digest goes: what you typed, each turn after the agent's last few words, with secrets removed; and the "
    "text of memories that have no cues."
)


@click.group(invoke_without_command=True)
@click.pass_context
def learn(context: click.Context) -> None:
    """Have a language model find, in your sessions, what you should not have to say again."""
    if context.invoked_subcommand is None:
        context.invoke(status)


@learn.command()
@click.option("--with", "provider", required=True, metavar="PROVIDER", help="claude, codex, gemini, or a server's URL.")
@click.option("--model", metavar="NAME", help="Default: the provider's own choice.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def on(provider: str, model: str | None, yes: bool, as_json: bool) -> None:
    """Consent to send a digest of each captured session to this provider, in the background once it has ended.

    A client uses its existing login. A URL is that of an OpenAI-compatible server, such as Ollama's
    http://localhost:11434/v1, with any key in ZM_LEARN_API_KEY.
    """
    given = {"provider": provider, "model": model, "environment": dict(os.environ), "keyring": keyring_variables()}
    asks = sys.stdin.isatty() and not (yes or as_json)
    if asks:
        say(*_plan_lines(call_with_progress("Preparing", "learn_on", dry_run=True, **given)), _WHAT_GOES)
        if not click.confirm("Send that, and the same of later sessions?"):
            say("Nothing was sent, and nothing has changed.")
            return
    result = call_with_progress("Preparing", "learn_on", **given)
    lines = [] if asks else [*_plan_lines(result), _WHAT_GOES]
    if result["variables"]:
        where = (
            f"; secrets are in {result['secrets_in'].replace('keyring', 'the keyring', 1)}"
            if result["secrets_in"]
            else ""
        )
        lines.append(f"Kept from this shell: {', '.join(result['variables'])}{where}.")
    lines.append("Learning is on, in the background. `zm learn run` shows it at work, and `zm learn off` stops it.")
    show(result, as_json, *lines)


@learn.command()
@json_option
def off(as_json: bool) -> None:
    """Send nothing more to a model. What was learned stays."""
    show(call("learn_off"), as_json, "Learning with a model is off. What was learned stays.")


@learn.command()
@json_option
def status(as_json: bool) -> None:
    """Show whether learning is on, and what is waiting."""
    result = call_with_progress("Checking", "learn_status")
    lines = [
        f"Learning is on, with {result['destination'] or result['provider']}."
        if result["on"]
        else "Learning with a model is off. `zm learn on --with claude` starts it; codex, gemini or a URL do too.",
        f"Waiting: {counted(result['pending'], 'session')} here, {result['pending_elsewhere']:,} in other projects, "
        f"and {counted(result['without_cues'], 'memory', 'memories')} without cues.",
    ]
    if result["on"]:
        last = f" The last answer came {age(result['last_answer'])}." if result["last_answer"] else ""
        lines.append(f"Sent today: {result['sent_today']:,} of {result['daily_budget']:,} characters.{last}")
    lines += [f"The last try failed, and is repeated by itself: {result['failure']}"] if result["failure"] else []
    show(result, as_json, *lines, *result["withheld"])


@learn.command()
@click.option("--dry-run", is_flag=True, help="Say how much would go to whom, and send nothing.")
@click.option("--requests", metavar="DIR", help="Write the requests there as text files, and send nothing.")
@click.option("--answers", metavar="DIR", help="Take a model's answers from there. Each has its request's name.")
@click.option("--all-projects", is_flag=True, help="Every project, not just this one.")
@json_option
def run(dry_run: bool, requests: str | None, answers: str | None, all_projects: bool, as_json: bool) -> None:
    """Learn from this project's sessions now. --requests and --answers need no provider."""
    given = {"all_projects": all_projects, "environment": dict(os.environ)}
    folders = {name: each and os.path.abspath(each) for name, each in (("requests", requests), ("answers", answers))}
    if not (dry_run or requests or answers):
        plan = call_with_progress("Preparing", "learn_run", dry_run=True, **given)
        for line in _plan_lines(plan) if plan["destination"] and plan["requests"] else ():
            note(line)
    result = call_with_progress("Preparing", "learn_run", dry_run=dry_run, **folders, **given)
    lines = _plan_lines(result) if dry_run else [] if requests and not answers else _outcome_lines(result)
    if requests and not dry_run:
        lines.append(
            f"Wrote {counted(result['requests'], 'request')} to {requests}, {result['characters']:,} characters."
        )
        lines += ["Save a model's answer to each under the same name, and give --answers that folder."][
            : result["requests"]
        ]
    show(result, as_json, *lines)
    for line in filter(None, [*result["errors"], result["stopped"]]):
        note(f"zm: {line}")
    if result["failed"]:
        raise SystemExit(1)


def _plan_lines(plan: Json) -> list[str]:
    to = plan["destination"] or "a model"
    if not plan["requests"]:
        return [f"Nothing is waiting. Sessions that are captured later would go to {to}.", *plan["withheld"]]
    cues = f" and {counted(plan['without_cues'], 'memory', 'memories')}" if plan["without_cues"] else ""
    return [
        f"{counted(plan['sessions'], 'session')}{cues} of {counted(plan['projects'], 'project')}: "
        f"{counted(plan['requests'], 'request')}, about {plan['characters']:,} characters, for {to}.",
        f"At most {plan['daily_budget']:,} characters go in a day.",
        *plan["withheld"],
    ]


def _outcome_lines(result: Json) -> list[str]:
    if not (result["answered"] or result["errors"] or result["stopped"]):
        return ["Nothing is waiting. `zm capture on` and `zm backfill` bring sessions in."]
    lines = [f"- {clip(one_line(each['content']), 200)}" for each in result["memories"][:_MOST_SHOWN]]
    lines += ["- … `zm list` has the rest."] if result["learned"] > _MOST_SHOWN else []
    counts = {
        f"{counted(result['candidates'], 'candidate')} for `zm review`": result["candidates"],
        f"{result['repeated']:,} said again": result["repeated"],
        f"cues for {counted(result['cued'], 'memory', 'memories')}": result["cued"],
        f"{result['refused']:,} refused": result["refused"],
    }
    parts = [f"Learned {counted(result['learned'], 'lesson')}", *(text for text, count in counts.items() if count)]
    return [*lines, f"{'; '.join(parts)}."]
