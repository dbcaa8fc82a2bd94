"""Limits, malformed HTTP, clients that leave, and the end of the server."""

import json
import os
import random
import select
import signal
import time
from contextlib import ExitStack
from email.utils import format_datetime, parsedate_to_datetime
from pathlib import Path

import pytest
from processes import eventually
from server_rig import CHAT, COMPLETIONS, HELLO, TRANSCRIPTIONS, answer_on, form
from toy_whisper import recording

GREET = json.dumps({"model": "greeter", "messages": HELLO}).encode()
POST = b"POST /v1/completions HTTP/1.1\r\nHost: localhost\r\n"
FOREVER = {"model": "endless", "messages": HELLO}


def is_ready(connection, seconds):
    return bool(select.select([connection], [], [], seconds)[0])


def test_a_body_over_the_limit_is_refused_before_it_is_sent(server):
    for path, length in ((CHAT, (8 << 20) + 1), (TRANSCRIPTIONS, (128 << 20) + 1), (CHAT, 1 << 70)):
        with server.send(server.head(path, f"Content-Length: {length}", "Expect: 100-continue")) as connection:
            assert connection.recv(12, 2) == b"HTTP/1.1 413"
            assert answer_on(connection).error(413)["code"] == "body_too_large"
    with server.send(server.head(CHAT, f"Content-Length: {len(GREET)}", "Expect: 100-continue")) as connection:
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(GREET)
        assert answer_on(connection).status == 200


def test_an_endless_answer_with_log_probabilities_is_ended_at_their_limit(server):
    error = server.post(CHAT, **FOREVER, n=8, logprobs=True, top_logprobs=20).error(400)
    assert (error["code"], "131072 log-probabilities; stream" in error["message"]) == ("limit_exceeded", True)
    assert server.load("endless") == (0, 0)


@pytest.mark.native  # A sanitizer is slow over so long a prompt.
def test_an_answer_that_outgrows_its_bytes_is_refused(server):
    prompts = ["\x01" * 11_000] * 8  # JSON spells each character with six.
    error = server.post(COMPLETIONS, model="endless", prompt=prompts, n=128, max_tokens=1, echo=True).error(400)
    assert (error["code"], "64 MiB; stream" in error["message"]) == ("limit_exceeded", True)


@pytest.mark.native
def test_a_length_that_is_only_stated_takes_no_memory(server):
    def kibibytes_committed():
        return int(Path(f"/proc/{server.process.pid}/status").read_text().partition("VmData:")[2].split()[0])

    before = kibibytes_committed()
    head = server.head(TRANSCRIPTIONS, f"Content-Length: {128 << 20}", "Expect: 100-continue")
    with ExitStack() as stack:
        for _ in range(4):
            assert stack.enter_context(server.send(head + b"-")).recv(12) == b"HTTP/1.1 100"
        assert kibibytes_committed() - before < 128 << 10


def test_the_limit_holds_however_the_body_comes(serve, models):
    server = serve(models["greeter"], "--max-body", "1000B")
    assert server.request("POST", CHAT, GREET.ljust(1000)).status == 200
    assert server.request("POST", CHAT, iter([GREET.ljust(1000)])).status == 200
    assert server.request("POST", CHAT, iter([GREET.ljust(1000), b" "])).status == 413
    assert server.request("POST", CHAT, bytes(20 << 20)).status == 413  # It is heard by one that sends it all first.
    with server.send(server.head(CHAT, "Transfer-Encoding: chunked") + b"0" * 10_000) as connection:
        assert answer_on(connection).status == 413
    assert server.request("POST", CHAT, b"x", {"Content-Encoding": "gzip"}).error(415)


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (b"\x16\x03\x01", 400),
        (b"\r\n\r\n", 400),
        (b"GET /health\r\n\r\n", 400),
        (b"GET /health HTTP/1.1\nHost: localhost\n\n", 400),
        (b"GET /" + b"a" * 9000 + b" HTTP/1.1\r\n\r\n", 414),
        (b"GET /health HTTP/1.1\r\n" + b"A: b\r\n" * 6000, 431),
        (POST + b"Content-Length : 0\r\n\r\n", 400),
        (POST + b"Content-Length: -1\r\n\r\n", 400),
        (POST + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400),
        (POST + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
        (POST + b"Transfer-Encoding: chunked\r\n\r\nxyz\r\n", 400),
    ],
    ids=lambda value: str(value)[:30],
)
def test_malformed_http_gets_an_error_and_ends_its_connection(server, data, status):
    with server.send(data) as connection:
        assert answer_on(connection).error(status)
        assert connection.recv(1) == b""


