"""The storage behind the MCP SDK's OAuth handlers. All of it is in the database, so any server can take any step."""

import base64
import hmac
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from mcp.server.auth.middleware.client_auth import AuthenticationError, ClientAuthenticator
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    AuthorizeError,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    RegistrationError,
    TokenError,
)
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyUrl, BaseModel
from starlette.requests import Request

from zm.base.text import one_line, printable, storable
from zm.memory.drafts import safe
from zm.server.address import Address
from zm.server.backend import Backend
from zm.store.team.identity.grants import (
    ISSUED_BY_ADMIN,
    LIFETIMES,
    SCOPES,
    Grants,
    Kind,
    Token,
    digest_of_secret,
    new_secret,
)
from zm.store.team.identity.oauth_records import OAuthRecords
from zm.sync.urls import is_loopback

SIGN_IN_PATH = "/oauth/sign-in"

_UNSAFE_SCHEMES = ("javascript", "data", "vbscript", "file", "blob", "about")


class Client(OAuthClientInformationFull):
    """The SDK compares secrets in the clear, so it is shown a client without one, and `Authenticator` checks it."""

    secret_digest: str | None = None

    def validate_scope(self, requested_scope: str | None) -> list[str]:
        """Unknown scopes, such as offline_access, are passed over. The person sees the rest before consenting."""
        asked = ([each for each in SCOPES if each in (text or "").split()] for text in (requested_scope, self.scope))
        return next(filter(None, asked), list(SCOPES))

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """A program on the user's machine listens on whichever port is free."""
        is_local = redirect_uri is not None and is_loopback(str(redirect_uri))
        if redirect_uri and is_local and _without_port(redirect_uri) in map(_without_port, self.redirect_uris or ()):
            return redirect_uri
        return super().validate_redirect_uri(redirect_uri)


class ConsentRequest(BaseModel):
    client_id: str
    client_name: str
    params: AuthorizationParams

    @property
    def scopes(self) -> list[str]:
        return self.params.scopes or list(SCOPES)


@dataclass
class Provider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    backend: Backend
    address: Address

    async def get_client(self, client_id: str) -> Client | None:
        if client_id == ISSUED_BY_ADMIN:  # Only so that such a token can be revoked.
            return Client(client_id=client_id, redirect_uris=None, token_endpoint_auth_method="none", grant_types=[])
        record = await self.backend.run(lambda sql: OAuthRecords(sql).get("client", storable(client_id)))
        return Client.model_validate_json(record) if record else None

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        uris = client_info.redirect_uris or []
        if not uris or any(map(_is_unsafe, uris)):
            raise RegistrationError(
                "invalid_redirect_uri", "Use https, a loopback address or the program's own scheme."
            )
        secret = client_info.client_secret
        stored = Client(
            client_id=client_info.client_id,
            client_name=one_line(printable(safe(client_info.client_name or "", 60))),
            redirect_uris=uris,
            grant_types=client_info.grant_types,
            scope=client_info.scope,
            token_endpoint_auth_method="none",
            secret_digest=secret and digest_of_secret(secret),
        )
        await self.backend.run(lambda sql: OAuthRecords(sql).put("client", stored.client_id, stored))

    async def authorize(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        # Otherwise another MCP server could name this one as its issuer, and be handed tokens that are good here.
        if params.resource and not self.address.is_own(params.resource):
            raise AuthorizeError("invalid_target", "This server issues tokens only for its own URL.")
        request = ConsentRequest(client_id=client.client_id, client_name=client.client_name or "", params=params)
        secret = new_secret()
        await self.backend.run(lambda sql: OAuthRecords(sql).put("request", digest_of_secret(secret), request))
        return f"{SIGN_IN_PATH}?request={secret}"

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> AuthorizationCode | None:
        token = await self._find("code", authorization_code)
        if token is None:
            return None
        params = AuthorizationParams.model_validate_json(token.detail or "")
        return AuthorizationCode(
            **params.model_dump(exclude={"state", "scopes"}),
            code=authorization_code,
            scopes=token.scopes,
            expires_at=token.expires_at or 0,
            client_id=token.grant.client_id,
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        return await self._exchange("code", authorization_code.code, authorization_code.scopes)

    async def load_refresh_token(self, client: OAuthClientInformationFull, refresh_token: str) -> RefreshToken | None:
        token = await self._find("refresh", refresh_token)
        return (
            RefreshToken(token=refresh_token, client_id=token.grant.client_id, scopes=token.scopes) if token else None
        )

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return await self._exchange("refresh", refresh_token.token, scopes)

    async def load_access_token(self, token: str) -> AccessToken | None:
        found = await self._find("access", token)
        return AccessToken(token=token, client_id=found.grant.client_id, scopes=found.scopes) if found else None

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        if found := await self._find("access" if isinstance(token, AccessToken) else "refresh", token.token):
            await self.backend.run(lambda sql: Grants(sql).revoke(found.grant.id))

    async def _find(self, kind: Kind, secret: str) -> Token | None:
        return await self.backend.run(lambda sql: Grants(sql).find(kind, secret))

    async def _exchange(self, kind: Kind, secret: str, scopes: list[str]) -> OAuthToken:
        pair = await self.backend.run(lambda sql: Grants(sql).exchange(kind, secret, scopes))
        if pair is None:
            raise TokenError("invalid_grant", "It has been used already. Sign in again.")
        return OAuthToken(
            access_token=pair.access,
            refresh_token=pair.refresh,
            expires_in=int(LIFETIMES["access"]),
            scope=" ".join(scopes),
        )


class Authenticator(ClientAuthenticator):
    async def authenticate_request(self, request: Request) -> OAuthClientInformationFull:
        client = await super().authenticate_request(request)
        if isinstance(client, Client) and client.secret_digest:
            given = _basic_secret(request) or str((await request.form()).get("client_secret", ""))
            if not hmac.compare_digest(digest_of_secret(given), client.secret_digest):
                raise AuthenticationError("Invalid client_secret")
        return client


def _basic_secret(request: Request) -> str:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    try:
        return unquote(base64.b64decode(encoded).decode().partition(":")[2]) if scheme == "Basic" else ""
    except ValueError:
        return ""


def _is_unsafe(uri: AnyUrl) -> bool:
    return uri.scheme in _UNSAFE_SCHEMES or bool(uri.fragment) or (uri.scheme == "http" and not is_loopback(str(uri)))


def _without_port(uri: AnyUrl) -> tuple[object, ...]:
    parts = urlsplit(str(uri))
    return parts.scheme, parts.hostname, parts.path, parts.query
