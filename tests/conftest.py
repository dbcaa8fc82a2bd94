"""What the Python tests share: the build, the public test data, the program, models for it, and GPU drivers."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import tiny_models
import tool_caller
from cuda_rig import StandIn
from program import Program
from vulkan_rig import Lavapipe, ValidationLog

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def build_dir():
    return Path(os.environ.get("SUREFOOT_BUILD_DIR", ROOT / "build/release")).resolve()


@pytest.fixture(scope="session")
def data_dir():
    folder = Path(os.environ.get("SUREFOOT_TEST_DATA", ROOT / "../shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip(f"no test data at {folder}; set SUREFOOT_TEST_DATA")
    return folder


@pytest.fixture
def surefoot(build_dir, tmp_path):
    return Program(build_dir / "bin/surefoot", tmp_path)


@pytest.fixture
def write_model(tmp_path):
    def write(weights, changes=None, **options):
        path = tmp_path / "written.gguf"
        path.write_bytes(tiny_models.gguf_bytes(weights, changes, **options))
        return path

    return write


@pytest.fixture(scope="session")
def random_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "random.gguf"
    path.write_bytes(tiny_models.gguf_bytes(tiny_models.random_weights()))
    return path


@pytest.fixture(scope="session")
def greeter(tmp_path_factory):
    """Answers anything with "Hi 🎄!"."""
    path = tmp_path_factory.mktemp("models") / "greeter.gguf"
    path.write_bytes(tiny_models.gguf_bytes(tiny_models.reciting_weights("Hi 🎄!")))
    return path


@pytest.fixture(scope="session")
def caller(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "caller.gguf"
    path.write_bytes(tool_caller.gguf_bytes())
    return path


@pytest.fixture
def synthesise(build_dir, tmp_path):
    """Writes a model of random weights in any format, as benchmarks/synth_model.cpp describes."""

    def write(shape, mix, *layers):
        path = tmp_path / f"{'-'.join(map(str, [shape, mix, *layers]))}.gguf"
        Program(build_dir / "bin/synth_model", tmp_path)(shape, mix, path, *layers)
        return path

    return write


@pytest.fixture
def logits(build_dir, surefoot, tmp_path):
    """On a GPU in the environment `env`, or without one on the CPU."""

    def evaluate(model, tokens, env=None, one_by_one=0, device="vulkan:0"):
        device = device if env else surefoot.json("devices", "--device", "cpu")["chosen"]
        arguments = (ROOT / "tests/gpu/evaluate.py", build_dir, model, device, one_by_one, "logits.npy")
        variables = {"PYTHONPATH": f"{ROOT}/tests/support:{ROOT}/bindings/python"} | (env or {})
        Program(sys.executable, tmp_path)(*arguments, stdin=json.dumps(tokens), env=variables)
        return np.load(tmp_path / "logits.npy")

    return evaluate


@pytest.fixture
def stories(data_dir):
    return data_dir / "models/stories260K.gguf"


@pytest.fixture(scope="session")
def lavapipe(build_dir):
    """Debian's, or the one under SUREFOOT_VULKAN_PREFIX."""
    found = Lavapipe(Path(os.environ.get("SUREFOOT_VULKAN_PREFIX", "/usr")), build_dir / "tests/mesa-cache")
    if reason := found.missing():
        pytest.skip(reason)
    return found


@pytest.fixture
def validation(tmp_path_factory):
    """The validation layer's messages, from every process of a test. Any that the test does not take fails it."""
    with ValidationLog(tmp_path_factory.mktemp("validation")) as log:
        yield log
        messages = log.take()
    if messages:
        pytest.fail(f"the validation layer was not silent:\n{messages[:8000]}", pytrace=False)


@pytest.fixture
def vulkan(lavapipe, validation):
    """The variables that give a program lavapipe alone, under validation: `surefoot(..., env=vulkan)`."""
    return lavapipe.environment() | validation.environment()


@pytest.fixture
def faulty(build_dir, lavapipe, validation):
    """Makes the same for the mock driver: `env=faulty("oom:8", heap_mib=64)`. See gpu/mocks/faulty_icd.c."""
    manifest = build_dir / "tests/gpu/mocks/faulty_icd.json"
    if not manifest.exists():
        pytest.skip("the mock driver was not built: it needs libvulkan-dev and glslc")

    def environment(mode="none", *, validate=True, **settings):
        settings |= {"mode": mode, "real": lavapipe.library()}
        mock = {f"FAULTY_ICD_{name.upper()}": str(value) for name, value in settings.items() if value is not None}
        return lavapipe.environment(manifest) | mock | (validation.environment() if validate else {})

    return environment


@pytest.fixture
def cuda(build_dir, tmp_path):
    """The stand-in for NVIDIA's driver: `env=cuda(fault="lost:3")`. Any misuse of it fails the test."""
    stand_in = StandIn(build_dir, tmp_path / "cuda.log")
    if not (build_dir / "lib/surefoot-cuda.so").exists():
        pytest.skip("this build has no CUDA back end")
    yield stand_in
    stand_in.take_log()


@pytest.fixture(params=["vulkan", "cuda"])
def each_gpu(request):
    """For each GPU API in turn, its device's name and the variables that give a program that device."""
    found = request.getfixturevalue(request.param)
    return f"{request.param}:0", found() if callable(found) else found
