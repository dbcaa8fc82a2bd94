"""Direct3D 12 under Wine, with gpu/mocks/strict_d3d12.cpp between the two to hold the driver to Microsoft's rules."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import tiny_models
from gpu_logits import FLOAT_ERROR
from tiny_families import FAMILIES
from tiny_onnx import PUBLISHED_DML, Export, varied_weights
from toy_whisper import Whisper, recording
from vulkan_rig import FEW_FORMATS
from wine import windows_path

STRICT = ("--device", "d3d12", "--strict")
STORY = ("--raw", "--temperature", 0, "--ignore-stop-tokens", "-p", "Once upon a time", "-n", 24)
EPSILON = 2.0**-23
PATIENCE = 1200


class StrictDirect3D:
    def __init__(self, variables, log):
        self.variables = variables
        self.log = log

    def __call__(self, **settings):
        """The variables for a program, with the mock's settings."""
        return self.variables | {f"STRICT_D3D12_{name.upper()}": value for name, value in settings.items()}

    def take_submissions(self):
        """The dispatches in each since the last call. A rule that was broken fails the test."""
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        self.log.unlink(missing_ok=True)
        assert {line for line in lines if not line.startswith("submit ")} == set()
        return [int(line.split()[1]) for line in lines]


def put(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)  # A program may still have it mapped.
    shutil.copy(source, target)


@pytest.fixture
def direct3d(windows_build, wine, gpu, tmp_path):
    if not os.environ.get("SUREFOOT_D3DCOMPILER"):
        pytest.skip("SUREFOOT_D3DCOMPILER does not name Microsoft's d3dcompiler_47.dll")
    prefix = Path(wine["WINEPREFIX"])
    system, original = prefix / "drive_c/windows/system32/d3d12.dll", prefix / "drive_c/wine/d3d12.dll"
    if not original.exists():
        put(system, original)
    put(windows_build / "tests/gpu/mocks/strict_d3d12.dll", system)
    # Each test has its own verdicts, but need not compile what an earlier one has.
    shaders, kept = tmp_path / ".cache/surefoot/d3d12.shaders", prefix / "d3d12.shaders"
    if kept.exists():
        put(kept, shaders)

    variables = {"WINEDLLOVERRIDES": f"d3d12=n,b;{wine['WINEDLLOVERRIDES']}", "SUREFOOT_GPU_TIMEOUT": 120}
    variables |= {"STRICT_D3D12_REAL": windows_path(original), "STRICT_D3D12_LOG": windows_path(tmp_path / "d3d12.log")}
    strict = StrictDirect3D(gpu | variables, tmp_path / "d3d12.log")
    yield strict
    put(original, system)
    if shaders.exists():
        put(shaders, kept)
    strict.take_submissions()


@pytest.fixture
def tell(surefoot, native, stories):
    """Checks a trained model's story against the one that this machine's CPU tells, and gives the report."""
    expected = native.json("generate", stories, *STORY, "--device", "cpu")["text"]

    def run(*options, env):
        report = surefoot.json("generate", stories, *STORY, *options, env=env, timeout=PATIENCE)
        assert report["text"] == expected
        return report

    return run


@pytest.mark.parametrize(("subject", "adapter"), [("d3d12_base", "discrete"), ("d3d12_unified_memory", "")])
def test_it_conforms(windows_program, direct3d, subject, adapter):
    suite = windows_program("test_conformance")
    env = direct3d(adapter=adapter) | ({} if subject == "d3d12_base" else FEW_FORMATS)  # The kernels are the same.
    output = suite(f"--gtest_filter=*/{subject}", env=env, timeout=3 * PATIENCE).stdout
    passed = int(re.search(r"PASSED  \] (\d+)", output)[1])
    assert f"{subject} ran on" in output and passed > 25
    assert len(direct3d.take_submissions()) > passed  # So the rules were checked.


def test_a_chat_of_two_turns(surefoot, greeter, direct3d):
    result = surefoot("chat", greeter, *STRICT, "-v", stdin="Hello\nAgain\n", env=direct3d(), timeout=PATIENCE)
    assert result.stdout.count("Hi 🎄!") == 2 and "d3d12:0" in result.stderr


