"""`transcribe`: its formats, its files and its terminal. The models recite, so the text is known."""

import contextlib
import html
import json
import os
import pty
import re
import shutil
import signal
import subprocess

import numpy as np
import pytest
from processes import eventually
from toy_whisper import WIDTH, Whisper, recording

SCRIPT = [0.5, " Grüß", " dich.", 1.24, 1.24, " 你好", 2.5]
TEXT = "Grüß dich.\n你好\n"
SRT = "1\n00:00:00,500 --> 00:00:01,240\nGrüß dich.\n\n2\n00:00:01,240 --> 00:00:02,500\n你好\n\n"
VTT = "WEBVTT\n\n00:00:00.500 --> 00:00:01.240\nGrüß dich.\n\n00:00:01.240 --> 00:00:02.500\n你好\n\n"
TIMING = r"(\d\d:\d\d:\d\d[.,]\d{3}) --> (\d\d:\d\d:\d\d[.,]\d{3})"


def paced(model, word_seconds):
    """Makes its attention move on by so much with each token, or with 0 rest on the whole window."""
    weights = {name: array for name, _, array in model.tensors}
    places = np.eye(WIDTH)[1:].repeat(round(word_seconds * 50), 0)
    weights["encoder.positional_embedding"][: len(places)] = places
    weights["encoder.ln_post.weight"][:] = weights["decoder.blocks.0.cross_attn_ln.weight"][:] = 1
    for part in ("query", "key"):
        weights[f"decoder.blocks.0.cross_attn.{part}.weight"][:] = np.eye(WIDTH)
    return model


@pytest.fixture
def recite(tmp_path):
    (tmp_path / "a.wav").write_bytes(recording(3))

    def write(*script, word_seconds=0.5):
        (tmp_path / "model.bin").write_bytes(paced(Whisper().reciting(*script), word_seconds).ggml())
        return "transcribe", "model.bin", "--independent-windows"

    return write


@pytest.fixture
def command(recite):
    return recite(*SCRIPT)


def seconds_of(clock):
    hours, minutes, seconds = clock.replace(",", ".").split(":")
    return round(3600 * int(hours) + 60 * int(minutes) + float(seconds), 3)


def cues_of(subtitles):
    """The start, end and text of each cue. Nothing else may be there."""
    *blocks, rest = subtitles.removeprefix("WEBVTT\n\n").split("\n\n")
    assert rest == ""
    cues = []
    for number, block in enumerate(blocks, 1):
        start, end, text = re.fullmatch(rf"(?:{number}\n)?{TIMING}\n(\S.*)", block).groups()
        assert "-->" not in text and start < end
        cues.append((seconds_of(start), seconds_of(end), text))
    return cues


@pytest.mark.parametrize(("options", "expected"), [([], TEXT), (["-f", "srt"], SRT), (["--format", "VTT"], VTT)])
def test_each_format(surefoot, command, options, expected):
    result = surefoot(*command, "a.wav", *options)
    assert (result.stdout, result.stderr) == (expected, "")


def test_json(surefoot, command):
    report = surefoot.json(*command, "a.wav", "-l", "German", "--word-timestamps")
    assert (report["file"], report["text"], report["language"]) == ("a.wav", "Grüß dich. 你好", "de")
    assert (report["audio_seconds"], report["windows"]) == (3, 1)
    assert [segment["text"] for segment in report["segments"]] == TEXT.splitlines()
    assert [word["text"] for word in report["segments"][0]["words"]] == [" Grüß", " dich."]


def test_silence_gives_an_empty_transcript_that_is_well_formed(surefoot, command, tmp_path):
    (tmp_path / "a.wav").write_bytes(recording(0.2))
    assert [surefoot(*command, "a.wav", "-f", name).stdout for name in ("txt", "srt", "vtt")] == ["", "", "WEBVTT\n\n"]
    report = surefoot.json(*command, "a.wav")
    assert (report["text"], report["segments"], report["language"]) == ("", [], None)
    assert surefoot(*command, "a.wav").stderr == "note: a.wav: no speech was found\n"


def test_markup_in_a_cue_stays_text(surefoot, recite):
    command = recite(0, " a --> b", " <i>&amp; 1 < 2", "\n\n2\r\n", ' {\\an8}"', 1, 1, " \x01\x02", 2)
    said = 'a --> b <i>&amp; 1 < 2  2   {\\an8}"'
    assert surefoot(*command, "a.wav").stdout == said + "\n"
    assert surefoot.json(*command, "a.wav")["text"] == said
    ((_, _, vtt),) = cues_of(surefoot(*command, "a.wav", "-f", "vtt").stdout)
    assert "<" not in vtt and html.unescape(vtt) == said
    srt = surefoot(*command, "a.wav", "-f", "srt").stdout
    assert cues_of(srt)[0][2].replace("\N{WORD JOINER}", "") == said
    if not shutil.which("ffmpeg"):
        pytest.skip("there is no ffmpeg program to play the subtitles")
    player = ["ffmpeg", "-v", "error", "-f", "srt", "-i", "-", "-f", "ass", "-"]
    played = subprocess.run(player, input=srt.encode(), capture_output=True, check=True).stdout.decode()
    (dialogue,) = re.findall("Dialogue: .*", played.replace("\N{WORD JOINER}", ""))
    assert "a --> b <i>&amp; 1 < 2" in dialogue


