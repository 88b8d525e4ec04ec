"""HTTP to one team server. It follows no redirect, so a token goes nowhere else."""

import os
import ssl
import sys
from functools import lru_cache
from typing import Any, TypeVar

import certifi
import httpx
from pydantic import BaseModel, ValidationError

from zm import NAME, __version__
from zm.base.errors import InvalidInput
from zm.base.settings import Settings
from zm.sync.health import AccountRemoved, Busy, ReadOnly, TooLarge, Trouble
from zm.sync.logins import Logins, Tokens
from zm.sync.urls import base_of

Answer = TypeVar("Answer", bound=BaseModel)

PROBE_SECONDS = 3

_REQUEST_SECONDS = 60
# Behind a load balancer, the next attempt reaches another server. Every request may safely be repeated.
_ATTEMPTS = 3
_LOCAL_NETWORK = (
    "macOS may be keeping the daemon off the local network: allow Python under Privacy & Security, Local Network, or "
    "run `zm daemon uninstall` and `zm daemon restart`"
)


class _Health(BaseModel):
    ok: bool
    version: str


class _Granted(BaseModel):
    access_token: str
    refresh_token: str


class Link:
    def __init__(self, url: str, settings: Settings, logins: Logins) -> None:
        self.url = url
        self._logins = logins
        self._http = _client(settings.server_ca_file, settings.server_proxy)

    def version(self) -> str:
        """Raises Trouble, as do the other methods, unless the server is well."""
        response = self.send("GET", "/healthz", PROBE_SECONDS)
        health = self.parsed(response, _Health)
        if not health.ok:
            raise Trouble("server-error", self.url, "says that it is unwell")
        return health.version

    def call(self, path: str, body: bytes, answer: type[Answer], seconds: float = _REQUEST_SECONDS) -> Answer:
        tokens = self._logins.tokens(self.url)
        if tokens is None:
            self.version()
            is_locked = self._logins.place(self.url) is not None
            symptom = "needs your token, which the keyring does not give" if is_locked else "needs you to sign in"
            raise Trouble("unauthenticated", self.url, symptom)
        # Expiry is the server's to judge: this machine's clock may be wrong.
        response = self.send_as(tokens, path, body, seconds)
        if response.status_code == 401 and b'"account_removed":true' in response.content:
            raise AccountRemoved(self.url)
        if response.status_code == 401 and tokens.refresh_token:
            response = self.send_as(self._refreshed(tokens), path, body, seconds)
        if response.status_code == 403 and b'"forbidden"' in response.content:
            raise ReadOnly(self.url)
        return self.parsed(response, answer)

    def send_as(self, tokens: Tokens, path: str, body: bytes, seconds: float) -> httpx.Response:
        headers = {"Authorization": f"Bearer {tokens.access_token}", "Content-Type": "application/json"}
        return self.send("POST", path, seconds, content=body, headers=headers)

    def request_tokens(self, client_id: str, **form: str) -> Tokens:
        response = self.send("POST", "/oauth/token", data={"client_id": client_id, **form})
        if response.status_code == 400:
            raise Trouble("unauthenticated", self.url, "has ended your sign-in")
        return Tokens(client_id=client_id, **self.parsed(response, _Granted).model_dump())

    def send(self, method: str, path: str, seconds: float = 15, **options: Any) -> httpx.Response:
        timeout = httpx.Timeout(seconds, connect=PROBE_SECONDS)
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                response = self._http.request(method, base_of(self.url) + path, timeout=timeout, **options)
            except httpx.TimeoutException:
                raise Trouble("timeout", self.url, "does not answer in time") from None
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
                if "SSL" in str(error):
                    remedy = "Check the URL; for a private certificate authority, set serverCaFile"
                    raise Trouble("server-error", self.url, "fails the TLS check", remedy) from None
                if not attempts_left:
                    if sys.platform == "darwin" and "No route to host" in str(error):
                        raise Trouble("server-down", self.url, "cannot be reached", _LOCAL_NETWORK) from None
                    raise Trouble("server-down", self.url, "cannot be reached") from None
            else:
                if response.status_code != 502:
                    break
        return response

    def parsed(self, response: httpx.Response, answer: type[Answer]) -> Answer:
        status = response.status_code
        if status == 401:
            raise Trouble("unauthenticated", self.url, "does not accept your token")
        if status == 413:
            raise TooLarge(self.url)
        if status == 429:
            wait = response.headers.get("retry-after", "")
            raise Busy(self.url, min(int(wait), 60) if wait.isdecimal() and len(wait) < 9 else 10)
        if status >= 500:
            raise Trouble("server-error", self.url, f"answers with HTTP {status}")
        try:
            if response.is_success:
                return answer.model_validate_json(response.content)
        except ValidationError:
            pass
        remedy = "Check the URL with `zm connect`, and that both sides are up to date"
        raise Trouble("server-error", self.url, f"does not answer as zero-memory does, with HTTP {status}", remedy)

    def _refreshed(self, stale: Tokens) -> Tokens:
        """Refreshes run one at a time, since using a refresh token twice ends the sign-in."""
        with self._logins.lock:
            tokens = self._logins.tokens(self.url)
            if tokens is None:
                raise Trouble("unauthenticated", self.url, "needs you to sign in")
            if tokens == stale:
                form = {"grant_type": "refresh_token", "refresh_token": stale.refresh_token or ""}
                tokens = self.request_tokens(stale.client_id, **form)
                self._logins.save(self.url, tokens)
            return tokens


@lru_cache(maxsize=2)
def _client(ca_file: str | None, proxy: str | None) -> httpx.Client:
    try:
        context = ssl.create_default_context()
        context.load_verify_locations(os.path.expanduser(ca_file) if ca_file else certifi.where())
        headers = {"User-Agent": f"{NAME}/{__version__}"}
        return httpx.Client(verify=context, proxy=proxy, trust_env=False, headers=headers)
    except (OSError, ValueError, httpx.InvalidURL) as error:
        setting = "serverCaFile" if isinstance(error, OSError) else "serverProxy"
        raise InvalidInput(f"The setting {setting} cannot be used. Correct it with `zm config`.") from None
