"""Files and pipes, through the audio modules: sound ones, odd ones and damaged ones."""

import socket
import struct

import numpy as np
import pytest
from recordings import FLOAT, Decoder, chunk, ffmpeg, format_chunk, read_by_ffmpeg, riff, sample_bytes, tone, wav

SECONDS = 6
RATE = 16000
STEP = 2.0**-15  # Of 16-bit samples.
PICTURE = ["-map", "1", "-c:v", "mpeg4"]
ENCODINGS = {
    "a.wav": [],
    "rf64.wav": ["-rf64", "always"],
    "a.flac": [],
    "a.aiff": [],
    "a.mp3": [],
    "headless.mp3": ["-q:a", "4", "-write_xing", "0", "-id3v2_version", "0"],
    "a.ogg": ["-page_duration", "200000"],
    "a.opus": ["-page_duration", "200000"],
    "from a broadcast.opus": ["-page_duration", "200000", "-output_ts_offset", "1000"],
    "a.aac": [],
    "a.m4a": [],
    "streamable.m4a": ["-movflags", "faststart"],
    "a.caf": ["-c:a", "alac"],
    "a.wv": [],
    "a.webm": [],
    "a.wma": ["-b:a", "32k"],
    "video.mp4": [*PICTURE, "-movflags", "faststart"],
    "video.mkv": PICTURE,
    "video.avi": PICTURE,
}
WITHOUT_FFMPEG = ["a.wav", "rf64.wav", "a.flac", "a.mp3", "headless.mp3", "a.ogg", "a.opus"]
WIDE_WAVS = {"test-8000Hz-le-3ch-5S-36bit.wav": 5, "test-8000Hz-le-3ch-5S-53bit.wav": 7}


def sweep():
    """No two stretches of it are alike, so a piece that is lost or out of place shows."""
    time = np.arange(SECONDS * RATE) / RATE
    return 0.5 * np.sin(2 * np.pi * (200 * time + 100 * time**2))