def test_vtt_has_the_times_of_the_words_within_their_cue(surefoot, recite):
    command = recite(0, " a", " b", " c", 2.5)
    ((start, end, text),) = cues_of(surefoot(*command, "a.wav", "--word-timestamps", "-f", "vtt").stdout)
    assert text == "a<00:00:00.500> b<00:00:01.000> c" and start == 0 and end > 1


@pytest.mark.parametrize("options", [[], ["--word-timestamps"], ["--max-length", 1], ["--no-timestamps"]])
def test_times_run_neither_backwards_nor_past_the_end(surefoot, recite, tmp_path, options):
    command = (*recite(0, " a", " b", " c", 12, 12, " d", " e", " f", " g", 29), "a.wav", *options)
    (tmp_path / "a.wav").write_bytes(recording(64.321))
    report = surefoot.json(*command)
    times = []
    for segment in report["segments"]:
        times += [segment["start"], *(word[end] for word in segment.get("words", []) for end in ("start", "end"))]
        times.append(segment["end"])
    assert times == sorted(times) and 60 < times[-1] <= report["audio_seconds"] == 64.321
    cues = cues_of(surefoot(*command, "-f", "srt").stdout)
    times = [time for cue in cues for time in cue[:2]]
    assert times == sorted(times) and times[-1] <= 64.321
    assert " ".join(text for _, _, text in cues) == report["text"]


@pytest.mark.parametrize(
    ("seconds", "word_seconds", "cues"),
    [
        (3, 0, [(0, 1, "a b c d")]),
        (33, 0, [(0, 1, "a b c d"), (30, 31, "a b c d")]),
        (1, 0.5, [(0, 0.5, "a"), (0.5, 0.98, "b"), (0.98, 1, "c d")]),
    ],
)
def test_words_that_last_no_time_get_a_cue_that_does(surefoot, recite, tmp_path, seconds, word_seconds, cues):
    command = recite(0, " a", " b", " c", " d", 29, word_seconds=word_seconds)
    (tmp_path / "a.wav").write_bytes(recording(seconds))
    assert cues_of(surefoot(*command, "a.wav", "--max-length", 1, "-f", "vtt").stdout) == cues


def test_a_bad_file_does_not_stop_the_others(surefoot, command, tmp_path):
    causes = {"empty.wav": "empty", "notes.mp3": "not an audio file", "cut.wav": "cut", "gone.wav": "no such file"}
    for name, data in zip(causes, [b"", b"Some notes.\n" * 9, recording(1)[:30]], strict=False):
        (tmp_path / name).write_bytes(data)
    result = surefoot(*command, *causes, "a.wav", status=1)
    assert result.stdout.endswith(f"==> a.wav <==\n{TEXT}")
    for line, (name, cause) in zip(result.stderr.splitlines(), causes.items(), strict=True):
        assert line.startswith(f"error: {name}: ") and cause in line.removeprefix(f"error: {name}")
    failed, done = map(json.loads, surefoot(*command, "empty.wav", "a.wav", "--json", status=1).stdout.splitlines())
    assert (failed["file"], done["file"]) == ("empty.wav", "a.wav") and "0 bytes" in failed["error"] and done["text"]
    assert json.loads(surefoot(*command, "empty.wav", "--json", status=1).stdout) == failed
    assert "0 bytes" in surefoot.fails(*command, "empty.wav", "-f", "vtt")


def test_a_cut_file_is_transcribed_with_a_warning_of_its_own(surefoot, command, tmp_path):
    (tmp_path / "cut.wav").write_bytes(recording(9)[: 44 + 3 * 32000])
    result = surefoot(*command, "cut.wav", "a.wav", "--json")
    cut, whole = map(json.loads, result.stdout.splitlines())
    assert result.stderr == "warning: cut.wav is cut or damaged: 3.0 seconds of it could be read\n"
    assert cut["segments"] == whole["segments"]
    assert [[event["code"] for event in each["events"]].count("audio_damaged") for each in (cut, whole)] == [1, 0]


