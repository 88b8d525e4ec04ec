"""OAuth discovery, and the SDK's handlers at the paths that zero-memory clients expect."""

from collections.abc import Awaitable, Callable

from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.provider import construct_redirect_uri
from mcp.server.auth.routes import build_metadata, cors_middleware
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from mcp.server.transport_security import RequestBodyLimitMiddleware
from pydantic import AnyHttpUrl
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, request_response

from zm import NAME
from zm.server.address import Address
from zm.server.backend import Backend
from zm.server.oauth_provider import SIGN_IN_PATH, Authenticator, Provider
from zm.server.sign_in import SignIn
from zm.store.team.identity.grants import SCOPES

Handler = Callable[[Request], Awaitable[Response]]

_MAX_BODY_BYTES = 32 << 10
_REGISTRATION = ClientRegistrationOptions(enabled=True, default_scopes=list(SCOPES))
_ENDPOINTS = {"authorization": "authorize", "token": "token", "registration": "register", "revocation": "revoke"}


def oauth_routes(backend: Backend, address: Address) -> list[Route]:
    provider = Provider(backend, address)
    authenticator = Authenticator(provider)

    def resource(request: Request) -> Response:
        origin = address.origin(request)
        described = {"resource": f"{origin}/mcp", "resource_name": NAME, "authorization_servers": [origin]}
        return JSONResponse(described | {"scopes_supported": SCOPES, "bearer_methods_supported": ["header"]})

    def issuer(request: Request) -> Response:
        origin = address.origin(request)
        metadata = build_metadata(AnyHttpUrl(origin), None, _REGISTRATION, RevocationOptions(enabled=True))
        own = {"issuer": origin, "scopes_supported": SCOPES, "authorization_response_iss_parameter_supported": True}
        endpoints = {f"{name}_endpoint": f"{origin}/oauth/{path}" for name, path in _ENDPOINTS.items()}
        return JSONResponse(metadata.model_dump(mode="json", exclude_none=True) | endpoints | own)

    def naming_the_issuer(handle: Handler) -> Handler:
        """So that a client with several servers knows which one sent it back, with a code or an error (RFC 9207)."""

        async def named(request: Request) -> Response:
            response = await handle(request)
            if (url := response.headers.get("location")) and not url.startswith(SIGN_IN_PATH):
                response.headers["location"] = construct_redirect_uri(url, iss=address.origin(request))
            return response

        return named

    discovery = {"oauth-protected-resource": resource, "oauth-protected-resource/mcp": resource}
    for_programs = {
        "register": RegistrationHandler(provider, _REGISTRATION).handle,
        "token": TokenHandler(provider, authenticator).handle,
        "revoke": RevocationHandler(provider, authenticator).handle,
    }
    for_people = {"/oauth/authorize": AuthorizationHandler(provider).handle, SIGN_IN_PATH: SignIn(backend).handle}
    reading, posting = ["GET", "OPTIONS"], ["POST", "OPTIONS"]
    return [
        *(
            Route(f"/.well-known/{name}", cors_middleware(handler, reading), methods=reading)
            for name, handler in (discovery | {"oauth-authorization-server": issuer}).items()
        ),
        *(
            Route(
                f"/oauth/{name}",
                RequestBodyLimitMiddleware(cors_middleware(handler, posting), _MAX_BODY_BYTES),
                methods=posting,
            )
            for name, handler in for_programs.items()
        ),
        *(
            Route(
                path,
                RequestBodyLimitMiddleware(request_response(naming_the_issuer(handler)), _MAX_BODY_BYTES),
                methods=["GET", "POST"],
            )
            for path, handler in for_people.items()
        ),
    ]
