"""What can be wrong with the team server, each in one line with its remedy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from zm.base.errors import ZmError

State = Literal["server-down", "unauthenticated", "server-error", "timeout"]

_REMEDIES: dict[State, str] = {
    "server-down": "Start it or check the network, then run `zm sync`",
    "unauthenticated": "Run `zm login`",
    "server-error": "Ask its operator to look at its log, then run `zm sync`",
    "timeout": "Check its load and the network, then run `zm sync`",
}


class Trouble(ZmError):
    """It goes into briefings, so it never quotes what the server said."""

    def __init__(self, state: State, url: str, symptom: str, remedy: str | None = None) -> None:
        super().__init__(f"The team server {url} {symptom} ({state}). {remedy or _REMEDIES[state]}.")
        self.state = state


@contextmanager
def to_be_repeated(command: str) -> Iterator[None]:
    """For a command after whose failure a sync would do nothing."""
    try:
        yield
    except Trouble as trouble:
        raise ZmError(str(trouble).replace("run `zm sync`", f"run `{command}` again")) from None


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
        super().__init__("server-error", url, "has had too many requests", "Wait a minute, then run `zm sync`")
        self.seconds = seconds
