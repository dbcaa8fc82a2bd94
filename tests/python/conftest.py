"""The Python binding of this checkout, over the build under test, and with no sight of the user's cache or GPU."""

import sys
import textwrap
from pathlib import Path

import pytest
import tiny_models
from program import Program
from surefoot import _bundle
from toy_whisper import Whisper

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def binding(build_dir, tmp_path, monkeypatch):
    monkeypatch.setattr(_bundle, "LIBRARY", build_dir / "lib/libsurefoot.so")
    monkeypatch.setattr(_bundle, "PROGRAM", build_dir / "bin/surefoot")
    environment = Program(None, tmp_path).environment
    monkeypatch.setenv("SUREFOOT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    for name in "VK_ICD_FILENAMES", "SUREFOOT_CUDA_DRIVER", "HF_HUB_OFFLINE":
        monkeypatch.setenv(name, environment[name])
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    for name in "SUREFOOT_DEVICE", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def script(tmp_path):
    """Runs Python code in a process of its own, with `surefoot` imported. It must end well and in silence."""

    def run(code, *arguments, env=None):
        start = "import sys, surefoot; surefoot._bundle.LIBRARY, surefoot._bundle.PROGRAM = "
        start += f"{str(_bundle.LIBRARY)!r}, {str(_bundle.PROGRAM)!r}\n"
        variables = {"PYTHONPATH": f"{ROOT}/bindings/python:{ROOT}/tests/support"} | (env or {})
        result = Program(sys.executable, tmp_path)(
            "-c", start + textwrap.dedent(code), *arguments, env=variables, timeout=30
        )
        assert result.stderr == ""
        return result.stdout

    return run


@pytest.fixture
def endless(write_model):
    """Answers anything with "abcabc..."."""
    weights = tiny_models.reciting_weights("abc", endless=True)
    return write_model(weights, {"llama.context_length": 1 << 20})


@pytest.fixture
def reciter(tmp_path):
    """A Whisper that hears " Hello. Bye." in anything."""
    path = tmp_path / "ggml-reciter.bin"
    path.write_bytes(Whisper().reciting(0, " Hello.", 1, 1, " Bye.", 2).ggml())
    return path
