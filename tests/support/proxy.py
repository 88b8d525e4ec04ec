"""A load balancer on loopback that takes its servers in turn, and can misbehave."""

import itertools
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from support.team_server import HTTP


class Proxy(ThreadingHTTPServer):
    def __init__(self, *urls):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.urls = urls
        self.turns = itertools.count()
        self.seen = []  # Path, headers and body of each request.
        # Given a path and a body: None, "lose-request", "lose-answer", or a status and headers to answer with.
        self.mischief = lambda path, body: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.seen.append((self.path, dict(self.headers), body))
        mischief = proxy.mischief(self.path, body)
        if isinstance(mischief, tuple):
            self._answer(*mischief, b"")
        elif mischief != "lose-request":
            url = proxy.urls[next(proxy.turns) % len(proxy.urls)] + self.path
            try:
                response = HTTP.request(self.command, url, headers=dict(self.headers), content=body)
            except httpx.TransportError:
                response = httpx.Response(502)
            if mischief != "lose-answer":
                self._answer(response.status_code, response.headers, response.content)

    do_POST = do_DELETE = do_GET

    def _answer(self, status, headers, body):
        self.send_response(status)
        for name, value in headers.items():
            if name.lower() not in ("content-length", "transfer-encoding", "connection", "date"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
