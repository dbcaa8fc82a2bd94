"""Starts `surefoot serve` on a free port of loopback, and talks to it with the standard library alone."""

import http.client
import json
import signal
import socket
import tempfile
from dataclasses import dataclass
from urllib.parse import urlsplit

CHAT, COMPLETIONS, TRANSCRIPTIONS = "/v1/chat/completions", "/v1/completions", "/v1/audio/transcriptions"
HELLO = [{"role": "user", "content": "Hello"}]
BOUNDARY = "a-boundary"


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        assert (self.status, self.headers["Content-Type"]) == (200, "application/json"), self.body
        return json.loads(self.body)

    def error(self, status):
        assert (self.status, self.headers["Content-Type"]) == (status, "application/json"), self.body
        error = json.loads(self.body)["error"]
        assert error.keys() == {"message", "type", "param", "code"}
        return error

    def events(self):
        """Those of a stream that ends as it should."""
        assert (self.status, self.headers["Content-Type"]) == (200, "text/event-stream"), self.body
        *events, last, rest = self.body.decode().split("\n\n")
        assert (last, rest) == ("data: [DONE]", "")
        assert all(event.startswith("data: ") and "\n" not in event for event in events)
        return [json.loads(event.removeprefix("data: ")) for event in events]


def answer_on(connection):
    """The next one on a socket."""
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Answer(response.status, response.headers, response.read())


def form(*fields):
    """The body and the headers for pairs of a name and a value. Bytes are a file."""
    body = b""
    for name, value in fields:
        file_name = '; filename="recording"' if isinstance(value, bytes) else ""
        body += f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="{name}"{file_name}\r\n\r\n'.encode()
        body += (value if isinstance(value, bytes) else str(value).encode()) + b"\r\n"
    return body + f"--{BOUNDARY}--\r\n".encode(), {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}


class Server:
    """On leaving `with`, it must end at its signal with status 0, if it has not done so already."""

    def __init__(self, program, *arguments, key=None, stop_signal=signal.SIGTERM, **options):
        self.stop_signal = stop_signal
        self.errors = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        self.process = program.start("serve", *arguments, "--port", 0, "--json", stderr=self.errors, **options)
        ready = next((line for line in self.process.stdout if line.startswith(b"{")), None)
        assert ready, self.log()
        self.ready = json.loads(ready)
        self.url, self.models = self.ready["url"], self.ready["models"]
        self.port = urlsplit(self.url).port
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.errors, self.process:
            try:
                self.stop()
            finally:
                self.process.kill()

    def stop(self):
        self.process.send_signal(self.stop_signal)
        assert self.process.wait(30) == 0, self.log()

    def log(self):
        self.errors.seek(0)
        return self.errors.read()

    def request(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, body, self.headers | (headers or {}))
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def post(self, path, **fields):
        return self.request("POST", path, json.dumps(fields).encode(), {"Content-Type": "application/json"})

    def chat(self, model, messages=HELLO, **fields):
        return self.post(CHAT, model=model, messages=messages, **fields)

    def transcribe(self, recording, *pairs, path=TRANSCRIPTIONS, **fields):
        return self.request("POST", path, *form(("file", recording), *pairs, *fields.items()))

    def send(self, data=b""):
        """A new socket, on which these bytes have gone."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=120)
        connection.sendall(data)
        return connection

    def head(self, path, *lines, method="POST"):
        lines = [f"{method} {path} HTTP/1.1", "Host: localhost", *map(": ".join, self.headers.items()), *lines]
        return "\r\n".join([*lines, "", ""]).encode()

    def begin(self, path, **fields):
        """Sends a request, and leaves its answer on the socket."""
        body = json.dumps(fields).encode()
        return self.send(self.head(path, f"Content-Length: {len(body)}") + body)

    def placement(self, model):
        return next(entry for entry in self.get("/devices").json()["models"] if entry["id"] == model)

    def load(self, model):
        placement = self.placement(model)
        return placement["running"], placement["queued"]
