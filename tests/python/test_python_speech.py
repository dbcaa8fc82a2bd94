"""Transcribing files and arrays, checked against the command line."""

import io
import wave

import numpy as np
import pytest
import surefoot as sf
from toy_whisper import Whisper, recording

pytestmark = pytest.mark.native

# Random weights, read once, so that the result hangs on every sample.
OPTIONS = {"language": "en", "temperature_step": 0, "no_speech_threshold": 1}


def beeps(seconds):
    with wave.open(io.BytesIO(recording(seconds))) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2")


@pytest.fixture
def listener(tmp_path):
    (tmp_path / "ggml-random.bin").write_bytes(Whisper().ggml())
    return sf.Model(tmp_path / "ggml-random.bin")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "录音.wav").write_bytes(recording(3))
    return tmp_path / "录音.wav"


def test_a_file_gives_what_the_command_line_gives(surefoot, reciter, file):
    theirs = surefoot.json("transcribe", reciter, file, "-l", "en", "--word-timestamps")
    progress = []
    ours = sf.transcribe(
        sf.Model(reciter), file, language="en", timestamps="words", on_progress=lambda *p: progress.append(p)
    )
    assert (str(ours), ours.language, ours.audio_seconds, progress[-1]) == ("Hello. Bye.", "en", 3, (3000, 3000))
    for segment, expected in zip(ours.segments, theirs["segments"], strict=True):
        assert (segment.start, segment.end, segment.text.strip()) == (
            expected["start"],
            expected["end"],
            expected["text"],
        )
        assert [(w.start, w.end) for w in segment.words] == [(w["start"], w["end"]) for w in expected["words"]]


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x,
        lambda x: x.astype(">i2"),
        lambda x: x.astype(np.int32) << 16,
        lambda x: x / 32768,
        lambda x: (x / 32768).tolist(),
        lambda x: np.stack([x, x]).T,
        lambda x: np.repeat(x / np.float32(32768), 2)[::2],
    ],
    ids=["int16", "big-endian", "int32", "float64", "list", "stereo by columns", "strided"],
)
def test_any_array_gives_what_its_file_gives(listener, file, convert):
    expected = sf.transcribe(listener, file, **OPTIONS).segments
    assert expected and sf.transcribe(listener, convert(beeps(3)), sample_rate=16000, **OPTIONS).segments == expected


def test_the_result_hangs_on_the_samples_and_not_on_how_they_are_cut(listener, file):
    samples, rate = sf.read_audio(file)
    np.testing.assert_array_equal(samples, beeps(3)[:, None] / 32768)
    with sf.Transcriber(listener, **OPTIONS) as transcriber:
        assert not any(transcriber.push(block, sample_rate=rate) for block in np.array_split(samples, 7))
        segments = tuple(transcriber.flush())
    assert segments == sf.transcribe(listener, file, **OPTIONS).segments
    assert segments != sf.transcribe(listener, samples, sample_rate=rate // 2, **OPTIONS).segments


def test_a_stream_gives_segments_as_they_come_and_can_be_left(reciter):
    transcriber = sf.Transcriber(sf.Model(reciter), language="en")
    stream = transcriber.stream(np.tile(beeps(30), 100), sample_rate=16000)
    assert (next(stream).text, transcriber.info.language) == (" Hello.", "en")
    with pytest.raises(RuntimeError, match="unfinished iterator"):
        transcriber.flush()
    transcriber.cancel()
    with pytest.raises(sf.CancelledError):
        list(stream)
    assert transcriber.info.windows < 100
    with pytest.raises(sf.ArgumentError, match="make a new one"):
        transcriber.flush()


def test_a_damaged_file_gives_what_is_there_and_says_so(reciter, file):
    file.write_bytes(file.read_bytes()[:70000])
    transcript = sf.transcribe(sf.Model(reciter), file, language="en")
    assert transcript.text and [event.code for event in transcript.events] == ["audio_damaged"]
    with pytest.raises(sf.CorruptError):
        sf.read_audio(file)


@pytest.mark.parametrize(
    ("audio", "options", "error", "message"),
    [
        (np.zeros(9), {}, TypeError, "needs its sample_rate"),
        (np.zeros(9), {"sample_rate": 2**32 + 16000}, ValueError, "sample_rate is out of range"),
        (np.zeros((2, 999)), {"sample_rate": 16000}, ValueError, "transpose"),
        (np.zeros(9, np.int64), {"sample_rate": 16000}, TypeError, "not int64"),
        (b"RIFF", {"sample_rate": 16000}, TypeError, "not bytes"),
        ("a.wav", {"sample_rate": 16000}, TypeError, "states its own"),
        ("absent.wav", {}, FileNotFoundError, "absent.wav"),
        ("a.wav", {"timestamps": "letters"}, ValueError, "'words'"),
        ("a.wav", {"beam_size": 99}, ValueError, "beam_size"),
    ],
)
def test_wrong_audio_and_options_are_named(reciter, audio, options, error, message):
    with pytest.raises(error, match=message):
        sf.transcribe(sf.Model(reciter), audio, **options)
