"""/v1/audio/transcriptions and /v1/audio/translations."""

import os
import socket
import zlib

import pytest
from server_models import TRANSCRIPT
from server_rig import TRANSCRIPTIONS, form
from toy_whisper import recording

WAV = recording(2.6)
SRT = "1\n00:00:00,500 --> 00:00:01,240\nGrüß dich.\n\n2\n00:00:01,240 --> 00:00:02,500\n你好\n\n"
GRANULARITY = "timestamp_granularities[]"


def test_json_is_the_default_and_the_only_speech_model_need_not_be_named(server):
    expected = {"text": TRANSCRIPT, "usage": {"type": "duration", "seconds": 3}}
    assert server.transcribe(WAV, model="whisper").json() == server.transcribe(WAV).json() == expected


@pytest.mark.parametrize(
    ("name", "kind", "text"),
    [
        ("text", "text/plain", TRANSCRIPT + "\n"),
        ("srt", "text/plain", SRT),
        ("vtt", "text/vtt", "WEBVTT\n\n00:00:00.5"),
    ],
)
def test_text_and_subtitles(server, name, kind, text):
    answer = server.transcribe(WAV, response_format=name)
    assert answer.body.decode().startswith(text) and answer.headers["Content-Type"] == f"{kind}; charset=utf-8"


def test_verbose_json_has_segments_or_words_or_both(server):
    def verbose(*granularities):
        pairs = [(GRANULARITY, each) for each in granularities]
        return server.transcribe(WAV, *pairs, response_format="verbose_json", language="de", temperature=0).json()

    answer = verbose()
    assert (answer["language"], answer["duration"], answer["text"]) == ("german", 2.6, TRANSCRIPT)
    times = [(each["id"], each["start"], each["end"], each["text"]) for each in answer["segments"]]
    assert times == [(0, 0.5, 1.24, " Grüß dich."), (1, 1.24, 2.5, " 你好")] and "words" not in answer
    ratio = len(TRANSCRIPT.encode()) / len(zlib.compress(TRANSCRIPT.encode()))
    assert all(each["compression_ratio"] == pytest.approx(ratio) and each["tokens"] for each in answer["segments"])
    words = verbose("word")
    assert [each["word"] for each in words["words"]] == TRANSCRIPT.split() and "segments" not in words
    assert verbose("word", "segment").keys() >= {"words", "segments"}


def test_a_translation_is_in_english(server):
    path = "/v1/audio/translations"
    assert server.transcribe(WAV, path=path).json() == {"text": TRANSCRIPT}
    answer = server.transcribe(WAV, path=path, response_format="verbose_json").json()
    assert (answer["task"], answer["language"]) == ("translate", "english")


def test_a_stream_has_an_event_for_each_segment(server):
    assert server.transcribe(WAV, stream=True).events() == [
        {"type": "transcript.text.delta", "delta": "Grüß dich."},
        {"type": "transcript.text.delta", "delta": " 你好"},
        {"type": "transcript.text.done", "text": TRANSCRIPT},
    ]


def test_a_recording_that_is_cut_short_comes_with_a_warning(server):
    answer = server.transcribe(recording(4)[:100_000])
    assert answer.json()["text"] == TRANSCRIPT and "cut" in answer.headers["Surefoot-Warning"]
    assert "/proc" not in answer.headers["Surefoot-Warning"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("data", [b"", b"no audio at all"])
def test_what_is_no_audio_is_refused(server, data, stream):
    error = server.transcribe(data, stream=stream).error(400)
    assert (error["code"], error["param"]) == ("invalid_audio", "file") and "/proc" not in error["message"]


def test_nothing_that_an_upload_names_is_opened(server, tmp_path):
    pipe = tmp_path / "pipe.wav"  # Opening it would block until the request timed out.
    os.mkfifo(pipe)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for target in (pipe, f"file://{pipe}", f"http://127.0.0.1:{listener.getsockname()[1]}/a.wav"):
            playlist = (
                f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:3,\n{target}\n#EXT-X-ENDLIST\n"
            )
            for upload in (playlist.encode(), f"ffconcat version 1.0\nfile '{target}'\n".encode(), str(target)):
                assert server.transcribe(upload).error(400)["code"] == "invalid_audio"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_forms_as_other_clients_write_them(server):
    part = b"Content-Type: audio/wav\r\n"
    part += b"content-disposition: form-data; filename=\"a;name=b\"; name=file; filename*=utf-8''a"
    body = b"preamble\r\n--b:1\r\n" + part + b"\r\n\r\n" + WAV + b"\r\n--b:1--"
    headers = {"Content-Type": 'Multipart/Form-Data; charset=utf-8; boundary="b:1"'}
    chunks = (body[start : start + 1000] for start in range(0, len(body), 1000))
    assert server.request("POST", TRANSCRIPTIONS, chunks, headers).json()["text"] == TRANSCRIPT


def test_a_form_that_is_cut_anywhere_is_refused(server):
    body, headers = form(("model", "whisper"), ("file", b"x"))
    for length in range(len(body) - 2):
        assert server.request("POST", TRANSCRIPTIONS, body[:length], headers).error(400)["code"] == "invalid_form"
    assert server.request("POST", TRANSCRIPTIONS, body).error(400)["code"] == "invalid_form"
    assert server.request("POST", TRANSCRIPTIONS, *form(("model", "whisper"))).error(400)["param"] == "file"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("model", "greeter"),
        ("language", "klingon"),
        ("prompt", b"\xff"),
        ("temperature", "warm"),
        ("temperature", 1.5),
        ("response_format", "diarized_json"),
        (GRANULARITY, "word"),
        ("include[]", "logprobs"),
        ("chunking_strategy[type]", "server_vad"),
        ("diarize", "true"),
    ],
)
def test_a_field_that_cannot_be_honoured_is_refused_by_name(server, name, value):
    assert server.transcribe(WAV, (name, value)).error(400)["param"] == name.partition("[")[0]
