"""Connects to the daemon's socket, and sends one request. Every hook loads this, so it imports only built-ins."""

import _socket
import posix

PROTOCOL = 1
_PASSED_ON = (b"ZM_", b"MEMORY_FILE", b"MEMORY_NUDGE", b"TZ")
MAX_BODY_BYTES = 16 << 20


def socket_path(state: bytes) -> bytes:
    """Where the daemon of this state folder listens."""
    folder = state
    if len(state) > 90:  # A socket's path holds about 100 bytes.
        folder = b"/tmp/zm-%d-%x" % (posix.getuid(), int.from_bytes(state) % 0xD6E8FEB86659FD93)
        try:
            found = posix.lstat(folder)
        except FileNotFoundError:
            pass
        else:
            if found.st_uid != posix.getuid() or found.st_mode & 0o170077 != 0o040000:
                raise PermissionError(f"{folder.decode()} is not a private folder of yours: remove it")
    return folder + b"/zm.sock"


def connect(state: bytes) -> _socket.socket:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.connect(socket_path(state))
    except BaseException:
        connection.close()
        raise
    return connection


def request(kind: bytes, fields: list[bytes], body: bytes = b"") -> bytes:
    """Frame a request. The caller's ZM_* variables travel with it, since they override the settings."""
    overrides = [name + b"=" + value for name, value in posix.environ.items() if name.startswith(_PASSED_ON)]
    head = b"\0".join(fields + overrides)
    return b"ZM %d %s %d %d\n%s%s" % (PROTOCOL, kind, len(head), len(body), head, body)


def ask(connection: _socket.socket, message: bytes) -> bytes:
    try:
        connection.sendall(message)
        received = b""
        while chunk := connection.recv(65536):
            received += chunk
            head, newline, body = received.partition(b"\n")
            status, _, size = head.partition(b" ")
            if newline and len(body) >= int(size):
                if status == b"ok":
                    return body
                break
        raise ConnectionError
    finally:
        connection.close()
