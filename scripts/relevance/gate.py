"""The task briefing on labelled prompts and on real ones, as the store grows."""

import json
from itertools import chain
from pathlib import Path

from relevance.distractors import python_documentation
from relevance.scratch import ask, print_row, scratch_machine
from support.mcp_client import McpClient

_HERE = Path(__file__).parent
_TUNED_ON = ("shop", "fleet", "radiology", "game", "backup", "payroll")
_HELD_OUT = ("podcast", "warehouse")


def measure_gate(data, with_model, sizes):
    sets, prompts = _labelled_sets(data), _real_prompts(data)
    print_row("Set", "Memories", "Direct", "Reworded", "Silent", "Silent on real prompts", "Silent without the fact")
    with scratch_machine(with_model) as machine:
        projects = {name: _Project(machine, name, labelled) for name, labelled in sets.items()}
        figures = {name: [*project.figures(prompts), project.without_fact()] for name, project in projects.items()}
        for name, project in projects.items():
            print_row(name, str(len(project.ids)), *figures[name])
        _print_pooled("own", figures)

        cued = {name: _Project(machine, f"{name}-cues", labelled, with_cues=True) for name, labelled in sets.items()}
        _print_pooled("own, cues", {name: project.figures(prompts) for name, project in cued.items()})

        for label, with_cues in (("merged", False), ("merged, cues", True)):
            merged = {name: _Project(machine, label, labelled, with_cues) for name, labelled in sets.items()}
            total = sum(len(project.ids) for project in merged.values())
            _print_pooled(f"{total}, {label}", {name: each.figures(prompts) for name, each in merged.items()})

        documentation, saved = python_documentation() if sizes else [], 0
        for size in sorted(sizes):
            wanted = size - len(projects["shop"].ids)
            assert wanted <= len(documentation), "This Python has too little documentation."
            with McpClient(machine) as client:
                for text in documentation[saved:wanted]:
                    client.call("remember", content=text, scope="personal")  # Seen from every project.
            saved = wanted
            _print_pooled(f"{size:,}", {name: project.figures(prompts) for name, project in projects.items()})


def _print_pooled(memories, figures):
    for title, names in (("tuned on", _TUNED_ON), ("held out", _HELD_OUT)):
        columns = zip(*(figures[name] for name in names), strict=True)
        print_row(title, memories, *(list(chain(*column)) for column in columns))


class _Project:
    def __init__(self, machine, name, labelled, with_cues=False):
        self._machine, self._labelled, self._folder = machine, labelled, machine.root / f"set-{name}"
        if not self._folder.exists():
            machine.repository(self._folder.name)
        with McpClient(machine, cwd=self._folder) as client:
            self.ids = [
                client.call(
                    "remember", content=fact["text"], kind=fact["kind"], cues=fact["cues"] if with_cues else []
                )["memory_id"]
                for fact in labelled["facts"]
            ]
        self._facts = list(zip(self.ids, labelled["facts"], strict=True))
        machine.zm("sync")

    def figures(self, real_prompts):
        hits = [[own in self._briefed(fact[key]) for own, fact in self._facts] for key in ("direct", "reworded")]
        return *hits, self.silence(self._labelled["unrelated"] + self._labelled["chat"]), self.silence(real_prompts)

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
    files = {name: _HERE / f"{name}.json" for name in (*_TUNED_ON, *_HELD_OUT)} | {"shop": data / "briefing-set.json"}
    sets, cues = {name: json.loads(file.read_text()) for name, file in files.items()}, data / "blind-cues.json"
    by_text = json.loads(cues.read_text())
    return {
        name: each | {"facts": [fact | {"cues": by_text[fact["text"]]} for fact in each["facts"]]}
        for name, each in sets.items()
    }


def _real_prompts(data):
    """As the product captures them."""
    with scratch_machine(with_model=False) as machine:
        machine.zm("backfill", data / "claude-sessions")
        return machine.captured("user")
