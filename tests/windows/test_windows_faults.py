"""Whatever a Vulkan driver does in a Windows process, the reply is right, an event says why, and no worker is left."""

import pytest
from processes import eventually
from wine import processes_named, windows_path

SEEDED = ("--raw", "-p", "Once", "--seed", 7, "--temperature", 0.8, "--ignore-stop-tokens", "-n", 24)
VULKAN = ("--device", "vulkan")


@pytest.fixture
def generate(surefoot, native, random_model, windows_build, wine, gpu, tmp_path):
    """Runs over gpu/mocks/faulty_icd.c, checks the tokens against this machine's CPU's, and gives the report."""
    expected = native.json("generate", random_model, *SEEDED, "--device", "cpu")["tokens"]
    trace = tmp_path / "trace"

    def run(mode, *options, profile="plain"):
        trace.write_text("")
        variables = {
            "SUREFOOT_VULKAN_LOADER": windows_path(windows_build / "tests/gpu/mocks/faulty_vulkan.dll"),
            "SUREFOOT_GPU_TIMEOUT": 10 if mode.startswith("hang") else 120,
            "FAULTY_ICD_MODE": mode,
            "FAULTY_ICD_PROFILE": profile,
            "FAULTY_ICD_TRACE": windows_path(trace),
            "WINEDLLOVERRIDES": f"d3d12=;{wine['WINEDLLOVERRIDES']}",  # So that there is no other GPU.
        }
        report = surefoot.json("generate", random_model, *SEEDED, *options, env=gpu | variables, timeout=600)
        assert report["tokens"] == expected
        eventually(lambda: not processes_named("surefoot-worker", wine))
        events = [event for event in report["events"] if event["device"].startswith("vulkan")]
        return report | {"events": events, "fired": "fired" in trace.read_text()}

    return run


@pytest.mark.parametrize(
    ("mode", "code", "words"),
    [
        ("crash-init", "crashed", "while starting"),
        ("hang-init", "timed_out", "hung while starting"),
        ("crash-pipeline", "crashed", "while compiling shaders"),
        ("oom:0", "out_of_memory", "memory"),
        ("lost:3", "lost", "lost"),
        ("wrong", "wrong_results", "wrong on"),
    ],
)
def test_a_gpu_that_fails_its_checks_is_passed_over(generate, mode, code, words):
    report = generate(mode)
    event = report["events"][0]
    assert report["device"].startswith("cpu:") and report["fired"]
    assert (event["kind"], event["device"], event["code"]) == ("rejected", "vulkan:0", code)
    assert words in event["reason"]

    if code in ("crashed", "wrong_results"):
        again = generate(mode)
        assert not again["fired"] and "in an earlier run" in again["events"][0]["reason"]


def test_a_gpu_that_is_right_but_slow_loses_and_is_then_left_alone(generate):
    for mode in "none", "crash-init":
        report = generate(mode)
        assert [event["code"] for event in report["events"]] == ["slower"]
        assert report["device"].startswith("cpu:") and not report["fired"]


@pytest.mark.parametrize(("mode", "code"), [("lost", "lost"), ("crash", "crashed"), ("hang", "timed_out")])
def test_a_reply_goes_on_after_its_tenth_token_fails(generate, mode, code):
    assert generate("none", *VULKAN, profile="integrated")["device"] == "vulkan:0"
    # With the checks remembered and unified memory, the first submission is the prompt's.
    report = generate(f"{mode}:10", *VULKAN, profile="integrated")
    assert report["fired"] and report["device"].startswith("cpu:")
    assert [(event["kind"], event["code"]) for event in report["events"]] == [("failover", code)]
