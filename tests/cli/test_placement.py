"""The options that place a model on a GPU, `devices` with one, and --profile."""

import json
import re

import numpy as np
import pytest
import tiny_models

STORY = ("--raw", "-p", "a", "-n", 3, "--temperature", 0, "--ignore-stop-tokens")


def codes(report):
    return [event["code"] for event in report["events"] if event["code"] != "missing_instructions"]


@pytest.mark.parametrize(
    ("size", "expected"),
    [("6G", 6 << 30), ("6GB", 6 * 10**9), ("512MiB", 512 << 20), ("1.5g", 3 << 29), ("90 mb", 9 * 10**7)],
)
def test_gpu_memory_is_read_as_people_type_it(surefoot, random_model, vulkan, size, expected):
    plan = surefoot.json("devices", random_model, "--device", "vulkan", "--gpu-memory", size, env=vulkan)["plan"]
    assert (plan["device"], plan["available_bytes"]) == ("vulkan:0", expected)


@pytest.mark.parametrize("size", ["6", "", "G", "0G", "-1G", "1e3M", "nanG", "infG", "6GiBs", "6,5G", "9999999T"])
def test_a_size_that_is_not_clear_is_wrong_usage(surefoot, size):
    assert "--gpu-memory takes a size" in surefoot.fails("devices", "--gpu-memory", size, status=2)


def test_gpu_options_without_a_gpu_say_that_they_do_nothing(surefoot, random_model):
    options = ("--device", "cpu", "--gpu-layers", 1)
    assert codes(surefoot.json("generate", random_model, *STORY, *options)) == ["gpu_options_unused"]
    assert "--gpu-layers takes" in surefoot.fails("devices", "--gpu-layers", -2, status=2)


def test_the_planned_context_fits_in_the_least_memory_that_is_said_to_hold_it(surefoot, synthesise, faulty):
    model, card = synthesise("tiny", "Q4_0"), faulty(profile="discrete")
    options = ("--device", "vulkan", "--strict", "-c", 2048, "--gpu-memory")
    too_little, enough = 1024, 65536
    while enough - too_little > 16:
        middle = (too_little + enough) // 2
        if surefoot.json("devices", model, *options, f"{middle}K", env=card)["chosen"]:
            enough = middle
        else:
            too_little = middle
    report = surefoot.json("bench", model, "-d", 2032, "-p", 9, "-n", 7, "-r", 1, *options, f"{enough}K", env=card)
    assert report["device"] == "vulkan:0"


def test_devices_describes_a_gpu_and_says_how_to_use_it(surefoot, vulkan):
    def gpu_in(report):
        return next(device for device in report["devices"] if device["id"] == "vulkan:0")

    report = surefoot.json("devices", env=vulkan)
    gpu = gpu_in(report)
    assert (gpu["usable"], gpu["kind"]) == (True, "software")
    assert gpu["driver"] and 0 < gpu["free_bytes"] <= gpu["total_bytes"]
    assert report["chosen"].startswith("cpu:")
    assert "name it to use it" in surefoot("devices", env=vulkan).stdout

    assert "subgroups" in gpu["features"]
    fewer = gpu_in(surefoot.json("devices", env=vulkan | {"SUREFOOT_GPU_DISABLE": "subgroups"}))["features"]
    assert fewer == [name for name in gpu["features"] if name != "subgroups"]
    assert "warp" in surefoot.fails("devices", env=vulkan | {"SUREFOOT_GPU_DISABLE": "warp"}, status=2)
    assert surefoot.json("devices", "--device", "cpu", env=vulkan)["devices"][0]["code"] == "not_asked"


def test_a_split_that_is_asked_for_tells_the_cpus_story_and_shows_each_choice(surefoot, random_model, vulkan):
    options = ("--device", "vulkan", "--strict", "--gpu-layers", 1)
    expected = surefoot.json("generate", random_model, *STORY)
    result = surefoot("generate", random_model, *STORY, *options, "-v", "--json", env=vulkan)
    report = json.loads(result.stdout)
    assert (report["tokens"], report["device"]) == (expected["tokens"], "vulkan:0+" + expected["device"])
    assert codes(report) == []
    assert "placed vulkan:0: layer 0: " in result.stderr
    assert f"placed {expected['device']}: the embedding, layer 1 and the output matrix: " in result.stderr

    logged = surefoot("devices", random_model, *options, "--json", env=vulkan | {"SUREFOOT_LOG": "info"})
    plan = json.loads(logged.stdout)["plan"]
    assert (plan["device"], plan["gpu_layers"]) == (report["device"], 1)
    assert sum(share["weight_bytes"] for share in plan["shares"]) == plan["weight_bytes"]
    assert "surefoot: placed vulkan:0: layer 0: " in logged.stderr


