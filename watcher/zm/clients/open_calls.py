"""The tool calls whose results are still to come, kept in a transcript reader's state."""

from typing import Any, NamedTuple

from zm.capture.entries import Action, ActionKind

_MOST = 64


class OpenCall(NamedTuple):
    key: str
    kind: ActionKind


class OpenCalls:
    """By the client's id for a call, which some models use again and again."""

    def __init__(self, state: dict[str, Any]) -> None:
        self._calls: dict[str, list[str]] = state.setdefault("open_calls", {})

    def add(self, call_id: str, action: Action) -> Action:
        self.note(call_id, action.key, action.kind)
        return action

    def note(self, call_id: str, key: str, kind: ActionKind) -> None:
        self._calls[call_id] = [key, kind.value]
        if len(self._calls) > _MOST:
            del self._calls[next(iter(self._calls))]

    def take(self, call_id: Any) -> OpenCall | None:
        call = self._calls.pop(call_id, None)
        return OpenCall(call[0], ActionKind(call[1])) if call else None
