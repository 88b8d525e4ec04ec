"""`zm search` on LoCoMo: each conversation is a project, and each of its sessions a Claude Code transcript."""

import json
import re
import time
from datetime import UTC, datetime

from relevance.scratch import ask, print_row, scratch_machine
from support.transcripts import ClaudeTranscript
from zm.base.times import DAY, to_iso

_TOP = 10
_DEPTH = 100  # Results read to find ten different sessions.


def measure_search(data, with_model):
    samples = json.loads((data / "locomo-first-five.json").read_text())
    print_row("Turns carry", "Dates", "Questions", "By turn", "By session", "Sessions of the top ten turns")
    for labelled, dated in ((True, True), (True, False), (False, True), (False, False)):
        with scratch_machine(with_model) as machine:
            fed = [_feed(machine, sample, labelled, dated) for sample in samples]
            machine.zm("backfill")
            machine.zm("sync")
            recalls = [
                _recalls(machine, project, turn_ids, question)
                for sample, (project, turn_ids) in zip(samples, fed, strict=True)
                for question in sample["qa"]
                if question["category"] <= 4 and question["evidence"]
            ]
        feed = "speaker and caption" if labelled else "text only", "true" if dated else "unrelated"
        print_row(*feed, str(len(recalls)), *map(list, zip(*recalls, strict=True)))


def measure_quotations(data, with_model):
    """Every real prompt is searched for, word for word, among all the real sessions."""
    with scratch_machine(with_model) as machine:
        machine.zm("backfill", data / "claude-sessions")
        prompts, first = machine.captured("user"), []
        for prompt in prompts:
            turns = ask(machine, machine.project, "search_history", query=prompt, k=1, all_projects=True)["turns"]
            first.append([turn["text"].lower().split() for turn in turns] == [prompt.lower().split()])
    print(f"{sum(first)} of {len(prompts)} real prompts come first when searched for.")


def _feed(machine, sample, labelled, dated):
    """Returns the project, and each turn's id by its session and time."""
    project, conversation, turn_ids = machine.repository(sample["sample_id"]), sample["conversation"], {}
    for name in filter(re.compile(r"session_\d+").fullmatch, conversation):
        transcript = ClaudeTranscript(machine, cwd=project)
        began = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        start = began.timestamp() if dated else round(time.time() - DAY)
        for second, turn in enumerate(conversation[name]):
            text = f"{turn['speaker']}: {turn['text']}" if labelled else turn["text"]
            if labelled and "blip_caption" in turn:
                text += f" [photo: {turn['blip_caption']}]"
            say = transcript.user if turn["speaker"] == conversation["speaker_a"] else transcript.assistant
            transcript.append(say(text, at=start + second))
            turn_ids[transcript.session, to_iso(start + second)] = turn["dia_id"]
    return project, turn_ids


def _recalls(machine, project, turn_ids, question):
    def found(limit):
        turns = ask(machine, project, "search_history", query=question["question"], k=limit)["turns"]
        return [turn_ids[turn["session_id"], turn["timestamp"]] for turn in turns]

    top, evidence = found(_TOP), question["evidence"]
    return (
        _recall(top, evidence),
        _recall(_sessions(found(_DEPTH))[:_TOP], _sessions(evidence)),
        _recall(_sessions(top), _sessions(evidence)),
    )


def _sessions(turn_ids):
    return list(dict.fromkeys(turn_id.partition(":")[0] for turn_id in turn_ids))


def _recall(found, wanted):
    return len(set(found) & set(wanted)) / len(set(wanted))