@pytest.mark.parametrize(("adapter", "options"), [("discrete", ()), ("", ("--in-process",))])
def test_a_trained_model_tells_its_story_with_a_submission_for_each_token(tell, direct3d, adapter, options):
    report = tell(*STRICT, *options, env=direct3d(adapter=adapter))
    assert (report["device"], report["events"]) == ("d3d12:0", [])
    assert min(direct3d.take_submissions()[-23:]) >= 5 * 5, "each has all five layers"


def assert_greedy(surefoot, direct3d, model, logits_of):
    """Each token is the best by numpy's logits, or as near to it as two logits may be off."""
    command = ("generate", model, "--raw", "--temperature", 0, "--ignore-stop-tokens", "--quantize", "none")
    report = surefoot.json(*command, "-p", "abcdefghij" * 6, "-n", 8, *STRICT, env=direct3d(), timeout=PATIENCE)
    assert (report["device"], len(report["tokens"])) == ("d3d12:0", 8)
    assert [event for event in report["events"] if event["code"] != "long_rope"] == []
    for index, token in enumerate(report["tokens"]):
        logits = logits_of(report["prompt_tokens"] + report["tokens"][:index])[-1]
        assert logits.max() - logits[token] <= 2 * FLOAT_ERROR * logits.std(), f"token {index}"


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_each_family_says_what_numpy_says(surefoot, direct3d, tmp_path, family):
    """The prompt is longer than the windows, and the reply takes Phi-3 past its short context."""
    assert_greedy(surefoot, direct3d, family.write_folder(tmp_path), family.logits)


def test_the_published_directml_form_says_what_numpy_says(surefoot, direct3d, tmp_path):
    export = Export(varied_weights(heads=4, kv_heads=2), PUBLISHED_DML)
    folder = export.write(tmp_path / "model")
    assert_greedy(surefoot, direct3d, folder, lambda tokens: tiny_models.logits_of(export.weights, tokens))


def test_beams_hear_what_the_cpu_hears(surefoot, native, direct3d, tmp_path):
    """Beams copy pages of the KV cache within a buffer."""
    (tmp_path / "toy.bin").write_bytes(Whisper(encoder_layers=2, decoder_layers=2).ggml())
    (tmp_path / "beeps.wav").write_bytes(recording(3))
    command = ("transcribe", "toy.bin", "beeps.wav", "-f", "json", "--quantize", "none", "-l", "en", "--beam-size", 3)
    command += ("--temperature-step", 0, "--no-speech-threshold", 1, "--hear-silence", "--no-timestamps")
    [expected] = json.loads(native(*command, "--device", "cpu").stdout)["segments"]
    report = json.loads(surefoot(*command, *STRICT, env=direct3d(), timeout=PATIENCE).stdout)
    [segment] = report["segments"]
    assert (report["device"], report["events"], segment["text"]) == ("d3d12:0", [], expected["text"])
    assert segment["mean_log_probability"] == pytest.approx(expected["mean_log_probability"], abs=2**-7)


@pytest.mark.parametrize("kind", ["language", "speech"])
def test_verify_passes(surefoot, stories, synthesise, direct3d, kind):
    model = (stories, "--quantize", "q4_0") if kind == "language" else (synthesise("whisper-toy", "Q8_0", 1),)
    report = surefoot.json("verify", *model, "--device", "d3d12", env=direct3d(), timeout=PATIENCE)
    assert (report["device"], report["passed"]) == ("d3d12:0", True)
    assert {tensor["status"] for tensor in report["tensors"]} == {"passed"}


def test_a_profile_has_the_gpu_s_times(surefoot, greeter, direct3d, tmp_path):
    surefoot("generate", greeter, "-p", "x", *STRICT, "--profile=trace.json", env=direct3d(), timeout=PATIENCE)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    times = [event["dur"] for event in events if "matvec" in json.dumps(event)]
    assert times and all(0 < microseconds < 60e6 for microseconds in times)


