"""A team server's URL."""

import ipaddress
from urllib.parse import urlsplit

from zm.base.errors import InvalidInput


def is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def endpoint_from(text: str) -> str:
    """Returns the MCP endpoint, given a host or any URL of the server. Raises InvalidInput."""
    text = text.strip()
    if "://" not in text:
        text = f"{'http' if is_loopback(f'//{text}') else 'https'}://{text}"
    try:
        parts = urlsplit(text)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    # Not quoted, since it may hold a password.
    if not is_sound or "@" in parts.netloc or parts.query or not text.isprintable() or " " in text or len(text) > 300:
        raise InvalidInput("The server's URL must be like https://memory.example.com, with no password or query.")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/').removesuffix('/mcp')}/mcp"


def base_of(endpoint: str) -> str:
    return endpoint.removesuffix("/mcp")
