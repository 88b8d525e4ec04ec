"""What a hook does: its stdin goes to the daemon, and the daemon's reply to stdout.

This runs on every prompt, so the modules that start a daemon and cope without one are loaded only when needed.
"""

import _signal  # type: ignore[import-not-found]
import posix
import sys

if __name__ == "__main__":
    # Searching the path and importing the package would cost more than loading the module itself.
    _module = sys.modules["zm_shims.daemon_socket"] = type(sys)("zm_shims.daemon_socket")
    exec(type(__loader__)("", __file__[:-7] + "daemon_socket.py").get_code(""), vars(_module))  # type: ignore[name-defined]

from zm_shims.daemon_socket import MAX_BODY_BYTES, ask, connect, request

DEADLINE_SECONDS = 1.0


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
    while chunk := posix.read(0, 1 << 16):
        if len(received) <= MAX_BODY_BYTES:
            received += chunk
        if len(received) > MAX_BODY_BYTES and event != b"before-tool":  # The guard must refuse what it cannot judge.
            return
    payload = bytes(received)
    sys.path.append(sys.argv[0].rsplit("/", 2)[0])
    is_stopped = False
    try:
        if len(payload) > MAX_BODY_BYTES:
            raise ValueError
        try:
            connection = connect(state)
        except (FileNotFoundError, ConnectionRefusedError):
            from zm_shims.launch import has_failed_to_start, start_and_connect

            is_stopped = True
            if has_failed_to_start(state):
                raise
            connection = start_and_connect(state, DEADLINE_SECONDS)
        reply = ask(connection, request(b"hook", [client, event], payload))
    except (OSError, ValueError) as error:
        allow(1.8 if event == b"before-tool" else 0.3, leave)
        from zm_shims.offline import answer_offline, restart

        restart(state, event.decode(), error, is_stopped=is_stopped)
        reply = answer_offline(state, client.decode(), event.decode(), payload)
    allow(0.1, leave)
    while reply:
        reply = reply[posix.write(1, reply) :]


if __name__ == "__main__":
    try:
        main()
    finally:
        leave()  # Any other exit status would show an error, and 2 would drop the person's prompt.