def test_mutated_requests_are_answered_and_leave_the_server_well(server):
    upload, headers = form(("model", "whisper"), ("file", b"RIFF"), ("temperature", 0))
    samples = [
        server.head(CHAT, f"Content-Length: {len(GREET)}") + GREET,
        server.head(CHAT, "Transfer-Encoding: chunked") + b"%x\r\n%s\r\n0\r\n\r\n" % (len(GREET), GREET),
        server.head(TRANSCRIPTIONS, f"Content-Length: {len(upload)}", *map(": ".join, headers.items())) + upload,
    ]
    chance = random.Random(1)
    for _ in range(400):
        data = bytearray(chance.choice(samples))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data))
            data[at : at + chance.randint(0, 2)] = chance.choice([b"", b"\r\n", b'"', b"%00", chance.randbytes(1)])
        with server.send(data) as connection:
            connection.shutdown(1)
            assert connection.makefile("rb").read()[:10] in (b"", b"HTTP/1.1 2", b"HTTP/1.1 4"), data
    assert server.chat("greeter").status == 200


def test_a_connection_serves_requests_in_turn_but_never_an_unread_body(server):
    health = server.head("/health", "Range: bytes=" + "1" * 8000 + "-", "Accept-Encoding: gzip, br", method="GET")
    with server.send() as connection:
        for request in (health, server.head(CHAT), server.head(CHAT, f"Content-Length: {len(GREET)}") + GREET, health):
            connection.sendall(request)
            assert json.loads(answer_on(connection).body)
        connection.sendall(health + server.head("/health", f"Content-Length: {len(health)}", method="GET") + health)
        assert connection.makefile("rb").read().count(b'{"status":"ok"}') == 2


def test_the_rest_of_a_malformed_body_is_never_taken_for_a_request(server):
    overrun = b"%x\r\n%sXX\r\n" % (len(GREET), GREET)
    health = server.head("/health", "Connection: close", method="GET")
    with server.send(server.head(CHAT, "Transfer-Encoding: chunked") + overrun + health) as connection:
        assert connection.makefile("rb").read().count(b"HTTP/1.1 ") == 1


def test_a_line_break_after_a_body_is_passed_over(server):
    request = server.head(CHAT, f"Content-Length: {len(GREET)}") + GREET
    with server.send() as connection:
        for data in (request + b"\r\n", request + b"\r", b"\n" + request):
            connection.sendall(data)
            assert answer_on(connection).status == 200


def test_answers_are_dated_and_offer_no_ranges(server):
    with server.send(b"nonsense") as connection:
        answers = [answer_on(connection), server.request("HEAD", "/health"), server.chat("greeter", stream=True)]
    for answer in answers:
        date = parsedate_to_datetime(answer.headers["Date"])
        assert answer.headers["Date"] == format_datetime(date, usegmt=True) and abs(date.timestamp() - time.time()) < 60
        assert "Accept-Ranges" not in answer.headers


def test_http_1_0_gets_a_stream_with_no_chunks_and_no_interim_answer(server):
    body = json.dumps({"model": "greeter", "messages": HELLO, "stream": True}).encode()
    head = server.head(CHAT, f"Content-Length: {len(body)}", "Expect: 100-continue").replace(b"1.1", b"1.0")
    with server.send(head + body) as connection:
        assert connection.recv(12, 2) == b"HTTP/1.1 200"
        answer = answer_on(connection)
    assert answer.events() and "Transfer-Encoding" not in answer.headers


def test_clients_that_stall_or_trickle_are_timed_out(serve, models):
    server = serve(models["endless"], "--idle-timeout", 1)
    head = server.head(CHAT, "Content-Length: 1000")
    with ExitStack() as stack:
        late = [stack.enter_context(server.send(data)) for data in (b"", head[:20], head + b"{", head[:-4], head)]
        kept = stack.enter_context(server.send(server.head("/health", method="GET")))
        assert answer_on(kept).status == 200
        start = time.monotonic()
        while waiting := [connection for connection in late[3:] if not is_ready(connection, 0.03)]:
            for connection in waiting:
                connection.sendall(b" ")
        assert [answer_on(connection).error(408)["code"] for connection in late] == ["request_timeout"] * 5
        assert kept.recv(1) == b"" and time.monotonic() - start < 10

    with server.begin(CHAT, **FOREVER, stream=True, logprobs=True, top_logprobs=20) as unread:
        assert is_ready(unread, 60)
        eventually(lambda: server.load("endless") == (0, 0), seconds=120)


