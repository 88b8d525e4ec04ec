"""Paths as they are kept: relative to the top of the checkout, so that they hold in every worktree."""

import os
from collections.abc import Sequence

from zm.base.files import as_seen_from_wsl, is_within
from zm.base.text import storable
from zm.projects.places import Place


def within_checkout(path: str, place: Place) -> str:
    """Converts a path that a client reports."""
    path = as_seen_from_wsl(path)
    if not path.startswith("/"):
        path = f"{place.folder}/{path}"
    elif is_within(path, place.named_as):
        path = place.folder + path.removeprefix(place.named_as)
    return os.path.normpath(path).removeprefix(place.root + "/")


def paths_in_project(paths: Sequence[str], folder: str, place: Place | None) -> list[str]:
    """Converts paths that a person or an agent names, relative to a folder."""
    base = folder and os.path.realpath(folder)
    base = place.root if place and not is_within(base, place.root) else base
    absolute = [os.path.normpath(os.path.join(base, storable(path))) for path in paths]
    return [os.path.relpath(path, place.root) if place and is_within(path, place.root) else path for path in absolute]
