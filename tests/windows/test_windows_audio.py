"""Audio files on Windows. What holds on Linux too is imported from its tests.

Wine's Media Foundation decodes through GStreamer, so these show how the module drives it, and not what Windows'
codecs give.
"""

# pytest finds the imported tests and fixtures by their names.
# ruff: noqa: F401, F811

import numpy as np
import pytest
from recordings import Decoder, chunk, ffmpeg, format_chunk, parse_decoded, read_by_ffmpeg, riff, sample_bytes, wav
from test_audio_files import (
    PICTURE,
    RATE,
    SECONDS,
    STEP,
    WIDE_WAVS,
    assert_is_the_sweep,
    encoded,
    moment_of,
    sweep,
    test_a_tone_keeps_its_pitch_and_length_in_any_wav,
    test_an_mp3_that_states_no_length_is_read_past_any_guess_at_it,
    test_odd_wav_headers_give_the_same_samples,
    test_public_wavs_that_ffmpeg_cannot_read,
    test_what_is_no_audio_is_named,
)

NOT_ON_WINDOWS = ("a.aiff", "a.caf", "a.wv")
OWN_FORMATS = ("a.wav", "rf64.wav", "a.ogg", "a.opus", "from a broadcast.opus")


class WindowsDecoder(Decoder):
    def __init__(self, program):
        self.program = program
        self.folder = program.home

    def paths(self, paths, stdin=b""):
        with self.program.start(self.program.path.parent, *paths) as process:
            try:
                output, errors = process.communicate(stdin, timeout=300)
            finally:
                process.kill()
        assert process.returncode == 0, errors.decode()
        return parse_decoded(output, len(paths))

    def pipes(self, files):
        return {name: self.paths(["/dev/stdin"], data)[0] for name, data in files.items()}


@pytest.fixture
def decode(windows_program, windows_build):
    program = windows_program("decode_audio")
    program.environment["GST_REGISTRY"] = windows_build / "wine/gstreamer-registry.bin"
    return WindowsDecoder(program)


@pytest.fixture
def n_edition(decode):
    decode.program.environment["WINEDLLOVERRIDES"] += ";mfplat,mfreadwrite="
    return decode


@pytest.fixture(params=["files", "pipes"])
def any_way(request, decode):
    return getattr(decode, request.param)


def aligned(samples, expected):
    """What the two have in common. They may differ by a codec's delay and padding, of up to three frames of 1,024."""
    most = 3 * 1024
    expected = expected.reshape(-1, samples.shape[1])
    assert abs(len(samples) - len(expected)) <= most
    middle = len(expected) // 2
    windows = np.lib.stride_tricks.sliding_window_view(samples[middle - most : middle + most + 512, 0], 512)
    shift = np.abs(windows - expected[middle : middle + 512, 0]).max(axis=1).argmin() - most
    end = min(len(expected), len(samples) - shift) - most
    return samples[most + shift : end + shift], expected[most:end]


def test_every_format_whatever_its_name(decode, encoded):
    results = decode.files({f"{name} 模型🎄.txt": data for name, data in encoded.items()})
    for name, result in zip(encoded, results.values(), strict=True):
        if name in NOT_ON_WINDOWS:
            assert "any format that Surefoot reads on Windows" in result.message, name
        else:
            assert_is_the_sweep(name, result)


def test_standard_input(decode, encoded):
    for name, result in decode.pipes({name: encoded[name] for name in (*OWN_FORMATS, "a.m4a", "a.mp3")}).items():
        assert_is_the_sweep(name, result)
    with (decode.folder / "a.wav").open("w+b") as file:
        file.write(encoded["a.wav"])
        file.seek(0)
        output = decode.program.start(decode.program.path.parent, "/dev/stdin", stdin=file).communicate(timeout=60)[0]
    assert_is_the_sweep("redirected", *parse_decoded(output, 1))


def test_a_long_path(decode, encoded, tmp_path):
    path = tmp_path.joinpath(*["a long name " * 5 + "é"] * 5, "Recording (2).m4a")
    path.parent.mkdir(parents=True)
    path.write_bytes(encoded["a.m4a"])
    for result in decode.paths([path, path.relative_to(tmp_path)]):
        assert_is_the_sweep("long", result)


