"""An OpenAI-compatible server on loopback, whose answers a test decides."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

RATINGS = "IE: 9\nNS: 1\nTF: 7\nJP: 3"


def completion(text, finish_reason="stop", **rest):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}} | rest, {}


def error(status, message="no", code=None, **headers):
    return status, {"error": {"message": message, "code": code}}, headers


def posts_in(request):
    """Of the author who is asked about."""
    return json.loads(request["messages"][-1]["content"])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append(dict(self.headers))
        answer = self.server.answer(request)
        if answer is None:  # the connection is dropped
            return
        status, content, headers = completion(answer) if isinstance(answer, str) else answer
        body = json.dumps(content).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (headers | {"Content-Type": "application/json", "Content-Length": len(body)}).items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class MockServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.requests, self.headers = f"http://127.0.0.1:{self.server_port}/v1", [], []
        self.answer = lambda request: RATINGS


@contextmanager
def serving():
    with MockServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