def test_the_compute_api_agrees_with_numpy(windows_program, direct3d, tmp_path):
    rows, columns = 70, 301
    a, b = np.random.default_rng(0).standard_normal((2, rows, columns), np.float32)
    a.tofile(tmp_path / "a")
    b.tofile(tmp_path / "b")
    output = windows_program("compute_calls")("d3d12", rows, columns, env=direct3d(), timeout=PATIENCE).stdout
    assert output.strip() == "d3d12:0" and sum(direct3d.take_submissions()) >= 5

    def result(name, dtype=np.float32):
        return np.fromfile(tmp_path / name, dtype).reshape(rows, -1)

    assert (result("in_place") == np.maximum(a + b, 0)).all()
    assert (result("halves", np.float16) == np.maximum(a, b).astype(np.float16)).all()
    # A sum of N terms is good to N roundings of their magnitudes.
    a, b, error = a.astype(float), b.astype(float), columns * EPSILON
    assert (abs(result("matmul") - a @ b.T) <= error * (abs(a) @ abs(b.T))).all()
    np.testing.assert_allclose(result("softmax"), np.exp(a) / np.exp(a).sum(1, keepdims=True), rtol=error)
    normed = (a - a.mean(1, keepdims=True)) / a.std(1, keepdims=True)
    np.testing.assert_allclose(result("layer_norm"), normed, rtol=error, atol=error)


@pytest.mark.parametrize(
    ("adapter", "kind"), [("", "integrated"), ("discrete", "discrete"), ("warp", "software"), ("basic", "software")]
)
def test_an_adapter_is_known_for_what_it_is(surefoot, direct3d, adapter, kind):
    devices = surefoot.json("devices", "--device", "d3d12", env=direct3d(adapter=adapter, budget_mib=100))["devices"]
    [device] = (device for device in devices if device["id"] == "d3d12:0")
    assert (device["kind"], device["free_bytes"]) == (kind, 100 << 20)
    assert ("unified_memory" in device["features"]) == (kind != "discrete")


def test_warp_is_used_only_by_name(tell, direct3d):
    no_vulkan = {"SUREFOOT_VULKAN_LOADER": r"C:\no-driver\vulkan-1.dll"}
    assert tell(env=direct3d(adapter="warp") | no_vulkan)["device"].startswith("cpu:")
    assert direct3d.take_submissions() == []
    assert tell(*STRICT, env=direct3d(adapter="warp"))["device"] == "d3d12:0"


def test_a_gpu_with_no_budget_is_passed_over_and_gives_no_memory(surefoot, stories, tell, direct3d):
    spent = direct3d(adapter="discrete", budget_mib=0)
    report = tell("--device", "d3d12", env=spent)
    assert report["device"].startswith("cpu:") and report["events"][0]["code"] == "out_of_memory"
    assert "Windows' budget" in surefoot.fails("verify", stories, "--device", "d3d12", env=spent)


def test_a_story_goes_on_after_the_watchdog_and_the_reason_is_told(tell, direct3d):
    tell(*STRICT, env=direct3d())
    # With the checks remembered and unified memory, the first submission is the prompt's.
    report = tell("--device", "d3d12", env=direct3d(hangs_at=10))
    [event] = report["events"]
    assert (event["kind"], event["code"]) == ("failover", "lost") and report["device"].startswith("cpu:")
    assert "DXGI_ERROR_DEVICE_HUNG: it took too long" in event["reason"]


def test_shaders_are_compiled_once_and_a_damaged_file_is_not_believed(surefoot, stories, tell, direct3d, tmp_path):
    tell(*STRICT, env=direct3d())
    no_compiler = direct3d()
    no_compiler["WINEDLLOVERRIDES"] = no_compiler["WINEDLLOVERRIDES"].replace("d3dcompiler_47=n", "d3dcompiler_47=")
    tell(*STRICT, env=no_compiler)

    shaders = tmp_path / ".cache/surefoot/d3d12.shaders"
    sound = shaders.read_bytes()
    shaders.write_bytes(sound[:-100] + bytes([sound[-100] ^ 1]) + sound[-99:])
    assert "d3dcompiler_47.dll" in surefoot.fails("generate", stories, *STORY, *STRICT, env=no_compiler)
    shaders.write_bytes(sound)


def test_it_needs_no_cache_and_no_library_but_the_system_s(tell, direct3d, windows_build, tmp_path):
    """Libraries of the same names, which lack the functions, lie in the working folder and on the path."""
    for name in "d3d12.dll", "dxgi.dll", "d3dcompiler_47.dll":
        shutil.copy(windows_build / "bin/surefoot-reference.dll", tmp_path / name)
    (tmp_path / "file").touch()
    variables = {"SUREFOOT_CACHE_DIR": windows_path(tmp_path / "file/cache"), "WINEPATH": windows_path(tmp_path)}
    assert tell(*STRICT, "--in-process", env=direct3d() | variables)["device"] == "d3d12:0"
