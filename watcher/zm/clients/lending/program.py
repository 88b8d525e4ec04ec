"""Runs a client once, with no tools, in an empty folder that is deleted afterwards."""

import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlsplit

from zm.base.errors import InvalidInput
from zm.base.files import read_text_file, write_atomically
from zm.base.formats import jsonc
from zm.base.redaction import redact
from zm.base.text import clip, one_line, printable
from zm.learning.asking.asker import REQUEST_CHARACTERS
from zm.learning.asking.provider import PATIENCE_SECONDS, ProviderFailed, Tick

# What any program needs to start, to reach the network and to find the user's keyring.
_COMMON = re.compile(
    r"PATH|USER|LOGNAME|LANG|(?i:(?:https?|all|no)_proxy)|SSL_CERT_(?:FILE|DIR)|NODE_EXTRA_CA_CERTS"
    r"|DBUS_SESSION_BUS_ADDRESS|XDG_(?:RUNTIME_DIR|CONFIG_HOME|DATA_HOME)"
)
_CHOOSES = re.compile(r"_(?:URL|KEY|TOKEN|HOME|DIR)$|_USE_")


class Ended(NamedTuple):
    status: int
    output: str
    errors: str


class Program:
    name: ClassVar[str]
    title: ClassVar[str]
    own_variables: ClassVar[str]  # A pattern for those that choose its login, model and provider.
    project_files: ClassVar[Sequence[str]]  # Where a project can choose another provider.
    other_provider: ClassVar[str]  # A pattern for such a choice.

    request_characters = REQUEST_CHARACTERS

    def __init__(self, model: str | None, environment: Mapping[str, str], home: Path, scratch: Path) -> None:
        self._model, self._user_home, self._scratch, self._environment = model, home, scratch, environment
        self.own = {name: value for name, value in environment.items() if self._is_own(name)}
        self.variables = {name: value for name, value in environment.items() if _COMMON.fullmatch(name)} | self.own

    @property
    def destination(self) -> str:
        route = self._route()
        route = (urlsplit(route).hostname or route) if "://" in route else route
        return f"{self.title}, which sends it to {route}" + (f" (model {self._model})" if self._model else "")

    def check(self) -> None:
        self._program()

    def chooses_provider(self) -> bool:
        return any(_CHOOSES.search(name) for name in self.own)

    def objection(self, checkout: str) -> str | None:
        """The client runs outside the project, where it would not heed that choice."""
        for file in (Path(checkout, name) for name in self.project_files):
            with suppress(InvalidInput):
                if file.is_file() and re.search(self.other_provider, read_text_file(file).text):
                    return f"{file} gives {self.title} another provider, so nothing of that project is sent."
        return None

    def ask(self, request: str, schema: Mapping[str, Any], tick: Tick) -> str:
        shutil.rmtree(self._scratch, ignore_errors=True)  # A daemon that was killed has left it.
        try:
            (self._scratch / "work/.git").mkdir(0o700, parents=True)  # Clients look no further up for instructions.
            return self._ask(request, schema, tick)
        except OSError as error:
            raise ProviderFailed(f"{self.title} could not be run: {error.filename}: {error.strerror}.") from None
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _is_own(self, name: str) -> bool:
        return bool(re.fullmatch(self.own_variables, name))

    def _route(self) -> str:
        raise NotImplementedError

    def _ask(self, request: str, schema: Mapping[str, Any], tick: Tick) -> str:
        raise NotImplementedError

    def _program(self) -> str:
        if program := shutil.which(self.name, path=self.variables.get("PATH", os.defpath)):
            return program
        raise ProviderFailed(f"{self.name} is not on the PATH. Run `zm learn on --with {self.name}` where it is.")

    def _run(self, arguments: Sequence[str], text: str, tick: Tick, **variables: str) -> Ended:
        """The text goes by standard input, since anyone on the machine can read a process's arguments."""
        environment = {**self.variables, "HOME": str(self._user_home), "ZM_OFF": "1", "NO_COLOR": "1", **variables}
        (given := self._scratch / "input").write_text(text, encoding="utf-8")
        outputs = [self._scratch / name for name in ("output", "errors")]
        with given.open("rb") as stdin, outputs[0].open("wb") as stdout, outputs[1].open("wb") as stderr:
            process = subprocess.Popen(
                [self._program(), *arguments],
                cwd=self._scratch / "work",
                env=environment | {"TMPDIR": str(self._scratch)},
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        try:
            status = _waited_for(process, tick)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if status is None:
            raise ProviderFailed(f"{self.title} gave no answer in {PATIENCE_SECONDS // 60} minutes.")
        return Ended(status, *(each.read_text(encoding="utf-8", errors="replace") for each in outputs))

    def _failure(self, words: str) -> ProviderFailed:
        said = clip(one_line(redact(printable(words))), 300) or "it gave no reason"
        return ProviderFailed(f"{self.title} failed: {said.rstrip('.')}. Check that `{self.name}` itself works.")


def settings_in(file: Path) -> dict[str, Any]:
    """Settings that cannot be read might name another provider, so they stop the run."""
    try:
        return jsonc.parse_object(read_text_file(file).text, file)
    except InvalidInput as error:
        raise ProviderFailed(str(error)) from None


def last_line(text: str) -> str:
    return next(reversed(text.strip().splitlines()), "")


def link_all(files: Sequence[Path], folder: Path) -> Iterator[tuple[Path, Path]]:
    """Yields each of the files that exists, with a new link to it."""
    folder.mkdir(0o700, parents=True)
    for file in files:
        if file.exists():
            (folder / file.name).symlink_to(file)
            yield file, folder / file.name


def keep_renewed(links: Sequence[tuple[Path, Path]]) -> None:
    """A client that renews its login may replace the link, and the old login is then no longer valid."""
    for file, link in links:
        if link.is_file() and not link.is_symlink():
            write_atomically(file, link.read_bytes())


def _waited_for(process: "subprocess.Popen[bytes]", tick: Tick) -> int | None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(0.2)
        tick()
    return None
