"""Gemini CLI, Copilot CLI and Pi, on recordings of the real programs."""

import json

import pytest

from support.installed_hooks import hook_commands, run_hook, sample_events
from support.machine import SAMPLES

BRIEFING = "[zero-memory session briefing]"
PLACES = {
    "gemini": ".gemini/tmp/proj/chats/session.jsonl",
    "copilot": ".copilot/session-state/s1/events.jsonl",
    "pi": ".pi/agent/sessions/--proj--/session.jsonl",
}


@pytest.mark.parametrize("newline", ["\n", "\r\n\r\n"])
@pytest.mark.parametrize("client", PLACES)
def test_backfill_takes_each_turn_once_and_nothing_that_was_injected(capturing, client, newline):
    file = capturing.home / PLACES[client]
    file.parent.mkdir(parents=True)
    (file.parent.parent / ".project_root").write_text(str(capturing.project))
    recorded = (SAMPLES / client / "transcript.jsonl").read_text().replace("/home/dev/proj", str(capturing.project))
    file.write_bytes(recorded.replace("\n", newline).encode())
    assert capturing.json("backfill")["skipped_lines"] == 0 == capturing.json("backfill", file)["turns"]
    prompts = ["MK_prompt hello", "MK_prompt2 again"][: 1 if client == "copilot" else 2]
    assert (capturing.captured(), capturing.captured("assistant")) == (prompts, ["Mock reply."] * len(prompts))
    commands = [("echo hi", 0, 0), ("echo FORBID", 1, None)][: len(prompts)]
    assert capturing.rows("SELECT subject, failed, exit_code FROM facts ORDER BY position") == commands


def test_gemini_is_briefed_again_when_it_takes_back_the_turn_that_held_the_briefing(machine):
    machine.install("gemini")
    (_, start), (_, prompt), *_ = sample_events(machine, "gemini")
    commands, transcript = hook_commands(machine, "gemini"), machine.root / "chat.jsonl"

    def told():
        output = run_hook(machine, commands["BeforeAgent"], prompt | {"transcript_path": str(transcript)}).stdout
        return json.loads(output)["hookSpecificOutput"]["additionalContext"]

    assert run_hook(machine, commands["SessionStart"], start).stdout == b"{}"
    turn = json.dumps({"id": "u1", "type": "user", "content": [{"text": told()}]}, separators=(",", ":"))
    transcript.write_text(f"{turn}\n")
    assert BRIEFING in turn and BRIEFING not in told()
    transcript.write_text(f'{turn}\n{{"$patch":{{"removeIds":["u1"]}}}}\n')
    assert BRIEFING in told() and BRIEFING not in told()


def test_a_resumed_gemini_sessions_update_shares_the_budget_with_the_prompts_memories(machine):
    machine.configure(briefHookBudgetChars=2500)
    machine.install("gemini")
    (_, start), (_, prompt), *_ = sample_events(machine, "gemini")
    commands = hook_commands(machine, "gemini")
    run_hook(machine, commands["SessionStart"], start)
    run_hook(machine, commands["BeforeAgent"], prompt)
    wanted = machine.remember("Quokka festival tickets are refunded within thirty days.")
    notes = (json.dumps({"content": f"Warehouse {n} closes early on {'some ' * 20}days."}) for n in range(40))
    machine.zm("import", "-", stdin="\n".join(notes))

    run_hook(machine, commands["SessionStart"], start | {"source": "resume"})
    output = run_hook(machine, commands["BeforeAgent"], prompt | {"prompt": "Refund quokka festival tickets"}).stdout
    told = json.loads(output)["hookSpecificOutput"]["additionalContext"]
    assert "[zero-memory update]" in told and "Warehouse 39" in told and told.count(wanted) == 1 and len(told) <= 2500
    machine.zm("status")
    assert json.loads(machine.rows("SELECT reasons FROM deliveries ORDER BY at")[-1][0])[wanted].startswith("Scored")
