"""Commands that show what agents are told, and what came of it."""

import click

from zm.base.text import clip, counted, one_line
from zm.cli.connection import Json, call
from zm.cli.output import indented, json_option, note, say, show


@click.command()
@click.option("--prompt", metavar="TEXT", help="Show the task briefing for this prompt instead.")
@click.option("--explain", is_flag=True, help="With --prompt: each candidate's score, and why it is shown or not.")
@json_option
def brief(prompt: str | None, explain: bool, as_json: bool) -> None:
    """Show the briefing that an agent would get here."""
    if explain and prompt is None:
        raise click.UsageError("--explain needs --prompt.")
    result = call("brief", prompt=prompt, explain=explain)
    lines = [result["text"]] if result["text"] else []
    if "candidates" in result:
        lines += [
            f"\n{'SHOWN' if each['shown'] else 'HELD BACK'} {each['id']}: {each['reason']}\n"
            f"  score {each['score']:.2f}, threshold {each['threshold']:.2f}; {each['basis']}\n"
            + indented(clip(one_line(each["content"]), 110))
            for each in result["candidates"]
        ] or ["\nNo candidates: the prompt is only an acknowledgement, nothing resembles it, or briefTaskChars is 0."]
    show(result, as_json, *lines)
    if "ignored_by" in result and not as_json:
        note(f"Agents get no briefing here, because of {result['ignored_by']}.")
    if "paused" in result and not as_json:
        note("Agents get no briefing, because of `zm pause` or ZM_OFF. `zm status` says which.")


@click.command()
@click.option("--session", metavar="ID", help="A session's id or thread token. Default: this project's last.")
@json_option
def receipt(session: str | None, as_json: bool) -> None:
    """Show what memory did for a session."""
    result = call("receipt", session=session)
    if as_json or result["session_id"] is None:
        show(result, as_json, "No session has been seen in this project yet.")
        return
    say(
        f"{result['client_title']} session {result['session_id']}",
        f"  Briefed   {counted(result['briefed'], 'memory', 'memories')}",
        f"  Recalled  {counted(result['recalled'], 'memory', 'memories')}",
        f"  Used      {_describe_use(result)}",
        f"  Saved     {counted(result['saved'], 'memory', 'memories')}",
        f"  Loops     {result['loops_opened']} opened, {result['loops_closed']} closed",
        f"  Captured  {counted(result['turns_captured'], 'turn')}",
        f"  Injected  about {counted(result['tokens_injected'], 'token')}{_describe_tokens(result)}",
    )


def _describe_tokens(receipt: Json) -> str:
    parts = {
        "the tool list and instructions": receipt["tokens_of_tool_list"],
        "tools' results": receipt["tokens_of_tool_results"],
    }
    named = [f"{count:,} for {name}" for name, count in parts.items() if count]
    return f", with {' and '.join(named)}" if named else ""


def _describe_use(receipt: Json) -> str:
    if receipt["used"] is None:
        return "unknown: nothing was shown, or nothing was captured to judge by"
    chance = receipt["chance_rate"]
    return f"{receipt['used']}" + ("" if chance is None else f"; by chance, {chance:.0%} of unshown memories seem used")