def test_standard_input(surefoot, command, tmp_path):
    assert surefoot(*command, "-", stdin=recording(3)).stdout == TEXT
    with (tmp_path / "a.wav").open("rb") as file, surefoot.start(*command, "-", stdin=file) as process:
        assert process.stdout.read().decode() == TEXT
    assert "standard input: the file is empty" in surefoot.fails(*command, "-")


def test_output_files(surefoot, command, tmp_path):
    (tmp_path / "שלום 1.2.wav").write_bytes(recording(3))
    (tmp_path / "out").mkdir()
    (tmp_path / "out/gone.srt").write_text("older")
    (tmp_path / "out/gone.srt.part").write_text("begun")
    (tmp_path / "out/a.srt").write_text("older")
    files = ["gone.wav", "a.wav", "שלום 1.2.wav", "-"]
    assert surefoot(*command, *files, "-f", "srt", "-o", "out", stdin=recording(3), status=1).stdout == ""
    written = {path.name: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert written.pop("gone.srt.part") == "begun"
    assert written == {"gone.srt": "older", "a.srt": SRT, "שלום 1.2.srt": SRT, "stdin.srt": SRT}


def test_output_that_cannot_be_written(surefoot, command, tmp_path):
    assert "cannot make the folder" in surefoot.fails(*command, "a.wav", "-o", "a.wav/out")
    (tmp_path / "out/a.txt").mkdir(parents=True)
    (tmp_path / "b.wav").write_bytes(recording(3))
    assert "cannot write out/a.txt" in surefoot.fails(*command, "a.wav", "b.wav", "-o", "out")
    assert (tmp_path / "out/b.txt").read_text() == TEXT


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "AUDIO"),
        ("a.wav -f doc", "doc"),
        ("a.wav --json -f srt", "give one"),
        ("a.wav a.wav -l klingon", "klingon"),
        ("a.wav --word-timestamps --no-timestamps", "excludes"),
        ("a.wav --beam-size 17", "from 1 to 16"),
        ("- -", "once"),
        ("a.wav x/a.mp3 -o out", "would both be written"),
        ("a.wav -o a.srt", "takes a folder"),
        ("a.txt -o .", "written over it"),
    ],
)
def test_wrong_usage(surefoot, command, tmp_path, words, cause):
    (tmp_path / "a.txt").write_bytes(recording(1))
    message = surefoot.fails(*command, *words.split(), status=2)
    assert cause in message and message.count("error: ") == 1


@contextlib.contextmanager
def live(surefoot, *arguments, **options):
    """A run that has been given a window and a bit of a longer recording, and the rest of that."""
    audio = recording(100)
    with surefoot.start(*arguments, "-", **options) as process:
        try:
            process.stdin.write(audio[: 45 * 32000])
            process.stdin.flush()
            yield process, audio[45 * 32000 :]
        finally:
            process.kill()


@pytest.mark.parametrize("on_terminal", [True, False])
def test_text_comes_as_it_is_heard_and_a_bar_only_on_a_terminal(surefoot, command, on_terminal):
    ours, theirs = pty.openpty() if on_terminal else os.pipe()
    with live(surefoot, *command, stderr=theirs) as (process, rest):
        os.close(theirs)
        assert process.stdout.readline().decode() == "Grüß dich.\n"
        process.communicate(rest, timeout=60)
        assert process.returncode == 0
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    if on_terminal:
        assert re.search(r"\d+%  \d:\d\d / \d:\d\d", shown) and shown.endswith("\r\x1b[K")
    else:
        assert shown == ""


def test_ctrl_c_ends_a_live_recording_and_loses_none_of_it(surefoot, command):
    with live(surefoot, *command) as (process, _):
        assert process.stdout.readline().decode() + process.stdout.readline().decode() == TEXT
        process.send_signal(signal.SIGINT)
        process.stdin.close()  # As the recorder would, on the same signal.
        assert (process.stdout.read().decode(), process.wait(30)) == (TEXT, 0)


def test_a_second_ctrl_c_keeps_what_is_done_and_the_older_transcript(surefoot, command, tmp_path):
    (tmp_path / "stdin.srt").write_text("older")
    part = tmp_path / "stdin.srt.part"
    with live(surefoot, *command, "-f", "srt", "-o", ".") as (process, _):
        eventually(lambda: part.exists() and part.read_text() == SRT)
        process.send_signal(signal.SIGINT)
        assert b"Ctrl-C again" in process.stderr.readline() + process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == -signal.SIGINT
    assert (part.read_text(), (tmp_path / "stdin.srt").read_text()) == (SRT, "older")


def test_a_reader_that_leaves_ends_the_work(surefoot, command):
    with live(surefoot, *command) as (process, rest):
        process.stdout.readline()
        process.stdout.close()
        with contextlib.suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), rest)
        # Its input is still open.
        assert process.wait(30) == 1 and process.stderr.read() == b""
