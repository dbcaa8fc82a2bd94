"""The wheel, and pip's build from a git URL, used as docs/python.md says."""

import os
import re
import shlex
import shutil
import sys
import zipfile

import pytest
from dotnet_rig import from_script
from package_user import ANSWER, MOST_BYTES, ROOT, SPEECH, examples
from wine import WindowsProgram, windows_path

GUIDE = "\n".join(examples("python.md", "python"))
PYTHONS = os.environ.get("SUREFOOT_PYTHONS", sys.executable).split(os.pathsep)


@pytest.fixture(scope="module")
def wheel(package):
    [file] = package("wheel")
    assert file.stat().st_size < MOST_BYTES
    return file


def install(user, python, *requirements):
    user.online(
        f"{python} -m venv venv; venv/bin/pip install --quiet --no-compile {shlex.join(map(str, requirements))}"
    )
    user.make_read_only(user.home / "venv")
    user.environment["PATH"] = f"{user.home}/venv/bin:{user.environment['PATH']}"


@pytest.mark.parametrize("python", PYTHONS)
def test_the_guide_runs(user, wheel, python):
    install(user, python, wheel)
    (user.home / "guide.py").write_text(GUIDE)
    output = user("python -X dev -W error guide.py 2>errors; cat errors >&2; test ! -s errors")
    assert output.count(SPEECH) == 3
    for expected in ANSWER, "Rome", "Ada", "It fits on cpu", "chosen ", "Refused: ", "Berlin", "Madrid", "Tokyo":
        assert expected in output
    assert "The city is " in output and "Calling get_weather {'city': " in output
    user.chats_and_transcribes()
    user("python -m surefoot --no-such-option", status=2)


def test_the_guide_runs_on_windows_in_the_oldest_python(user, package, wine, chat_model):
    [wheel] = package("wheel-windows")
    assert wheel.stat().st_size < MOST_BYTES
    prefix = ROOT / "build/conda-python-windows"
    from_script(
        f"CONDA_OVERRIDE_WIN=10 conda_package {shlex.quote(str(prefix))} python.exe --platform win-64 python=3.10"
    )
    shutil.rmtree(prefix / "lib", ignore_errors=True)  # It holds pip, and Wine would take it for Lib.
    # NumPy 2 calls functions of the C runtime that Wine 8 lacks.
    install = (
        "install --quiet --no-compile --target site --platform win_amd64 --python-version 3.10 --only-binary :all:"
    )
    user.online(f"{sys.executable} -m venv venv; venv/bin/pip {install} {wheel} 'numpy<2'")
    (user.home / "guide.py").write_text(GUIDE)
    python = WindowsProgram(prefix / "python.exe", user.home, wine)
    python.environment |= {"PYTHONPATH": "site", "PYTHONUTF8": 1, "HF_HUB_CACHE": windows_path(chat_model.parents[2])}
    python.environment |= {"WINEPATH": windows_path(prefix / "Library/bin")}
    output = python("guide.py", timeout=600).stdout
    assert output.count(SPEECH) == 3 and ANSWER in output and "Tokyo" in output
    assert SPEECH in python("-m", "surefoot", "transcribe", "openai/whisper-tiny", "speech.wav").stdout


def test_a_type_checker_passes_the_guide_and_catches_mistakes(user, wheel):
    [mypy] = re.findall("mypy==.*", (ROOT / "scripts/lint-requirements.txt").read_text())
    install(user, sys.executable, wheel, mypy)
    (user.home / "guide.py").write_text(GUIDE + 'session.send("x", temprature=0)\nsurefoot.Model("x", threads="2")\n')
    errors = re.findall(r"error: .*\[(.*)\]", user("mypy --strict guide.py", status=1))
    assert errors == ["call-arg", "arg-type"]


def test_its_tag_claims_no_more_than_its_binaries_allow(user, wheel):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(user.home / "unpacked")
        assert not [name for name in archive.namelist() if "twin" in name or "__pycache__" in name]
    needs_curl = "libcurl.so" in user("readelf --dynamic unpacked/surefoot/bundle/surefoot")
    assert re.search("-py3-none-linux_" if needs_curl else "-py3-none-manylinux_", wheel.name)


def test_pip_builds_it_from_a_git_url(user, repository, quick_build):
    defines = (f"--config-settings=cmake.define.{name}={value}" for name, value in quick_build.items())
    install(user, sys.executable, f"git+{repository}", *defines)
    user.chats_and_transcribes()
    assert ANSWER in user(f"python -c {shlex.quote(examples('python.md', 'python')[0])}")
