"""What learning needs of whoever answers its requests."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from zm.base.errors import ZmError

# Is called about once a second while an answer is awaited, and calls the request off by raising.
Tick = Callable[[], None]

SYSTEM_PROMPT = "You read text and answer with one JSON object. You use no tools."
PATIENCE_SECONDS = 900


class ProviderFailed(ZmError):
    """Nothing is lost: the request is made again later."""


class Provider(Protocol):
    request_characters: int  # How much of the sessions one request may hold.

    @property
    def destination(self) -> str:
        """Says to a person who gets the text."""

    def objection(self, checkout: str) -> str | None:
        """Returns why a project's text must not go to this provider, if there is a reason."""

    def ask(self, request: str, schema: Mapping[str, Any], tick: Tick) -> str:
        """Raises ProviderFailed."""
