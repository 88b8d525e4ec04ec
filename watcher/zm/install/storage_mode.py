"""Where a project's memories are kept, and the files in its repository that say so."""

import os
from pathlib import Path

from zm.base.errors import Conflict, InvalidInput
from zm.base.files import read_text_file, write_atomically
from zm.consent.markers import RULES_ONLY, ignore_markers, is_rules_only
from zm.install import repository_notes
from zm.memory.repository import storage
from zm.projects.places import Place
from zm_shims.offline import IGNORE_MARKER


def mode_of(place: Place) -> str:
    if any(map(is_rules_only, ignore_markers(place))):
        return "rules-only"
    return "local" if storage.uses_files(place) else "global"


def switch_mode(place: Place, wanted: str) -> list[Path]:
    marker, folder = Path(place.main_root, IGNORE_MARKER), Path(place.root, storage.FOLDER)
    if wanted == "rules-only":
        return _stop_storing(place, marker)
    if wanted == "local" and not place.common_git_dir:
        raise InvalidInput(f"{place.root} is not in a git repository. Run `git init` first.")
    if wanted == "local" and (folder.is_symlink() or (folder.exists() and not folder.is_dir())):
        raise Conflict(f"{folder} is a link or a file, not a folder. Move it away.")
    changed = []
    if is_rules_only(marker):
        changed += [*repository_notes.remove_guidance(place), marker]
        marker.unlink()
    if wanted == "local" and not os.path.lexists(readme := folder / "README.md"):
        folder.mkdir(exist_ok=True)
        readme.write_text(repository_notes.README, encoding="utf-8")
        changed.append(readme)
    if (choice := storage.choice_file(place)) and read_text_file(choice).text.strip() != wanted:
        write_atomically(choice, f"{wanted}\n".encode())
    return changed


def _stop_storing(place: Place, marker: Path) -> list[Path]:
    if place.root in ("/", os.path.realpath(Path.home())):
        raise InvalidInput(f"That would switch memory off for everything under {place.root}. Run it in a project.")
    if os.path.lexists(marker) and not is_rules_only(marker):
        raise Conflict(f"{marker} already switches zero-memory off here. Remove it first.")
    changed = repository_notes.add_guidance(place)
    if not marker.exists():
        marker.write_text(RULES_ONLY, encoding="utf-8")
        changed.append(marker)
    return changed
