"""The address at which clients know this server."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from zm.base.errors import InvalidInput
from zm.sync.urls import is_loopback


@dataclass(frozen=True)
class Address:
    public: str | None  # An origin.
    port: int

    def origin(self, request: HTTPConnection) -> str:
        """Without a public origin, it is the loopback name and port that the client used, as through a tunnel."""
        asked = f"http://{request.headers.get('host', '')}"
        return self.public or (
            asked if self.is_own(asked) and asked == _origin_of(asked) else f"http://127.0.0.1:{self.port}"
        )

    def is_own(self, url: str) -> bool:
        return _origin_of(url) == self.public if self.public else is_loopback(url)


def checked_public_url(url: str) -> str:
    origin = _origin_of(url)
    if not origin or urlsplit(url).path.rstrip("/") not in ("", "/mcp"):
        raise InvalidInput("--public-url must be a scheme and a host with no path, such as https://memory.example.com.")
    if not origin.startswith("https://") and not is_loopback(origin):
        raise InvalidInput("--public-url must be https, since passwords and tokens go there. Put a TLS proxy in front.")
    return origin


def _origin_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        return ""
    if not host or parts.scheme not in ("http", "https"):
        return ""
    shown_port = f":{port}" if port not in (None, {"http": 80, "https": 443}[parts.scheme]) else ""
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{shown_port}"
