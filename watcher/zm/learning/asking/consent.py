"""The user's consent to send text to a model, and how much has been sent today."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pydantic import BaseModel, ValidationError

from zm.base import clock
from zm.base.credentials import Credentials
from zm.base.files import write_atomically
from zm.base.paths import Paths
from zm.base.times import local_date
from zm.learning.asking.provider import ProviderFailed

_SECRETS = "learning"
_MAY_BE_SECRET = re.compile(r"(?i)key|token|secret|pass|header|credential|auth")


class Grant(BaseModel):
    provider: str
    model: str | None = None
    variables: dict[str, str] = {}  # Those of the user's shell that decide where a client sends, except secrets.
    secret_names: list[str] = []


class State(BaseModel):
    grant: Grant | None = None
    day: str = ""
    sent: int = 0  # Characters, on that day.
    last_answer_at: float | None = None
    failure: str | None = None
    failures: int = 0  # In a row.
    retry_at: float = 0

    @property
    def sent_today(self) -> int:
        return self.sent if self.day == local_date(clock.now()) else 0


class LearningConsent:
    def __init__(self, paths: Paths) -> None:
        self._file = paths.state / "learning.json"
        self._credentials = Credentials(paths.provider_login_file, paths.home)
        self._lock = threading.RLock()

    def state(self) -> State:
        """A file that cannot be read gives no consent."""
        try:
            return State.model_validate_json(self._file.read_bytes())
        except (OSError, ValidationError):
            return State()

    def give(self, provider: str, model: str | None, variables: Mapping[str, str], keyring: Mapping[str, str]) -> None:
        """`keyring` holds the variables through which the user's keyring is found."""
        secrets = {name: value for name, value in variables.items() if _MAY_BE_SECRET.search(name) or "@" in value}
        plain = {name: value for name, value in variables.items() if name not in secrets}
        with self._lock:
            self.withdraw()
            if secrets:
                self._credentials.put(_SECRETS, dict(secrets), keyring)
            with self.editing() as state:
                state.grant = Grant(provider=provider, model=model, variables=plain, secret_names=sorted(secrets))

    def withdraw(self) -> None:
        with self.editing() as state:
            state.grant, state.failure, state.failures, state.retry_at = None, None, 0, 0
        self._credentials.remove_all()

    def variables(self, grant: Grant) -> dict[str, str]:
        """Without its secrets, a client might fall back to another login, and so to another provider."""
        secrets = self._credentials.get(_SECRETS) if grant.secret_names else {}
        if secrets is None:
            raise ProviderFailed(f"The keyring does not give {grant.secret_names[0]}. Unlock it, or run `zm learn on`.")
        return grant.variables | {name: value or "" for name, value in secrets.items()}

    def place_of_secrets(self) -> str | None:
        return self._credentials.place(_SECRETS)

    @contextmanager
    def editing(self) -> Iterator[State]:
        with self._lock:
            state = self.state()
            state.day, state.sent = local_date(clock.now()), state.sent_today
            yield state
            write_atomically(self._file, state.model_dump_json().encode())
