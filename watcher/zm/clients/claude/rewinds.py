"""Sees that a prompt takes the place of earlier ones, which /rewind leaves in the transcript.

Records form a tree. A prompt that grows from where an earlier prompt grew has cut that one off, with all that followed.
A parent that is merely unknown proves nothing, since the client does not write every record that it links to.
"""

from typing import Any

from zm.capture.entries import Origin, Record

_MOST_PROMPTS = 60
_ID_CHARACTERS = 13  # Of the end of a record's id. The state is saved at every read, so it is kept small.


class Rewinds:
    def __init__(self, state: dict[str, Any]) -> None:
        self._state = state
        # For each prompt that still stands: its time, its id, its parent, and the answer before it.
        self._prompts: list[list[Any]] = state.setdefault("prompts", [])

    def note_answer(self, record: Record) -> None:
        if record.get("parentUuid"):
            self._state["answer"] = _short(record["uuid"])

    def taken_back_since(self, prompt: Record, origin: Origin) -> float | None:
        """Notes the prompt, and returns the time of the first one that it replaces."""
        if "parentUuid" not in prompt:
            return None
        if self._state.get("prompts_of", origin.session_id) != origin.session_id:
            self._prompts.clear()
        self._state["prompts_of"] = origin.session_id
        own, parent, answer = _short(prompt["uuid"]), _short(prompt["parentUuid"]), self._state.pop("answer", None)
        if any(each[1] == own for each in self._prompts):  # It has been written again.
            return None
        replaced = next((index for index, each in enumerate(self._prompts) if parent in each[2:]), None)
        # A chain that the client has lost also begins anew, and must not cost a whole session.
        if not parent and not (len(self._prompts) == 1 and answer):
            replaced = None
        since = None
        if replaced is not None:
            since, _, _, answer = self._prompts[replaced]
            del self._prompts[replaced:]
        self._prompts[:] = [*self._prompts[-_MOST_PROMPTS:], [origin.at, own, parent, answer]]
        return since


def _short(record_id: object) -> str:
    return str(record_id or "")[-_ID_CHARACTERS:]
