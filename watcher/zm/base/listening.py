"""A listening socket for the team server and the viewer."""

import socket

from zm.base.errors import ZmError


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise ZmError(f"Cannot listen on {host} port {port}: {cause}. Choose another.") from None
    # Connections inherit it. Without it, each small answer waits 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
