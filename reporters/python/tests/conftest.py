import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest


def fixture(name):
    return json.loads((Path(__file__).parents[2] / "fixtures" / name).read_bytes())


class Service(HTTPServer):
    status = 200

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.requests = queue.Queue()

    def next(self, **wanted):
        while True:
            request = self.requests.get(timeout=60)
            if all(request.get(key) == value for key, value in wanted.items()):
                return request


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, authorization = self.server.status, self.headers["Authorization"]
        self.server.requests.put({**body, "path": self.path, "authorization": authorization, "status": status})
        self.send_response_only(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        if status != 200:
            self.wfile.write(f"refused {authorization}".encode())

    do_GET = do_POST


@pytest.fixture
def service(monkeypatch):
    with Service() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("LASTREADER_SERVER", server.url)
        monkeypatch.setenv("LASTREADER_TOKEN", "secret\n")
        monkeypatch.setenv("LASTREADER_HEARTBEAT", "1h")
        yield server
        server.shutdown()