@pytest.mark.parametrize("cause", ["limit", "small heap", "overstated heap"])
def test_too_little_memory_splits_the_model_or_under_strict_is_an_error(surefoot, synthesise, faulty, cause):
    model = synthesise("tiny", "F32", 8)  # 2.4 MB a layer.
    options = ("generate", model, *STORY, "-c", 64, "--device", "vulkan")
    options += ("--gpu-memory", "16M") if cause == "limit" else ()
    mode = "none" if cause == "limit" else "oom:16"
    env = faulty(mode, profile="discrete", heap_mib=16 if cause == "small heap" else None)
    report = surefoot.json(*options, env=env)
    assert codes(report) == ["out_of_memory"] * (cause == "overstated heap") + ["split"]
    assert report["device"].startswith("vulkan:0+cpu:")
    assert report["tokens"] == surefoot.json("generate", model, *STORY)["tokens"]
    assert "vulkan:0: " in surefoot.fails(*options, "--strict", env=env)


def test_attention_with_heads_that_the_gpu_lacks_runs_on_the_cpu(surefoot, write_model, vulkan):
    random = np.random.default_rng(1)
    weights = {
        name: random.normal(0, shape[-1] ** -0.5, shape).astype("<f4")
        for name, shape in tiny_models.shapes(320, 32, 2).items()
    }
    options = ("generate", write_model(weights, {"llama.attention.head_count": 1}), *STORY)
    report = surefoot.json(*options, "--device", "vulkan", env=vulkan)
    assert report["tokens"] == surefoot.json(*options)["tokens"]
    assert set(codes(report)) == {"op_on_cpu"}
    assert any(re.search(r"attention \(.*1 heads x 320\).*1 more layer", each["reason"]) for each in report["events"])
    assert "x 320" in surefoot.fails(*options, "--device", "vulkan", "--strict", env=vulkan)


def test_a_profile_has_each_op_by_phase_and_a_trace_with_a_track_for_each_device(surefoot, random_model, vulkan):
    options = ("--raw", "-p", "abc", "-n", 3, "--ignore-stop-tokens", "--device", "vulkan", "--gpu-layers", 1)
    result = surefoot("generate", random_model, *options, "--profile=it's a trace.json", "--json", env=vulkan)
    gpu, cpu = json.loads(result.stdout)["device"].split("+")
    prefill, decode = result.stderr.split("\ndecode: 2 tokens in 2 steps")
    assert re.search(rf"^ +ffn_down +\S+ +{gpu} +1 ", prefill, re.MULTILINE)
    assert re.search(rf"^ +output +\S+ +{cpu} +2 ", decode, re.MULTILINE)
    assert sum(map(float, re.findall(r"([\d.]+)%", decode))) == pytest.approx(100, abs=0.05 * decode.count("%"))

    events = json.loads((surefoot.home / "it's a trace.json").read_text())["traceEvents"]
    tracks = {event["args"]["name"]: event["tid"] for event in events if event["name"] == "thread_name"}
    assert set(tracks) == {"steps", gpu, cpu}
    slices = {name: [each for each in events if each["ph"] == "X" and each["tid"] == tracks[name]] for name in tracks}
    assert [step["name"] for step in slices["steps"]] == ["prefill", "decode", "decode"]
    assert all(kernel["name"].startswith("blk.0.") for kernel in slices[gpu] if "." in kernel["name"])
    for kernel in slices[gpu] + slices[cpu]:
        assert any(0 <= kernel["ts"] - step["ts"] <= step["dur"] for step in slices["steps"])


@pytest.mark.parametrize("command", [("chat", "-n", 2), ("bench", "-p", 4, "-n", 2, "-r", 1), ("perplexity", "-")])
def test_each_command_that_runs_a_model_can_profile_it(surefoot, random_model, command):
    result = surefoot(command[0], "--profile", random_model, *command[1:], stdin="hello there\n")
    assert re.search(r"^prefill: .*\n +op +kernel", result.stderr, re.MULTILINE)
    assert len(json.loads((surefoot.home / "surefoot-profile.json").read_text())["traceEvents"]) > 20


def test_a_trace_file_that_would_fail_or_harm_is_refused_before_the_run(surefoot, random_model):
    assert "cannot write the trace" in surefoot.fails("generate", random_model, *STORY, "--profile=absent/trace.json")
    assert "over" in surefoot.fails("generate", random_model, *STORY, f"--profile={random_model}", status=2)
    surefoot.fails("generate", "absent.gguf", *STORY, "--profile")
    assert not (surefoot.home / "surefoot-profile.json").exists()


def test_bench_counts_nothing_without_a_gpu(surefoot, random_model):
    report = surefoot.json("bench", random_model, "-p", 0, "-n", 2, "-r", 1)
    assert (report["gpu_layers"], report["per_token"], report["bytes_per_second"]) == (0, None, None)
