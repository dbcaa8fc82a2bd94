"""`serve` on Windows' sockets."""

import signal
from pathlib import Path

import pytest
from processes import eventually
from server_models import GREETING, TRANSCRIPT, write_models
from server_rig import CHAT, HELLO, Server, answer_on
from toy_whisper import recording


@pytest.fixture
def server(surefoot, tmp_path):
    options = ("--device", "cpu", "--idle-timeout", 2)
    with Server(surefoot, *write_models(tmp_path).values(), *options, stop_signal=signal.SIGINT) as running:
        yield running


def test_it_chats_and_transcribes_and_keeps_no_upload(server, wine):
    events = server.chat("greeter", stream=True).events()
    assert "".join(event["choices"][0]["delta"].get("content", "") for event in events) == GREETING
    assert server.transcribe(recording(3)).json()["text"] == TRANSCRIPT
    assert ".tmp" not in server.transcribe(b"no audio").error(400)["message"]
    assert not list(Path(wine["WINEPREFIX"], "drive_c/users").glob("*/**/Temp/sf*.tmp"))


def test_it_notices_clients_that_leave_or_stall_and_a_port_that_is_taken(server, surefoot):
    with server.send(server.head(CHAT, "Content-Length: 9")) as stalled:
        with server.begin(CHAT, model="endless", messages=HELLO):
            eventually(lambda: server.load("endless") == (1, 0))
        eventually(lambda: server.load("endless") == (0, 0))
        assert answer_on(stalled).status == 408
    assert server.request("POST", CHAT, bytes(9 << 20)).status == 413
    assert "cannot listen" in surefoot.fails("serve", "greeter.gguf", "--port", server.port)


def test_ctrl_c_answers_what_is_under_way(server):
    with server.begin(CHAT, model="endless", messages=HELLO) as connection:
        eventually(lambda: server.load("endless") == (1, 0))
        server.stop()
        assert answer_on(connection).error(503)["code"] == "shutting_down"
