"""The task briefing on labelled prompts and on real ones, as the store grows."""

import json
from pathlib import Path

from relevance.distractors import mixture, python_documentation
from relevance.scratch import ask, print_row, scratch_machine
from support.mcp_client import McpClient

_HERE = Path(__file__).parent


def measure_gate(data, with_model, sizes):
    sets, (prompts, replies) = _labelled_sets(data), _real_turns(data)
    documentation = python_documentation() if sizes else []
    print_row("Set", "Memories", "Direct", "Reworded", "Silent", "Silent without the fact", "Silent on real prompts")
    with scratch_machine(with_model) as machine:
        plain = {name: _Project(machine, name, labelled) for name, labelled in sets.items()}
        cued = {
            f"{name}, cues": _Project(machine, f"{name}-cues", labelled, with_cues=True)
            for name, labelled in sets.items()
            if "cues" in labelled["facts"][0]
        }
        for name, project in (plain | cued).items():
            print_row(name, str(len(project.ids)), *project.figures(), project.without_fact(), project.silence(prompts))
    # The replies answer the real prompts, so those are tried among the documentation alone.
    for title, agents_words in (("documentation", []), ("documentation and replies", replies)) if sizes else ():
        with scratch_machine(with_model) as machine:
            projects, saved = {name: _Project(machine, name, labelled) for name, labelled in sets.items()}, set()
            for size in sorted(sizes):
                distractors = mixture(agents_words, documentation, size - len(sets["shop"]["facts"]))
                with McpClient(machine) as client:
                    for text in distractors:
                        if text not in saved:
                            client.call("remember", content=text, scope="personal")  # Seen from every project.
                saved.update(distractors)
                for name, project in projects.items():
                    real = "" if agents_words else project.silence(prompts)
                    print_row(f"{name}, {title}", str(len(project.ids) + len(saved)), *project.figures(), "", real)


class _Project:
    def __init__(self, machine, name, labelled, with_cues=False):
        self._machine, self._labelled, self._folder = machine, labelled, machine.repository(f"set-{name}")
        with McpClient(machine, cwd=self._folder) as client:
            self.ids = [
                client.call(
                    "remember", content=fact["text"], kind=fact["kind"], cues=fact["cues"] if with_cues else []
                )["memory_id"]
                for fact in labelled["facts"]
            ]
        self._facts = list(zip(self.ids, labelled["facts"], strict=True))
        machine.zm("sync")

    def figures(self):
        hits = [[own in self._briefed(fact[key]) for own, fact in self._facts] for key in ("direct", "reworded")]
        return *hits, self.silence(self._labelled["unrelated"] + self._labelled["chat"])

    def silence(self, prompts):
        return [not self._briefed(prompt) for prompt in prompts]

    def without_fact(self):
        """Prompts about the project that its memories cannot answer."""
        silent = []
        with McpClient(self._machine, cwd=self._folder) as client:
            for own, fact in self._facts:
                client.call("forget", memory_id=own)
                silent += self.silence([fact["direct"], fact["reworded"]])
                client.call("restore_memory", memory_id=own)
        return silent

    def _briefed(self, prompt):
        return [memory["id"] for memory in ask(self._machine, self._folder, "brief", prompt=prompt)["memories"]]


def _labelled_sets(data):
    shop = json.loads((data / "briefing-set.json").read_text())
    cues = json.loads((_HERE / "briefing-set-cues.json").read_text())["cues"]
    if len(cues) == len(shop["facts"]):
        shop["facts"] = [fact | {"cues": its} for fact, its in zip(shop["facts"], cues, strict=True)]
    return {"shop": shop} | {
        name: json.loads((_HERE / f"{name}.json").read_text()) for name in ("fleet", "radiology", "game")
    }


def _real_turns(data):
    """The prompts and the replies, as the product captures them."""
    with scratch_machine(with_model=False) as machine:
        machine.zm("backfill", data / "claude-sessions")
        return machine.captured("user"), machine.captured("assistant")
