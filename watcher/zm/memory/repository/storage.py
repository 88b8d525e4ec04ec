"""Where a checkout keeps what is shared. The user's choice lies in git's own folder, where no pull can change it."""

import os
from pathlib import Path

from zm.base.files import start_of
from zm.projects.places import Place

FOLDER = ".zero-memory"
MEMORIES = f"{FOLDER}/memories"


def choice_file(place: Place) -> Path | None:
    return Path(place.common_git_dir, "zero-memory-storage") if place.common_git_dir else None


def chosen_storage(place: Place) -> str:
    """Returns an empty text if the user has not chosen."""
    file = choice_file(place)
    return start_of(file).strip() if file else ""


def uses_files(place: Place) -> bool:
    folder = os.path.join(place.root, FOLDER)
    if not os.path.lexists(folder):  # The choice also holds on a branch from before it.
        return chosen_storage(place) == "local"
    is_there = bool(place.common_git_dir) and os.path.isdir(folder) and not os.path.islink(folder)
    return is_there and chosen_storage(place) != "global"
