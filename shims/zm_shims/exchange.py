"""A hook's exchange with the daemon: stdin goes to it, and its reply to stdout.

This runs on every prompt, so it imports only what is built in. Starting a daemon and coping without one are loaded from
the neighbouring modules when needed.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys

PROTOCOL = 1
DEADLINE_SECONDS = 1.0
_PASSED_ON = (b"ZM_", b"MEMORY_FILE", b"MEMORY_NUDGE")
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


def allow(seconds: float, then: object) -> None:
    _signal.signal(_signal.SIGALRM, then)
    _signal.setitimer(_signal.ITIMER_REAL, seconds)


def expire(*_: object) -> None:
    raise TimeoutError


def leave(*_: object) -> None:
    posix._exit(0)


def main() -> None:
    allow(DEADLINE_SECONDS, expire)
    client, event, state = (word.encode(sys.getfilesystemencoding(), "surrogateescape") for word in sys.argv[1:4])
    received = bytearray()
    while chunk := posix.read(0, 1 << 20):
        if len(received) <= MAX_BODY_BYTES:
            received += chunk
        if len(received) > MAX_BODY_BYTES and event != b"before-tool":  # The guard must refuse what it cannot judge.
            return
    payload = bytes(received)
    sys.path.append(sys.argv[0].rsplit("/", 2)[0])
    try:
        if len(payload) > MAX_BODY_BYTES:
            raise ValueError
        try:
            connection = connect(state)
        except (FileNotFoundError, ConnectionRefusedError):
            from zm_shims.launch import start_and_connect

            connection = start_and_connect(state, DEADLINE_SECONDS)
        reply = ask(connection, request(b"hook", [client, event], payload))
    except (OSError, ValueError):
        allow(1.8 if event == b"before-tool" else 0.3, leave)
        from zm_shims.offline import answer_offline

        reply = answer_offline(state, client.decode(), event.decode(), payload)
    allow(0.1, leave)
    while reply:
        reply = reply[posix.write(1, reply) :]


if __name__ == "__main__":
    try:
        main()
    finally:
        leave()  # Any other exit status would show an error, and 2 would drop the person's prompt.