def test_lossless_formats_give_the_samples_that_ffmpeg_reads(decode, tmp_path):
    noise = np.random.default_rng(1).uniform(-1, 1, 2 * 48000)
    (tmp_path / "source.wav").write_bytes(riff(format_chunk(48000, 2, 24), chunk(b"data", sample_bytes(noise, 24))))
    kinds = {"16.flac": "flac -sample_fmt s16", "24.flac": "flac", "16.m4a": "alac -sample_fmt s16p", "24.m4a": "alac"}
    kinds |= {f"{kind}.wav": f"pcm_{kind}" for kind in ("u8", "s24le", "s32le", "s64le", "f64le", "alaw", "mulaw")}
    ffmpeg(tmp_path, "-i", "source.wav", *(w for name, kind in kinds.items() for w in ("-c:a", *kind.split(), name)))
    for name, result, expected in zip(kinds, decode.paths(list(kinds)), read_by_ffmpeg(tmp_path, kinds), strict=True):
        assert (result.status, result.message, result.rate, result.samples.shape[1]) == (0, "", 48000, 2), name
        np.testing.assert_array_equal(result.samples.ravel(), expected, name)


def test_public_files_give_the_samples_that_ffmpeg_reads(decode, data_dir, tmp_path):
    paths = [path for folder in ("wav", "containers", "speech/jfk") for path in sorted((data_dir / folder).iterdir())]
    paths = [path for path in paths if path.name not in WIDE_WAVS and "-be-" not in path.name]
    assert len(paths) > 20
    for path, result, expected in zip(paths, decode.paths(paths), read_by_ffmpeg(tmp_path, paths), strict=True):
        assert (result.status, result.message) == (0, ""), path
        if path.suffix in (".wav", ".flac"):
            np.testing.assert_array_equal(result.samples.ravel(), expected, str(path))
        else:
            # A decoder may give 16 bits, and be a step out in them after it has rounded.
            assert np.abs(np.subtract(*aligned(result.samples, expected))).max() < 2 * STEP, path


def test_a_track_keeps_its_place_in_a_video(decode, tmp_path):
    (tmp_path / "source.wav").write_bytes(wav(sweep()))
    # It starts after 2 s, and pauses for 1 s in its middle. Wine drops the late start of an MP4.
    picture = ["-f", "lavfi", "-i", "color=size=16x16:rate=5:duration=12", "-map", "0", *PICTURE]
    late = ["-af", "asetpts='PTS+(2+gte(T,3))/TB'"]
    ffmpeg(tmp_path, "-i", "source.wav", *picture, *late, "a.mkv", *picture[4:], "a.mov", *picture[4:], "a.wmv")
    result, *outlasted = decode.paths(["a.mkv", "a.mov", "a.wmv"])
    assert not result.heard[: round(1.8 * RATE)].any()
    assert moment_of(result.heard, 3) == pytest.approx(1, abs=2048 / RATE)
    assert moment_of(result.heard, 8) == pytest.approx(5, abs=2048 / RATE)
    for result in outlasted:
        assert (result.status, result.message) == (0, "")
        assert len(result.heard) / RATE == pytest.approx(SECONDS, abs=0.3)


def test_a_compressed_wav_goes_to_media_foundation(decode, tmp_path):
    (tmp_path / "source.wav").write_bytes(wav(sweep()))
    ffmpeg(tmp_path, "-i", "source.wav", "-c:a", "adpcm_ms", "a.wav")
    assert_is_the_sweep("ADPCM", *decode.paths(["a.wav"]))
    assert "only from a file" in decode.pipes({"a.wav": (tmp_path / "a.wav").read_bytes()})["a.wav"].message


def test_an_n_edition_reads_wav_and_ogg_and_says_what_the_rest_need(n_edition, encoded):
    for name, result in n_edition.files({name: encoded[name] for name in (*OWN_FORMATS, "a.m4a", "a.mp3")}).items():
        if name in OWN_FORMATS:
            assert_is_the_sweep(name, result)
        else:
            assert result.status != 0 and "Media Feature Pack" in result.message


def test_tags_before_compressed_audio_are_passed_over(decode, encoded):
    def id3(size):
        return b"ID3\3\0\0" + bytes(size >> shift & 0x7F for shift in (21, 14, 7, 0)) + bytes(size)

    files = {name: id3(200_000) + encoded[name] for name in ("headless.mp3", "a.flac", "a.aac")}
    files["cut from a broadcast"] = encoded["headless.mp3"][50:]
    for name, result in decode.files(files).items():
        assert_is_the_sweep(name, result)


