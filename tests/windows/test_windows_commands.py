"""The command line on Windows: its arguments, paths and pipes, and its worker."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from processes import eventually
from toy_whisper import Whisper, recording
from wine import processes_named, windows_path

CPU = ("--device", "cpu", "--strict")
GREEDY = ("--raw", "--temperature", 0, "--ignore-stop-tokens")


@pytest.fixture
def deep(tmp_path):
    folder = tmp_path / "模型 é" / ("a" * 140) / ("b" * 140) / "בדיקה 🎄"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def whisper(tmp_path):
    (tmp_path / "model.bin").write_bytes(Whisper().reciting(0.5, " Grüß", " 你好", 2.5).ggml())
    return "transcribe", "model.bin", "--independent-windows", *CPU


def test_arguments_and_pipes_are_utf8_byte_for_byte(surefoot, native, greeter):
    text = 'é 模型 🎄 "quoted" * ? \\'
    ours, theirs = (program.json("generate", greeter, "-p", text, *CPU) for program in (surefoot, native))
    assert (ours["text"], ours["prompt_tokens"]) == ("Hi 🎄!", theirs["prompt_tokens"])
    piped = "a\r\nb\x1a🎄\n"
    assert surefoot("tokenize", greeter, stdin=piped).stdout == native("tokenize", greeter, stdin=piped).stdout
    assert surefoot("chat", greeter, *CPU, stdin="Hello\r\nAgain\r\n").stdout == "Hi 🎄!\nHi 🎄!\n"


def test_a_model_and_the_cache_may_lie_under_a_long_path(surefoot, greeter, deep, gpu):
    model = shutil.copy(greeter, deep / "modèle.gguf")
    variables = gpu | {"SUREFOOT_CACHE_DIR": windows_path(deep / "cache")}
    for name in (model, deep, model.relative_to(surefoot.home), "\\\\?\\" + windows_path(model)):
        reply = surefoot.json("generate", name, "-p", "Hello", "--device", "vulkan", "--strict", env=variables)
        assert (reply["text"], reply["device"]) == ("Hi 🎄!", "vulkan:0")
    assert (deep / "cache/verdicts.json").exists()
    assert "模型 é" in surefoot.fails("inspect", deep / "absent.gguf")


def test_a_trace_is_saved_and_compared_under_a_long_path(surefoot, random_model, deep):
    assert surefoot.json("verify", random_model, *CPU, "--save", deep / "run.trace")["passed"]
    assert surefoot.json("verify", random_model, *CPU, "--against", deep / "run.trace")["passed"]
    assert [file.name for file in deep.iterdir()] == ["run.trace"]


def test_the_cache_is_in_the_local_app_data(surefoot, greeter, gpu, wine):
    [local] = Path(wine["WINEPREFIX"]).glob("drive_c/users/*/AppData/Local")
    shutil.rmtree(local / "surefoot", ignore_errors=True)
    surefoot("generate", greeter, "-p", "Hello", "--device", "vulkan", env=gpu | {"SUREFOOT_CACHE_DIR": None})
    assert (local / "surefoot/verdicts.json").exists()


def test_transcribe_matches_wildcards_and_replaces_older_files(surefoot, whisper, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("b.wav", "été.wav"):
        (tmp_path / "in" / name).write_bytes(recording(3))
    (tmp_path / "出").mkdir()
    (tmp_path / "出/b.txt").write_text("older")
    surefoot(*whisper, r"in\*.wav", "-o", "出")
    written = {file.name: file.read_bytes().decode() for file in (tmp_path / "出").iterdir()}
    assert written == {"b.txt": "Grüß 你好\n", "été.txt": "Grüß 你好\n"}
    assert "*.mp3: no such file" in surefoot.fails(*whisper, "*.mp3")


def test_no_file_is_written_over_the_model_whatever_its_name(surefoot, greeter, tmp_path):
    model = shutil.copy(greeter, tmp_path / "模型.gguf")
    command = ("generate", model, "-p", "Hello", *CPU)
    assert "over" in surefoot.fails(*command, "--profile=模型.gguf", status=2)
    assert "a file of its own" in surefoot.fails("verify", model, "--html", "模型.gguf", *CPU, status=2)
    surefoot(*command, "--profile=é.json")
    assert (tmp_path / "é.json").stat().st_size > 0


def test_transcribe_reads_a_pipe(surefoot, whisper):
    assert surefoot(*whisper, "-", stdin=recording(3)).stdout == "Grüß 你好\n"


def test_a_reader_that_leaves_ends_the_program_quietly(surefoot, random_model):
    with surefoot.start("generate", random_model, "-p", "Hello", *GREEDY, "-n", 200, *CPU) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_the_cores_are_those_that_linux_counts(surefoot, native):
    ours, theirs = (program.json("devices", *CPU) for program in (surefoot, native))
    assert (ours["chosen"], ours["threads"]) == (theirs["chosen"], theirs["threads"])


def test_doctor_names_windows_and_no_folder_of_the_user(surefoot, tmp_path):
    report = surefoot("doctor", tmp_path / "Ann Other" / "absent.gguf", *CPU).stdout
    assert "Windows 10.0." in report and "absent.gguf" in report
    assert "Ann Other" not in report and tmp_path.name not in report


@pytest.fixture
def chatting(surefoot, greeter, gpu):
    @contextlib.contextmanager
    def start(*options):
        with surefoot.start("chat", greeter, "--device", "vulkan", *options, env=gpu, bufsize=0) as process:
            try:
                process.stdin.write(b"Hello\n")
                assert process.stdout.readline().decode() == "Hi 🎄!\n"
                yield process
            finally:
                process.kill()

    return start


def test_the_worker_ends_with_a_host_that_is_killed(chatting, wine):
    with chatting("--strict") as host:
        assert processes_named("surefoot-worker", wine)
        host.kill()
        eventually(lambda: not processes_named("surefoot-worker", wine))


def test_a_chat_outlives_its_worker(chatting, wine):
    with chatting() as host:
        [worker] = processes_named("surefoot-worker", wine)
        os.kill(worker, signal.SIGKILL)
        output, errors = host.communicate(b"Again\n", timeout=120)
    assert (output.decode(), host.returncode) == ("Hi 🎄!\n", 0) and b"failover" in errors


def test_in_process_starts_no_worker(chatting, wine):
    with chatting("--strict", "--in-process"):
        assert not processes_named("surefoot-worker", wine)


def test_the_worker_is_not_for_people_to_start(windows_program):
    assert "for the Surefoot library" in windows_program("surefoot-worker")(status=2, stdout=subprocess.DEVNULL).stderr
