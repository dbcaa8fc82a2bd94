"""The zips of `./dev package`, as a user has them: unpacked into a read-only folder, and run from another."""

import json
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from wine import WindowsProgram

ROOT = Path(__file__).resolve().parents[2]
DEVICES = ["cpu", "vulkan", "d3d12"]
SLOW = 1800


def zip_for(platform):
    found = sorted(ROOT.glob(f"dist/surefoot-*-{platform}.zip"), key=lambda file: file.stat().st_mtime)
    if not found:
        pytest.skip(f"there is no package for {platform}; ./dev package makes one")
    return zipfile.ZipFile(found[-1])


def contents_of(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*")}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store") / "Program Files 模型 é"
    zip_for("windows-x64").extractall(folder)
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    before = contents_of(folder)
    yield next(folder.glob("*/surefoot.exe"))
    assert contents_of(folder) == before  # Root may write anywhere.
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)


@pytest.fixture
def surefoot(installed, wine, tmp_path):
    # Nothing may come from the working folder.
    for decoy in [
        *installed.parent.glob("surefoot-*"),
        *map(Path, ("vulkan-1.dll", "d3d12.dll", "d3dcompiler_47.dll")),
    ]:
        (tmp_path / decoy.name).write_text("not a program")
    return WindowsProgram(installed, tmp_path, wine)


@pytest.fixture(scope="module")
def pull(build_dir):
    def folder_of(name):
        result = subprocess.run([build_dir / "bin/surefoot", "pull", name], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return Path(result.stdout.strip())

    return folder_of


@pytest.mark.parametrize("device", DEVICES)
def test_it_tells_the_story_that_the_reference_tells(surefoot, native, stories, gpu, device):
    command = ("generate", stories, "--raw", "--temperature", 0, "-p", "Once upon a time", "-n", 60)
    reply = surefoot.json(*command, "--device", device, "--strict", env=gpu, timeout=SLOW)
    assert reply["device"].startswith(f"{device}:")
    assert reply["text"] == native.json(*command, "--device", "reference")["text"]


@pytest.mark.parametrize("device", DEVICES)
def test_it_chats(surefoot, pull, gpu, device):
    options = ("--device", device, "--strict", "--temperature", 0, "-n", 12, "-v")
    question = "What is the capital of France?\r\n"
    result = surefoot(
        "chat", pull("HuggingFaceTB/SmolLM2-135M-Instruct"), *options, stdin=question, env=gpu, timeout=SLOW
    )
    assert "The capital of France is Paris." in result.stdout
    assert re.search(rf"chosen {device}:", result.stderr)


@pytest.mark.parametrize("device", DEVICES)
def test_it_transcribes_an_m4a(surefoot, pull, data_dir, gpu, tmp_path, device):
    speech = data_dir / "speech/jfk/jfk.wav"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", speech, "-ar", "48000", "-ac", "2", tmp_path / "录音.m4a"], check=True
    )
    options = ("--device", device, "--strict", "-l", "en", "--json")
    report = json.loads(
        surefoot("transcribe", pull("openai/whisper-tiny"), "录音.m4a", *options, env=gpu, timeout=SLOW).stdout
    )
    assert report["device"].startswith(f"{device}:")
    said = "and so my fellow americans ask not what your country can do for you ask what you can do for your country"
    assert re.findall(r"\w+", report["text"].lower()) == said.split()


def test_it_runs_on_a_processor_s_fastest_tier_without_any_gpu(surefoot, greeter):
    reply = surefoot.json("generate", greeter, "-p", "Hello")
    assert reply["text"] == "Hi 🎄!" and reply["device"].startswith("cpu:")


@pytest.mark.parametrize(
    ("platform", "machine", "tiers"),
    [("windows-x64", 0x8664, ["avx2", "avx512", "avxvnni"]), ("windows-arm64", 0xAA64, ["dotprod", "i8mm"])],
)
def test_it_holds_every_part_for_its_processor(platform, machine, tiers):
    package = zip_for(platform)
    files = {name.partition("/")[2]: name for name in package.namelist()}
    modules = ["reference", "vulkan", "d3d12", "wav", "ogg", "media-foundation", "cpu-baseline"]
    modules += [f"cpu-{tier}" for tier in tiers]
    wanted = {"surefoot.exe", "surefoot.dll", "surefoot-worker.exe", "include/surefoot/surefoot.h", "LICENSE"}
    assert wanted | {f"surefoot-{module}.dll" for module in modules} <= set(files)
    for name in (name for name in package.namelist() if name.endswith((".exe", ".dll"))):
        image = package.read(name)
        header = int.from_bytes(image[0x3C:0x40], "little")
        assert int.from_bytes(image[header + 4 : header + 6], "little") == machine, name
        assert "d3dcompiler" not in name
        assert "VS_VERSION_INFO".encode("utf-16-le") in image or name.endswith("/surefoot.exe"), name


def test_its_cuda_module_loads_and_says_what_it_needs(surefoot, installed):
    if not (installed.parent / "surefoot-cuda.dll").exists():
        pytest.skip("the package was made without nvcc")
    devices = surefoot.json("devices", "--device", "cuda", env={"SUREFOOT_CUDA_DRIVER": None})["devices"]
    [cuda] = [device for device in devices if device["id"] == "cuda"]
    assert "no NVIDIA driver (cannot load nvcuda.dll" in cuda["reason"]


def test_a_c_program_builds_against_it_and_runs(installed, wine, greeter, tmp_path):
    app = shutil.copytree(installed.parent, tmp_path / "app", copy_function=shutil.copyfile)
    app.chmod(0o755)
    build = [
        "x86_64-w64-mingw32-gcc-posix",
        ROOT / "examples/chat.c",
        "-Iinclude",
        "lib/surefoot.lib",
        "-o",
        "chat.exe",
    ]
    subprocess.run(build, cwd=app, check=True)
    assert "Hi 🎄!" in WindowsProgram(app / "chat.exe", tmp_path, wine)(greeter, stdin="Hello\n").stdout