def test_joined_ogg_files_are_read_through(any_way, tmp_path):
    (tmp_path / "source.wav").write_bytes(wav(sweep()))
    ffmpeg(tmp_path, "-i", "source.wav", "1.opus", "-ac", "2", "2.opus", "1.ogg", "-ar", "22050", "2.ogg")
    files = {kind: b"".join((tmp_path / f"{n}.{kind}").read_bytes() for n in (1, 2)) for kind in ("opus", "ogg")}
    for name, result in any_way(files).items():
        assert (result.status, result.message) == (0, ""), name
        assert len(result.heard) / RATE == pytest.approx(2 * SECONDS, abs=0.01), name
        assert moment_of(result.heard, SECONDS + 3) == pytest.approx(3, abs=0.05), name


def test_a_cut_file_gives_what_is_there_with_a_warning(decode, encoded):
    names = (*OWN_FORMATS, "a.flac", "streamable.m4a")
    for name, result in decode.files({name: encoded[name][: len(encoded[name]) * 2 // 3] for name in names}).items():
        assert result.status == 0 and "could be read" in result.message, name
        assert 2 < len(result.heard) / RATE < 5, name
        assert moment_of(result.heard, 1.5) == pytest.approx(1.5, abs=2048 / RATE), name
    stale = wav(sweep()) + sample_bytes(sweep())
    assert "is cut or damaged" in decode.files({"stale.wav": stale})["stale.wav"].message


def test_ogg_after_a_damaged_stretch_keeps_its_time(decode, encoded):
    def spoiled(data):
        middle, length = len(data) // 2, len(data) // 10
        return data[:middle] + bytes(length) + data[middle + length :]

    for name, result in decode.files({name: spoiled(encoded[name]) for name in ("a.ogg", "a.opus")}).items():
        assert result.status == 0 and "is cut or damaged" in result.message, name
        assert moment_of(result.heard, 5.5) == pytest.approx(5.5, abs=2048 / RATE), name


def test_mutated_wav_and_ogg_files_are_read_or_refused(n_edition, encoded):
    random = np.random.default_rng(1)
    files = {}
    for name in OWN_FORMATS:
        for round_number in range(60):
            mutated = np.frombuffer(encoded[name][:12_000], "u1").copy()
            mutated[random.integers(0, 80 << round_number % 4 * 2, 3) % len(mutated)] = random.integers(0, 256, 3)
            files[f"{round_number}-{name}"] = mutated.tobytes()
    results = n_edition.files(files)
    for name, result in results.items():
        assert np.isfinite(result.heard).all() if result.status == 0 else result.message.startswith(name)
    assert {result.status == 0 for result in results.values()} == {True, False}


def test_other_things_that_cannot_be_read(decode, encoded, tmp_path):
    ffmpeg(tmp_path, "-f", "lavfi", "-i", "color=size=16x16:duration=0.2", "-c:v", "mpeg4", "mute.mp4")
    decode.write({"cut.m4a": encoded["a.m4a"][:5000]})
    causes = {"mute.mp4": "no audio track", "cut.m4a": "has no index", "gone é.wav": "no such file", ".": "folder"}
    for (name, cause), result in zip(causes.items(), decode.paths(list(causes)), strict=True):
        assert result.status != 0 and result.message.startswith(f"{name}: ") and cause in result.message


def test_a_reader_that_hangs_is_left_behind(decode, encoded):
    # Wine's waits for ever on an M4A that is only an index. It then crashes as it ends that thread with the process.
    decode.write({"index.m4a": b"".join(encoded["streamable.m4a"].partition(b"mdat")[:2]), "a.m4a": encoded["a.m4a"]})
    output = decode.program.start(decode.program.path.parent, "index.m4a", "a.m4a").communicate(timeout=300)[0]
    hung, after = parse_decoded(output, 2)
    assert hung.status != 0 and "got no further in 20 seconds" in hung.message
    assert_is_the_sweep("the next file", after)


def test_the_byte_stream(windows_program):
    assert "PASSED" in windows_program("test_byte_stream")().stdout


def test_a_playlist_is_no_audio(decode, encoded):
    decode.write({"other.mp3": encoded["a.mp3"]})
    files = {
        "a.m3u8": b"#EXTM3U\n#EXTINF:6,\nother.mp3\n",
        "a.asx": b'<asx><entry><ref href="other.mp3"/></entry></asx>',
    }
    for name, result in decode.files(files).items():
        assert "not an audio file" in result.message, name
