"""The socket protocol, for everyone but the hook shim, whose half is in daemon_socket.py.

request:  ZM <version> <kind> <head bytes> <body bytes>\\n <head: NUL-separated fields> <body>
reply:    <status> <body bytes>\\n <body>           any number of `progress`, then `ok`, `error` or `outdated`

The kinds are `hook`, `command`, `ping` and `mcp`. After its acknowledgement, `mcp` carries JSON-RPC lines both ways.
"""

from io import BufferedIOBase

from zm_shims.daemon_socket import MAX_BODY_BYTES

MAX_HEAD_BYTES = 1 << 20
# Sent at once for `command` and `mcp`, so that the caller can tell a busy daemon from a frozen or dying one.
ACKNOWLEDGEMENT = b"progress 0\n"
ACKNOWLEDGE_SECONDS = 5
# With this variable set, the daemon answers a hook but records nothing.
REHEARSAL_VARIABLE = "ZM_REHEARSAL"


def read_request(stream: BufferedIOBase) -> tuple[int, str, list[bytes], bytes]:
    """Return version, kind, fields and body. Raises ValueError for anything that is not a whole request."""
    magic, version, kind, head_size, body_size = stream.readline(100).split()
    if magic != b"ZM" or not 0 <= int(head_size) <= MAX_HEAD_BYTES or not 0 <= int(body_size) <= MAX_BODY_BYTES:
        raise ValueError("not a request, or one past the size limit")
    head, body = _read(stream, int(head_size)), _read(stream, int(body_size))
    return int(version), kind.decode(), head.split(b"\0") if head else [], body


def reply(status: str, body: bytes = b"") -> bytes:
    return b"%s %d\n%s" % (status.encode(), len(body), body)


def read_reply(stream: BufferedIOBase) -> tuple[str, bytes]:
    """Return status and body. Raises ValueError if the daemon hung up first."""
    status, size = stream.readline(100).split()
    return status.decode(), _read(stream, int(size))


def _read(stream: BufferedIOBase, size: int) -> bytes:
    data = stream.read(size)
    if len(data) != size:
        raise ValueError("the message ends early")
    return data