def moment_of(heard, seconds):
    """Which time in the sweep is heard at `seconds`, by its pitch."""
    start = round((seconds - 0.05) * RATE)
    spectrum = np.abs(np.fft.rfft(heard[start : start + RATE // 10] * np.hanning(RATE // 10), RATE))
    return (spectrum.argmax() - 200) / 200


@pytest.fixture(scope="module")
def encoded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoded")
    (folder / "source.wav").write_bytes(wav(sweep()))
    outputs = [word for name, options in ENCODINGS.items() for word in ("-map", "0", *options, name)]
    ffmpeg(folder, "-i", "source.wav", "-f", "lavfi", "-i", f"color=size=16x16:rate=5:duration={SECONDS}", *outputs)
    return {name: (folder / name).read_bytes() for name in ENCODINGS}


@pytest.fixture
def decode(build_dir, tmp_path):
    return Decoder(build_dir, tmp_path, "sndfile", "ffmpeg", "wav")


@pytest.fixture
def without_ffmpeg(build_dir, tmp_path):
    return Decoder(build_dir, tmp_path, "sndfile", "wav")


@pytest.fixture(params=["files", "pipes", "files without FFmpeg", "pipes without FFmpeg"])
def any_way(request):
    way, _, lack = request.param.partition(" ")
    return getattr(request.getfixturevalue("without_ffmpeg" if lack else "decode"), way)


def assert_is_the_sweep(name, result):
    assert (result.status, result.message) == (0, ""), name
    # Where a container does not state its codec's delay and padding, up to two frames of 1,024 samples are added.
    assert abs(len(result.heard) - SECONDS * RATE) <= 2048, name
    for seconds in (0.5, 3, 5.5):
        assert moment_of(result.heard, seconds) == pytest.approx(seconds, abs=2048 / RATE), name
    assert result.heard[RATE:-RATE].std() == pytest.approx(sweep().std(), rel=0.1), name


def test_public_files_give_the_samples_that_ffmpeg_reads(decode, data_dir, tmp_path):
    paths = [path for folder in ("wav", "containers", "speech/jfk") for path in sorted((data_dir / folder).iterdir())]
    # ffmpeg refuses the wide integers, and takes the big-endian file for a little-endian one.
    paths = [path for path in paths if path.name not in WIDE_WAVS and "-be-" not in path.name]
    assert len(paths) > 20
    for path, result, expected in zip(paths, decode.paths(paths), read_by_ffmpeg(tmp_path, paths), strict=True):
        assert (result.status, result.message) == (0, ""), path
        np.testing.assert_array_equal(result.samples.ravel(), expected, str(path))


def test_public_wavs_that_ffmpeg_cannot_read(decode, data_dir):
    for name, width in WIDE_WAVS.items():
        data = (data_dir / "wav" / name).read_bytes().partition(b"data")[2][4:]
        integers = [int.from_bytes(data[i * width :][:width], "little", signed=True) for i in range(15)]
        (result,) = decode.paths([data_dir / "wav" / name])
        assert (result.rate, result.message) == (8000, "")
        np.testing.assert_allclose(result.samples, np.reshape(integers, (5, 3)) / 2.0 ** (8 * width - 1), atol=2**-24)
    big = data_dir / "wav/test-44100Hz-be-1ch-4bytes.wav"
    expected = np.frombuffer(big.read_bytes().partition(b"data")[2][4:], ">i4") / 2.0**31
    for result in (*decode.paths([big]), *decode.pipes({"big.wav": big.read_bytes()}).values()):
        np.testing.assert_allclose(result.samples.ravel(), expected, atol=2**-24)


def test_every_format_from_a_file_and_from_a_pipe(decode, encoded):
    files, pipes = decode.files(encoded), decode.pipes(encoded)
    for name in encoded:
        assert_is_the_sweep(name, files[name])
        assert_is_the_sweep(name, pipes[name])
    assert decode.errors == ""


def test_the_common_formats_need_no_ffmpeg(without_ffmpeg, encoded):
    common = {name: encoded[name] for name in WITHOUT_FFMPEG}
    for name, result in [*without_ffmpeg.files(common).items(), *without_ffmpeg.pipes(common).items()]:
        assert_is_the_sweep(name, result)
    assert "need the FFmpeg module" in without_ffmpeg.files({"a.m4a": encoded["a.m4a"]})["a.m4a"].message


def test_an_mp3_that_states_no_length_is_read_past_any_guess_at_it(any_way, tmp_path):
    # Its first frames are its largest.
    noise = np.random.default_rng(1).uniform(-0.5, 0.5, RATE)
    (tmp_path / "source.wav").write_bytes(wav(np.concatenate([noise, np.zeros(3 * RATE), tone(RATE, 1)])))
    ffmpeg(tmp_path, "-i", "source.wav", "-q:a", "2", "-write_xing", "0", "made.mp3")
    result = any_way({"a.mp3": (tmp_path / "made.mp3").read_bytes()})["a.mp3"]
    assert (result.status, result.message) == (0, "")
    assert 0 <= len(result.heard) - 5 * RATE <= 2048


def test_audio_that_is_left_unread_gives_a_warning(without_ffmpeg, encoded):
    data = sample_bytes(sweep())
    files = {name: 2 * encoded[name] for name in ("a.mp3", "a.opus", "a.flac")}
    files["a stale header.wav"] = riff(format_chunk(), chunk(b"data", data)) + data
    files["cut.mp3"] = encoded["a.mp3"][:10_000]
    for name, result in without_ffmpeg.files(files).items():
        assert result.status == 0 and "is cut or damaged" in result.message, name


def test_plain_wav_needs_no_library(build_dir, tmp_path, encoded):
    alone = Decoder(build_dir, tmp_path, "wav")
    for way in alone.files, alone.pipes:
        assert_is_the_sweep("a.wav", way({"a.wav": wav(sweep())})["a.wav"])
    assert "need libsndfile or FFmpeg" in alone.files({"a.mp3": encoded["a.mp3"]})["a.mp3"].message


def test_with_no_module_the_message_says_so(build_dir, tmp_path):
    result = Decoder(build_dir, tmp_path).files({"a.wav": wav(sweep())})["a.wav"]
    assert result.status != 0 and "no module that decodes audio" in result.message


def test_standard_input_may_be_a_socket(decode):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(wav(tone(RATE, 0.1)))
        ours.shutdown(socket.SHUT_WR)
        (result,) = decode.paths(["/dev/stdin"], stdin=theirs)
    np.testing.assert_allclose(result.heard, tone(RATE, 0.1), atol=STEP)


def test_odd_wav_headers_give_the_same_samples(any_way):
    data = sample_bytes(tone(RATE, 1))
    form, body = format_chunk(), chunk(b"data", data)
    tags = chunk(b"LIST", b"INFO" + chunk(b"INAM", b"odd"))
    files = {
        "junk first": riff(chunk(b"JUNK", bytes(28)), form, body),
        "tags and an odd length": riff(form, tags, chunk(b"note", b"12345"), body),
        "tags last": riff(form, body, tags),
        "an ID3 tag after it": riff(form, body) + b"TAG" + b" " * 125,
        "the header miscounted": riff(form, body, size=len(data) + 44),
        "streamed": riff(form, chunk(b"data", data, 0xFFFFFFFF), size=0xFFFFFFFF),
        "streamed by sox": riff(form, chunk(b"data", data, 0x7FFFF000), size=0x7FFFF024),
        "never closed": riff(form, chunk(b"data", b""), size=36) + data,
        "never closed, with zeros": riff(form, chunk(b"data", b""), size=0) + data,
        "模型 é.mp3": riff(form, body),
    }
    for name, result in any_way(files).items():
        assert (result.status, result.message) == (0, ""), name
        np.testing.assert_array_equal(result.heard, np.frombuffer(data, "<i2") * STEP, name)


def test_a_tone_keeps_its_pitch_and_length_in_any_wav(any_way):
    kinds = [{"channels": 2}, {"bits": 24, "extensible": True}, {"bits": 32, "kind": FLOAT}, {"channels": 6}]
    kinds += [{"bits": 64, "kind": FLOAT, "extensible": True}]
    rates = (8000, 44100, 48000)
    files = {f"{rate} {kind}": wav(tone(rate, 0.25), rate, **kind) for rate in rates for kind in kinds}
    for name, result in any_way(files).items():
        assert len(result.heard) == RATE // 4, name
        np.testing.assert_allclose(result.heard[100:-100], tone(RATE, 0.25)[100:-100], atol=1e-3, err_msg=name)


def test_tags_around_compressed_audio_are_no_damage(decode, without_ffmpeg, encoded):
    def id3(size):
        return b"ID3\3\0\0" + bytes(size >> shift & 0x7F for shift in (21, 14, 7, 0)) + bytes(size)

    ape_item = struct.pack("<II", 3, 0) + b"Title\0odd"
    ape = ape_item + b"APETAGEX" + struct.pack("<IIII8x", 2000, len(ape_item) + 32, 1, 0)
    files = {
        "a large cover.mp3": id3(2_000_000) + encoded["headless.mp3"],
        "ID3v1.mp3": encoded["a.mp3"] + b"TAG" + b" " * 125,
        "APE.mp3": encoded["a.mp3"] + ape,
        "padded.mp3": encoded["a.mp3"] + bytes(1000),
        "ID3.flac": id3(100) + encoded["a.flac"],
        "ID3v1.flac": encoded["a.flac"] + b"TAG" + b" " * 125,
        "ID3.aac": id3(100) + encoded["a.aac"],
    }
    common = {name: data for name, data in files.items() if not name.endswith(".aac")}
    for name, result in [*decode.files(files).items(), *without_ffmpeg.files(common).items()]:
        assert_is_the_sweep(name, result)


def test_files_that_were_joined_are_read_through(decode, encoded):
    for name, result in decode.files({name: 2 * encoded[name] for name in ("a.mp3", "a.aac", "a.opus")}).items():
        assert len(result.heard) / RATE == pytest.approx(2 * SECONDS, abs=0.3), name
        assert moment_of(result.heard, SECONDS + 3) == pytest.approx(3, abs=0.3), name


def test_a_rate_may_change_and_one_past_the_limits_leaves_what_came_before(decode, encoded, tmp_path):
    (tmp_path / "source.wav").write_bytes(wav(sweep()))
    ffmpeg(tmp_path, "-i", "source.wav", "-ar", "22050", "fast.ogg", "-ar", "800", "slow.flac")
    files = {"a.ogg": "fast.ogg", "a.flac": "slow.flac"}
    results = decode.files({name: encoded[name] + (tmp_path / more).read_bytes() for name, more in files.items()})
    assert len(results["a.ogg"].heard) / RATE == pytest.approx(2 * SECONDS, abs=0.3)
    assert results["a.flac"].status == 0 and "800 Hz" in results["a.flac"].message
    assert len(results["a.flac"].heard) / RATE == pytest.approx(SECONDS, abs=0.3)


def test_a_track_keeps_its_place_in_a_video(decode, tmp_path):
    (tmp_path / "source.wav").write_bytes(wav(sweep()))
    # It starts after 2 s, and pauses for 1 s in its middle.
    late = ["-map", "0", *PICTURE, "-af", "asetpts='PTS+(2+gte(T,3))/TB'"]
    picture = ["-f", "lavfi", "-i", "color=size=16x16:rate=5:duration=9"]
    ffmpeg(tmp_path, "-i", "source.wav", *picture, *late, "a.mkv", *late, "a.mp4")
    for result in decode.paths(["a.mkv", "a.mp4"]):
        assert (result.status, result.message) == (0, "")
        assert not result.heard[: round(1.8 * RATE)].any()
        assert moment_of(result.heard, 3) == pytest.approx(1, abs=2048 / RATE)
        assert moment_of(result.heard, 8) == pytest.approx(5, abs=2048 / RATE)


def test_a_picture_that_outlasts_the_sound_is_no_damage(decode, tmp_path):
    (tmp_path / "source.wav").write_bytes(wav(sweep()))
    names = ["a.wmv", "a.ts", "a.mov", "a.mkv", "a.avi"]
    outputs = [word for name in names for word in ("-map", "0", *PICTURE, name)]
    ffmpeg(tmp_path, "-i", "source.wav", "-f", "lavfi", "-i", "color=size=16x16:rate=5:duration=9", *outputs)
    for name, result in zip(names, decode.paths(names), strict=True):
        assert (result.status, result.message) == (0, ""), name
        assert len(result.heard) / RATE == pytest.approx(SECONDS, abs=0.3), name


def test_what_ffmpeg_finds_damaged_goes_to_libsndfile(decode, tmp_path):
    (tmp_path / "source.wav").write_bytes(wav(sweep()))
    ffmpeg(tmp_path, "-i", "source.wav", "-seekable", "0", "no lengths.aiff")
    assert_is_the_sweep("AIFF", *decode.paths(["no lengths.aiff"]))


def test_what_is_no_audio_is_named(any_way):
    causes = {
        "empty": (b"", "empty"),
        "one byte": (b"R", "not an audio file"),
        "text": (b"Minutes of the meeting\n" * 100, "not an audio file"),
        "text from Windows": (("Minutes of the meeting\r\n" * 100).encode("utf-16"), "not an audio file"),
        "a web page": (b"<!DOCTYPE html><html>Not found</html>", "not an audio file"),
        "zeros": (bytes(50_000), "not an audio file"),
        "noise": (np.random.default_rng(1).bytes(50_000), "not an audio file"),
        "half a header": (wav(sweep())[:30], "cut"),
        "only a header": (wav(sweep())[:44], "cut"),
        "no samples": (wav(np.zeros(0)), "no audio"),
        "too slow": (wav(sweep(), 500), "500 Hz"),
        "too wide": (wav(np.zeros(100), channels=300), "300 channels"),
    }
    for name, result in any_way({name: data for name, (data, _) in causes.items()}).items():
        assert result.status != 0 and causes[name][1] in result.message, (name, result.message)


def test_other_things_that_cannot_be_read(decode, encoded, tmp_path):
    ffmpeg(tmp_path, "-f", "lavfi", "-i", "color=size=16x16:duration=0.2", "-c:v", "mpeg4", "mute.mp4")
    index = b"".join(encoded["streamable.m4a"].partition(b"mdat")[:2])
    decode.write({"cut.m4a": encoded["a.m4a"][:5000], "index.m4a": index})
    causes = {"mute.mp4": "no audio track", "cut.m4a": "cut or damaged", "gone.wav": "no such file", ".": "folder"}
    causes["index.m4a"] = "cut or damaged"
    for (name, cause), result in zip(causes.items(), decode.paths(list(causes)), strict=True):
        assert result.status != 0 and result.message.startswith(f"{name}: ") and cause in result.message


def test_a_cut_file_gives_what_is_there_with_a_warning(decode, encoded):
    # An index at the end is lost with it, and an MP3 with no header states no length to fall short of.
    unnoticed = ("a.m4a", "a.caf", "headless.mp3")
    cut = {name: data[: len(data) * 2 // 3] for name, data in encoded.items() if name not in unnoticed}
    for name, result in decode.files(cut).items():
        assert result.status == 0 and "is cut or damaged" in result.message, name
        assert 2 < len(result.heard) / RATE < 5, name
        assert moment_of(result.heard, 1.5) == pytest.approx(1.5, abs=2048 / RATE), name


def test_a_cut_is_noticed_in_any_way_of_reading(any_way, encoded):
    cut = {name: encoded[name][: len(encoded[name]) // 2] for name in ("a.wav", "rf64.wav", "a.flac")}
    for name, result in any_way(cut).items():
        assert result.status == 0 and "is cut or damaged" in result.message, name
        assert len(result.heard) > 2 * RATE
        np.testing.assert_allclose(result.heard, sweep()[: len(result.heard)], atol=STEP)


def test_audio_after_a_damaged_stretch_is_read_and_keeps_its_time(decode, encoded):
    def spoiled(data):
        middle, length = len(data) // 2, len(data) // 10
        return data[:middle] + bytes(length) + data[middle + length :]

    names = ("a.flac", "a.ogg", "a.opus", "a.m4a", "video.mp4")
    for name, result in decode.files({name: spoiled(encoded[name]) for name in names}).items():
        assert result.status == 0 and "is cut or damaged" in result.message, name
        assert moment_of(result.heard, 5.5) == pytest.approx(5.5, abs=2048 / RATE), name


def test_mutated_files_are_read_or_refused(decode, encoded):
    random = np.random.default_rng(1)
    files = {}
    for name, data in encoded.items():
        for round_number in range(8):
            mutated = np.frombuffer(data[:12_000], "u1").copy()
            mutated[random.integers(0, 80 << round_number % 4 * 2, 3) % len(mutated)] = random.integers(0, 256, 3)
            files[f"{round_number}-{name}"] = mutated.tobytes()
    results = decode.files(files)
    for name, result in results.items():
        assert np.isfinite(result.heard).all() if result.status == 0 else result.message.startswith(name)
    assert {result.status == 0 for result in results.values()} == {True, False}


def test_a_playlist_is_never_followed(decode, encoded, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        decode.write({"other.mp3": encoded["a.mp3"]})
        port = server.getsockname()[1]
        files = {"a.sdp": f"v=0\nc=IN IP4 127.0.0.1\nm=audio {port} RTP/AVP 0\n".encode()}
        for i, target in enumerate(["other.mp3", tmp_path / "other.mp3", f"http://127.0.0.1:{port}/other.mp3"]):
            lists = {
                "m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{target}\n#EXT-X-ENDLIST\n",
                "ffconcat": f"ffconcat version 1.0\nfile '{target}'\n",
                "mpd": '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period><AdaptationSet mimeType='
                f'"audio/mp4"><Representation><BaseURL>{target}</BaseURL></Representation></AdaptationSet></Period></MPD>',
            }
            files |= {f"{i}.{extension}": text.encode() for extension, text in lists.items()}
        for name, result in [*decode.files(files).items(), *decode.pipes(files).items()]:
            assert "not an audio file" in result.message, name
        for result in decode.paths([f"http://127.0.0.1:{port}/other.mp3", "concat:other.mp3"]):
            assert "no such file" in result.message
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    # The ffmpeg program does follow them.
    assert all(len(samples) > 5 * RATE for samples in read_by_ffmpeg(tmp_path, ["0.m3u8", "0.ffconcat"]))
