"""The ignore markers that cover a folder, for commands that work without the daemon."""

import os

from zm.capture.markers import covering_folders, ignored_since
from zm.memory.places import Place
from zm_shims.offline import IGNORE_MARKER


def ignore_markers(place: Place) -> list[str]:
    return [os.path.join(each, IGNORE_MARKER) for each in covering_folders(place) if ignored_since(each) is not None]
