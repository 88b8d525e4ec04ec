"""What can be wrong with the team server, each in one line with its remedy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from zm.base.errors import ZmError

State = Literal["server-down", "unauthenticated", "server-error", "timeout"]

_REMEDIES: dict[State, str] = {
    "server-down": "Start it or check the network, then run {retry}",
    "unauthenticated": "Run `zm login`",
    "server-error": "Ask its operator to look at its log, then run {retry}",
    "timeout": "Check its load and the network, then run {retry}",
}


class Trouble(ZmError):
    """It goes into briefings, so it never quotes what the server said."""

    retry = "`zm sync`"  # What the user should run once the cause is gone.

    def __init__(self, state: State, url: str, symptom: str, remedy: str | None = None) -> None:
        super().__init__(f"The team server {url} {symptom} ({state}).")
        self.state = state
        self._remedy = remedy or _REMEDIES[state]

    def __str__(self) -> str:
        return f"{super().__str__()} {self._remedy.format(retry=self.retry)}."


@contextmanager
def to_be_repeated(command: str) -> Iterator[None]:
    """Marks a command that must be run again if it fails, since a sync would not make up for it."""
    try:
        yield
    except Trouble as trouble:
        trouble.retry = f"`{command}` again"
        raise


class AccountRemoved(Trouble):
    def __init__(self, url: str) -> None:
        super().__init__("unauthenticated", url, "has removed your account", "Ask its operator, or run `zm disconnect`")


class ReadOnly(Trouble):
    def __init__(self, url: str) -> None:
        super().__init__("unauthenticated", url, "lets this token only read, so your changes wait here")


class AnotherServer(Trouble):
    def __init__(self, url: str) -> None:
        remedy = "Run `zm login --yes` to remove them from this machine, or `zm connect` with the former URL"
        super().__init__("unauthenticated", url, "is not the one that your teammates' memories came from", remedy)


class TooLarge(Trouble):
    def __init__(self, url: str) -> None:
        super().__init__("server-error", url, "refuses a request for its size", "Raise the limit of its proxy to 8 MiB")


class Busy(Trouble):
    def __init__(self, url: str, seconds: float) -> None:
        super().__init__("server-error", url, "has had too many requests", "Wait a minute, then run {retry}")
        self.seconds = seconds
