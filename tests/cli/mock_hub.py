"""A Hugging Face hub, its file store and a proxy, on loopback. They answer only for each other."""

import hashlib
import http.client
import http.server
import json
import select
import socket
import threading
from collections import namedtuple
from urllib.parse import parse_qs, quote, unquote, urlsplit

Request = namedtuple("Request", "method path headers")


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.requests.append(Request(self.command, unquote(self.path), self.headers))
        self.server.answer(self)

    do_HEAD = do_CONNECT = do_GET

    def send(self, status, body=b"", headers=None, length=None):
        """With a `length` beyond the body, the connection breaks off."""
        self.send_response(status)
        for name, value in ({"Content-Length": length or len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
        self.close_connection = length is not None

    def send_file(self, data, headers=None):
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").removesuffix("-"))
        partial = {"Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}"} if start else {}
        self.send(206 if start else 200, data[start:], partial | (headers or {}))

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    def __init__(self, answer, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answer = answer
        self.requests = []
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up on purpose."""


def git_sha1(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def is_large(path):
    return path.endswith((".gguf", ".safetensors", ".bin"))


def blob_name(path, data):
    return hashlib.sha256(data).hexdigest() if is_large(path) else git_sha1(data)


class Hub(Server):
    """Serves one repository, and sends requests for its large files on to `store`, which has another origin."""

    REPOSITORY = "acme/tiny"
    PAGE_SIZE = 4

    def __init__(self, files, tls=None):
        self.files = files
        # For a path, what to do in place of serving the file, once each: functions of the handler and the bytes.
        self.faults = {}
        self.edit_entry = lambda entry: entry
        self.store = Server(lambda handler: self.serve_file(handler, unquote(handler.path[1:])), tls)
        super().__init__(self.route, tls)

    def __exit__(self, *_):
        self.store.__exit__()
        super().__exit__()

    @property
    def commit(self):
        return git_sha1(repr([(path, git_sha1(data)) for path, data in self.files.items()]).encode())

    def downloads(self):
        prefix = f"/{self.REPOSITORY}/resolve/"
        gets = [request.path for request in self.requests if request.method == "GET"]
        return [path.removeprefix(prefix).split("/", 1)[1] for path in gets if path.startswith(prefix)]

    def entry(self, path):
        data = self.files[path]
        entry = {"type": "file", "path": path, "size": len(data), "oid": git_sha1(data)}
        if is_large(path):
            entry |= {"oid": "1" * 40, "lfs": {"oid": blob_name(path, data), "size": len(data), "pointerSize": 130}}
        return self.edit_entry(entry)

    def route(self, handler):
        url = urlsplit(handler.path)
        api = f"/api/models/{self.REPOSITORY}"
        if url.path in (api, f"{api}/revision/main"):
            handler.send(200, json.dumps({"id": self.REPOSITORY, "sha": self.commit}).encode())
        elif url.path == f"{api}/tree/{self.commit}":
            entries = [{"type": "directory", "path": "logs", "oid": "2" * 40}, *map(self.entry, self.files)]
            start = int(parse_qs(url.query).get("cursor", [0])[0])
            end = start + self.PAGE_SIZE
            link = {"Link": f'<{self.url}{url.path}?cursor={end}>; rel="next"'} if end < len(entries) else {}
            handler.send(200, json.dumps(entries[start:end]).encode(), link)
        elif url.path.startswith(f"/{self.REPOSITORY}/resolve/"):
            self.resolve(handler, unquote(url.path).split("/", 5)[5])
        else:
            handler.send(401, headers={"X-Error-Message": "Invalid username or password."})

    def resolve(self, handler, path):
        if path not in self.files:
            handler.send(404, headers={"X-Error-Code": "EntryNotFound", "X-Repo-Commit": self.commit})
        elif is_large(path):
            linked = {"X-Linked-Etag": f'"{blob_name(path, self.files[path])}"', "X-Linked-Size": len(self.files[path])}
            moved = {"Location": f"{self.store.url}/{quote(path)}", "X-Repo-Commit": self.commit}
            handler.send(302, b"Found", linked | moved)
        else:
            self.serve_file(handler, path)

    def serve_file(self, handler, path):
        data = self.files[path]
        if self.faults.get(path):
            self.faults[path].pop(0)(handler, data)
        else:
            handler.send_file(data, {"ETag": f'"{blob_name(path, data)}"', "X-Repo-Commit": self.commit})


class Proxy(Server):
    """Passes requests and tunnels on to one hub and its store, and refuses every other host."""

    def __init__(self, hub):
        self.targets = {server.address: server.server_address for server in (hub, hub.store)}
        super().__init__(self.forward)

    def forward(self, handler):
        tunnel = handler.command == "CONNECT"
        url = urlsplit("//" + handler.path if tunnel else handler.path)
        if url.netloc not in self.targets:
            handler.send(403)
        elif tunnel:
            with socket.create_connection(self.targets[url.netloc]) as target:
                handler.send(200)
                other_end = {target: handler.connection, handler.connection: target}
                while data := (source := select.select(list(other_end), [], [])[0][0]).recv(65536):
                    other_end[source].sendall(data)
            handler.close_connection = True
        else:
            connection = http.client.HTTPConnection(*self.targets[url.netloc])
            connection.request("GET", handler.path.split(url.netloc, 1)[1], headers=dict(handler.headers))
            response = connection.getresponse()
            handler.send(response.status, response.read(), dict(response.headers))
            connection.close()
