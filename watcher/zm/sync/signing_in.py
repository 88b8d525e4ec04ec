"""Getting and revoking tokens. The browser's part is the command's, since only that has the person's desktop."""

import base64
import hashlib
import re
import secrets
from urllib.parse import urlencode

from pydantic import BaseModel

from zm.base.errors import InvalidInput
from zm.store.team.identity.grants import ISSUED_BY_ADMIN
from zm.sync.link import PROBE_SECONDS, Link
from zm.sync.logins import Tokens
from zm.sync.urls import base_of
from zm.sync.wire import Identity

_TOKEN = re.compile(r"[\x21-\x7e]{1,2000}")


class Attempt(BaseModel):
    browser_url: str
    state: str
    client_id: str
    redirect_uri: str
    verifier: str


class _Registered(BaseModel):
    client_id: str


def begin(link: Link, redirect_uri: str) -> Attempt:
    link.version()
    client = {
        "client_name": "zm",
        "redirect_uris": [redirect_uri],
        "token_endpoint_auth_method": "none",
        "grant_types": ["authorization_code", "refresh_token"],
    }
    client_id = link.parsed(link.send("POST", "/oauth/register", json=client), _Registered).client_id
    verifier, state = secrets.token_urlsafe(48), secrets.token_urlsafe(16)
    query = {
        "response_type": "code",
        "client_id": client_id,
        "redirect_uri": redirect_uri,
        "state": state,
        "code_challenge": base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("="),
        "code_challenge_method": "S256",
        # So that a server cannot send the browser on to another, and collect that one's tokens.
        "resource": link.url,
    }
    browser_url = f"{base_of(link.url)}/oauth/authorize?{urlencode(query)}"
    return Attempt(
        browser_url=browser_url, state=state, client_id=client_id, redirect_uri=redirect_uri, verifier=verifier
    )


def finish(link: Link, attempt: Attempt, code: str) -> Tokens:
    form = {"code": code, "code_verifier": attempt.verifier, "redirect_uri": attempt.redirect_uri}
    return link.request_tokens(attempt.client_id, grant_type="authorization_code", **form)


def given_token(text: str) -> Tokens:
    if not _TOKEN.fullmatch(token := text.strip().removeprefix("\ufeff")):
        raise InvalidInput("That is not a token. The server's operator gets one from `zm admin add-token`.")
    return Tokens(access_token=token, client_id=ISSUED_BY_ADMIN)


def identity_of(link: Link, tokens: Tokens) -> Identity:
    response = link.send_as(tokens, "/sync/identity", b"", PROBE_SECONDS * 5)
    if response.status_code == 401:
        raise InvalidInput(f"{link.url} does not accept that token. Ask its operator for another.")
    return link.parsed(response, Identity)


def revoke(link: Link, tokens: Tokens) -> bool:
    form = {"client_id": tokens.client_id, "token": tokens.refresh_token or tokens.access_token}
    return link.send("POST", "/oauth/revoke", data=form).is_success
