"""The page on which a person signs in and consents. It sets no cookie, so every consent takes the password."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

import anyio
from jinja2 import Environment, PackageLoader
from mcp.server.auth.provider import construct_redirect_uri
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from zm.base.text import storable
from zm.server import limits, passwords
from zm.server.backend import Backend
from zm.server.oauth_provider import ConsentRequest
from zm.store.team.databases.sql import SIGN_INS, Sql
from zm.store.team.identity.accounts import Accounts, User
from zm.store.team.identity.grants import LIFETIMES, Grants, digest_of_secret
from zm.store.team.identity.oauth_records import OAuthRecords
from zm.sync.urls import is_loopback

_PAGE = Environment(loader=PackageLoader("zm.server", "."), autoescape=True).get_template("sign_in.html")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
}


@dataclass
class SignIn:
    _backend: Backend
    # Each check takes 64 MB, and must not occupy the threads that answer everyone else.
    _checks: anyio.CapacityLimiter = field(default_factory=lambda: anyio.CapacityLimiter(2))

    async def handle(self, request: Request) -> Response:
        key = digest_of_secret(request.query_params.get("request", ""))
        record = await self._backend.run(lambda sql: OAuthRecords(sql).get("request", key))
        if record is None:
            return _page(None, 400)
        consent = ConsentRequest.model_validate_json(record)
        if request.method != "POST":
            return _page(consent)
        form = await request.form()
        if form.get("decision") == "deny":
            await self._backend.run(lambda sql: OAuthRecords(sql).remove("request", key))
            return _back_to(consent, error="access_denied")
        name = storable(str(form.get("name", ""))).strip()[:100]
        try:
            user = await self._backend.run(lambda sql: _attempt(sql, name))
        except limits.RateLimited as error:
            page = _page(consent, 429, name, f"Too many attempts. Try again in {error.seconds} seconds.")
            page.headers["Retry-After"] = str(error.seconds)
            return page
        password, stored = str(form.get("password", "")), user.password_hash if user else None
        if not await anyio.to_thread.run_sync(passwords.is_correct, password, stored, limiter=self._checks) or not user:
            return _page(consent, 403, name, "That name and password do not match.")
        code = await self._backend.run(lambda sql: _grant(sql, key, consent, user))
        return _back_to(consent, code=code) if code else _page(None, 400)


def _attempt(sql: Sql, name: str) -> User | None:
    limits.count(sql, f"sign-in {name.casefold()}", limits.SIGN_INS_PER_NAME)
    return Accounts(sql).find_user(name)


def _grant(sql: Sql, key: str, consent: ConsentRequest, user: User) -> str | None:
    records, grants = OAuthRecords(sql), Grants(sql)
    with sql.transaction([SIGN_INS]):
        if not records.remove("request", key):
            return None
        records.keep_for_good("client", consent.client_id)
        grant = grants.add(user.name, consent.client_id, consent.client_name)
        return grants.issue(grant, "code", consent.scopes, LIFETIMES["code"], consent.params.model_dump_json())


def _back_to(consent: ConsentRequest, **answer: str) -> Response:
    url = construct_redirect_uri(str(consent.params.redirect_uri), state=consent.params.state, **answer)
    return RedirectResponse(url, 303, _HEADERS)


def _page(consent: ConsentRequest | None, status: int = 200, name: str = "", problem: str = "") -> Response:
    html = _PAGE.render(consent=consent, name=name, problem=problem, destination=consent and _destination(consent))
    return HTMLResponse(html, status, _HEADERS)


def _destination(consent: ConsentRequest) -> str:
    url = str(consent.params.redirect_uri)
    parts = urlsplit(url)
    if is_loopback(url):
        return "a program on this computer"
    return (parts.hostname or "") if parts.scheme == "https" else f"the program that opens {parts.scheme}: links"
