"""Opens the person's browser, and takes the answer that a sign-in sends back to this machine."""

import queue
import threading
import webbrowser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import parse_qsl, urlsplit

from zm.base.errors import ZmError
from zm.base.text import clip

_WAIT_SECONDS = 600
_PAGE = b"<!doctype html><title>zero-memory</title><p>You can close this tab, and go back to the terminal."


def open_in_browser(url: str) -> None:
    # Some browsers return only when they are closed.
    threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()


class Callback:
    def __enter__(self) -> Self:
        answers = self._answers = queue.SimpleQueue[dict[str, str]]()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.send_response(200)
                self.send_header("Content-Type", "text/html")
                self.send_header("Content-Length", str(len(_PAGE)))
                self.end_headers()
                self.wfile.write(_PAGE)
                answers.put(dict(parse_qsl(urlsplit(self.path).query)))

            def log_message(self, format: str, *args: object) -> None:
                """Logs nothing, since the request holds the sign-in code."""

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.uri = f"http://127.0.0.1:{self._server.server_port}/callback"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def code(self, state: str) -> str:
        try:
            while (answer := self._answers.get(timeout=_WAIT_SECONDS)).get("state") != state:
                pass
        except queue.Empty:
            raise ZmError("Nobody signed in within ten minutes. Run `zm login` again.") from None
        if answer.get("error") == "invalid_target":
            raise ZmError("The server does not know itself by this URL. Its operator must start it with --public-url.")
        if "code" not in answer:
            raise ZmError(
                f"The sign-in was refused ({clip(answer.get('error', ''), 40)}). Run `zm login` to try again."
            )
        return answer["code"]