def test_a_full_queue_refuses_at_once_and_moves_up_in_order(serve, models):
    server = serve(models["endless"], models["greeter"], "--parallel", 1, "--queue", 3)
    with ExitStack() as stack:
        connections = []
        for queued, tokens in enumerate((None, None, None, 3)):
            connections.append(stack.enter_context(server.begin(CHAT, **FOREVER, max_tokens=tokens)))
            eventually(lambda queued=queued: server.load("endless") == (1, queued))
        refused = server.chat("endless")
        assert refused.error(429)["code"] == "rate_limit_exceeded" and refused.headers["Retry-After"] == "1"
        assert server.get("/health").status == server.chat("greeter", n=3).status == 200

        for leaving, queued in ((2, 2), (0, 1)):
            connections[leaving].close()
            eventually(lambda queued=queued: server.load("endless") == (1, queued))
            assert not is_ready(connections[3], 0)
        connections[1].close()
        assert answer_on(connections[3]).json()["choices"][0]["message"]["content"] == "abc"


@pytest.mark.parametrize(
    ("path", "fields", "running"),
    [
        (CHAT, FOREVER, 1),
        (CHAT, FOREVER | {"stream": True, "n": 3}, 3),
        (COMPLETIONS, {"model": "endless", "prompt": "a" * 500_000}, 1),
    ],
    ids=["reply", "streams", "prompt"],
)
def test_a_client_that_leaves_stops_its_work(server, path, fields, running):
    def seconds_worked():
        return sum(map(int, Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:15])) / os.sysconf(
            "SC_CLK_TCK"
        )

    with server.begin(path, **fields):
        eventually(lambda: server.load("endless") == (running, 0))
        time.sleep(0.2)
    eventually(lambda: server.load("endless") == (0, 0))
    before = seconds_worked()
    time.sleep(0.2)
    assert seconds_worked() - before < 0.1


def test_a_client_that_leaves_stops_its_transcription(serve, models):
    server = serve(models["whisper"], "--device", "reference")  # Slow enough to be caught at it.
    body, headers = form(("file", recording(120)), ("stream", True))
    head = server.head(TRANSCRIPTIONS, f"Content-Length: {len(body)}", *map(": ".join, headers.items()))
    with server.send(head + body) as connection:
        assert is_ready(connection, 60)
        connection.shutdown(1)
        last = answer_on(connection).body.split(b"data: ")[-1]
    assert json.loads(last)["error"]["code"] == "client_closed"


def test_idle_connections_cannot_keep_others_out(server):
    with ExitStack() as stack:
        idle = [stack.enter_context(server.send()) for _ in range(520)]
        assert server.get("/health").status == 200
        assert idle[0].recv(1) == b""


def test_with_every_connection_busy_the_next_is_told_to_try_again(serve, models):
    server = serve(models["greeter"])
    head = server.head(CHAT, "Content-Length: 2", "Expect: 100-continue")
    with ExitStack() as stack:
        for _ in range(512):
            assert stack.enter_context(server.send(head)).recv(12) == b"HTTP/1.1 100"
        with server.send() as refused:
            assert answer_on(refused).error(429)["code"] == "rate_limit_exceeded"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_answers_every_request_and_ends_the_server(serve, models, how):
    server = serve(models["endless"], "--parallel", 2)
    with server.send(), server.begin(CHAT, **FOREVER, stream=True) as streamed, server.begin(CHAT, **FOREVER) as whole:
        eventually(lambda: server.load("endless") == (2, 0))
        with server.begin(CHAT, **FOREVER) as queued:
            eventually(lambda: server.load("endless") == (2, 1))
            server.process.send_signal(how)
            assert json.loads(answer_on(streamed).body.split(b"data: ")[-1])["error"]["code"] == "shutting_down"
            assert [answer_on(each).error(503)["code"] for each in (whole, queued)] == ["shutting_down"] * 2
        assert server.process.wait(10) == 0, server.log()
