"""Times the questions that hooks and the tailer ask of consent, for a new user and for one with a long history."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from support.capturing import Capturing
from zm.consent import switch
from zm.projects.places import locate


def checkout(folder: Path, remote: str) -> Path:
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/config").write_text(f'[remote "origin"]\nurl = git@example.com:{remote}')
    return folder


def add_history(zm: Capturing, projects: int) -> None:
    """That many projects are switched on and as many clones come and go. A tenth as many folders are ignored."""
    for number in range(projects):
        switch.turn_on(zm.consent, locate(str(checkout(zm.home / f"code/{number}", f"project{number}"))))
        clone = checkout(zm.home / f"clones/{number}/shop", "shop")
        zm.projects.attach(locate(str(clone)))
        clone.parent.rename(zm.root / f"deleted{number}")
    for number in range(projects // 10):
        private = zm.home / f"private{number}"
        for inner in range(100):
            (private / f"{inner // 10}/{inner}").mkdir(parents=True)
        (private / ".zero-memory-ignore").touch()
        zm.verdict(private)


def measure(projects: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        zm = Capturing(Path(scratch).resolve())
        add_history(zm, projects)
        place = locate(str(checkout(zm.home / "shop", "shop")))
        switch.turn_on(zm.consent, place)
        questions = {
            "before a hook's reply": lambda: zm.consent.ignore_marker(place, is_urgent=True),
            "for a batch of turns": lambda: zm.consent.permit(place, reach_back=False),
        }
        for name, ask in questions.items():
            times = []
            for _ in range(7):
                time.sleep(0.5)  # Prompts are far apart, so nothing that expires is still cached.
                began = time.thread_time()
                ask()
                times.append(time.thread_time() - began)
            print(f"{projects:4} projects, {name}: {statistics.median(times) * 1000:.1f} ms of CPU")
        zm.close()


if __name__ == "__main__":
    for count in (0, 200):
        measure(count)
