"""What ingest.json says, in the original zero-memory's format: an `allowlist` or a `denylist` of globs.

Two keys are ours, for refusals that the format cannot hold. `excluded` works like a denylist beside an allowlist.
`switchedOff` names the projects in which `zm capture off` was run while no list captured them, so that a later, wider
consent passes them over.
"""

from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from zm.base.errors import InvalidInput
from zm.base.files import read_text_file
from zm.base.formats import jsonc
from zm.base.key_names import sounds_like_a_refusal
from zm.consent.reach import Reach

LISTS = {"allowlist": "allowlist", "denylist": "denylist", "excluded": "excluded", "switchedOff": "switched_off"}
CAPTURING_REASONS = ("allowlisted", "denylist")
# In `switchedOff`, for as long as there is no list that captures anything.
EVERY_PROJECT = "*"


@dataclass(frozen=True)
class Policy:
    allowlist: tuple[str, ...] | None = None
    denylist: tuple[str, ...] | None = None
    excluded: tuple[str, ...] | None = None
    switched_off: tuple[str, ...] | None = None

    @property
    def is_off(self) -> bool:
        return self.allowlist is None and self.denylist is None

    @property
    def denials(self) -> tuple[str, ...]:
        """The entries that refuse a folder together with everything below it."""
        return (*(self.denylist or ()), *(self.excluded or ()))

    def reason(self, reach: Reach, *, allow_marker: bool) -> str:
        """Says why capture is on or off here."""
        if self.is_off:
            return "mode-off"
        if self.allowlist is not None and not (allow_marker or any(map(reach.is_allowed_by, self.allowlist))):
            return "denylisted" if self.denials_of(reach) else "not-allowlisted"
        if self.refusals(reach):
            return "denylisted"
        return "denylist" if self.allowlist is None else "allowlisted"

    def refusals(self, reach: Reach) -> list[str]:
        """The entries that keep capture off here, whatever else is allowed."""
        return self.denials_of(reach) + [
            entry
            for entry in self.switched_off or ()
            if reach.is_switched_off_by(entry) or (entry == EVERY_PROJECT and self.is_off)
        ]

    def denials_of(self, reach: Reach) -> list[str]:
        return list(filter(reach.is_denied_by, self.denials))


def read_policy(file: Path) -> Policy:
    """Raises InvalidInput, naming the file and the fault."""
    return policy_from(jsonc.parse_object(read_text_file(file).text, file, unique_keys=True), file)


def policy_from(content: dict[str, Any], file: Path) -> Policy:
    for key, value in content.items():
        if key not in LISTS:
            _refuse_if_meant_as_a_list(key, value, file)
        elif not isinstance(value, list) or not all(isinstance(glob, str) and "\0" not in glob for glob in value):
            raise InvalidInput(f"{file}: {key} must be a list of paths or globs")
    if "allowlist" in content and "denylist" in content:
        raise InvalidInput(f"{file}: holds both an allowlist and a denylist, and can have only one")
    return policy_of(content)


def policy_of(content: dict[str, Any]) -> Policy:
    """The content must have been checked."""
    return Policy(**{field: tuple(content[key]) for key, field in LISTS.items() if key in content})


def _refuse_if_meant_as_a_list(key: str, value: object, file: Path) -> None:
    """A refusal under a name that we do not know must not be passed over."""
    known = {name.lower(): name for name in LISTS}
    if meant := get_close_matches(key.lower(), known, 1, 0.8):
        raise InvalidInput(f"{file}: {key} should be {known[meant[0]]}")
    if sounds_like_a_refusal(key) or (isinstance(value, list | dict) and key[:1].isalpha() and "comment" not in key):
        raise InvalidInput(f"{file}: {key} is not a key of this file. Folders are refused with denylist or excluded")
