"""Whatever the driver does, the reply is right and an event says what happened."""

import json
import os
import platform
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from processes import children_of, eventually, state_of
from program import Program

SEEDED = ("--raw", "-p", "Once", "--seed", 7, "--temperature", 0.8, "--ignore-stop-tokens", "-n", 24)
VULKAN = ("--device", "vulkan")
FIRED = "faulty_icd: fired"
HOST = Path(__file__).with_name("host_app.py")
BINDING = {"PYTHONPATH": Path(__file__).parents[2] / "bindings/python"}


def telling(env, hangs=False):
    """Has the driver say when its fault fires. Only a test that waits for a hang has a short deadline."""
    hangs = hangs or env.get("FAULTY_ICD_MODE", "").startswith("hang")
    return env | {"SUREFOOT_GPU_TIMEOUT": 5 if hangs else 60, "FAULTY_ICD_LOG": 1}


@pytest.fixture
def generate(surefoot, random_model):
    """Checks the tokens against the CPU's, and gives the report, with its events' codes and standard error."""
    expected = surefoot.json("generate", random_model, *SEEDED, "--device", "cpu")["tokens"]

    def run(*options, env):
        result = surefoot("generate", random_model, *SEEDED, "--json", *options, env=telling(env))
        report = json.loads(result.stdout)
        assert report["tokens"] == expected
        events = [event for event in report["events"] if event["code"] != "missing_instructions"]
        events = [event for event in events if event["device"] != "cuda"]
        return report | {"codes": [event["code"] for event in events], "events": events, "stderr": result.stderr}

    return run


AT_START = [
    ("crash-init", "crashed", "(SIGSEGV) while starting"),
    ("hang-init", "timed_out", "hung while starting"),
    ("crash-pipeline", "crashed", "while compiling shaders"),
    ("oom:0", "out_of_memory", "memory"),
    ("lost:3", "lost", "lost"),
    ("wrong", "wrong_results", "wrong on"),
]


@pytest.mark.parametrize("options", [(), pytest.param(VULKAN, marks=pytest.mark.native)], ids=["auto", "named"])
@pytest.mark.parametrize(("mode", "code", "words"), AT_START)
def test_a_gpu_that_fails_its_checks_is_passed_over(generate, faulty, options, mode, code, words):
    environment = faulty(mode, validate=False)
    report = generate(*options, env=environment)
    event = report["events"][0]
    assert report["device"].startswith("cpu:") and FIRED in report["stderr"]
    assert (event["kind"], event["device"], event["code"]) == ("rejected", "vulkan:0", code)
    assert words in event["reason"] and words in report["stderr"]

    if code in ("crashed", "wrong_results"):
        again = generate(*options, env=environment)
        assert FIRED not in again["stderr"] and "in an earlier run" in again["events"][0]["reason"]


def test_a_gpu_that_is_right_but_slow_loses_and_is_then_left_alone(surefoot, generate, faulty, random_model):
    report = generate(env=faulty())
    assert report["codes"] == ["slower"] and report["device"].startswith("cpu:") and report["stderr"] == ""
    assert generate(env=faulty("crash-init"))["codes"] == ["slower"], "the driver is not started again"

    devices = {device["id"]: device for device in surefoot.json("devices", random_model, env=faulty())["devices"]}
    gpu, cpu = devices["vulkan:0"], devices[report["device"]]
    assert (gpu["usable"], gpu["code"], gpu["vendor"]) == (True, "slower", "Mesa")
    assert 0 < gpu["decode_tps"] < cpu["decode_tps"]
    assert surefoot("devices", random_model, env=faulty()).stdout.count("measured:") == 2


@pytest.mark.parametrize(
    ("mode", "code", "options"),
    [("lost", "lost", ()), ("crash", "crashed", ()), ("hang", "timed_out", ()), ("lost", "lost", ("--in-process",))],
)
def test_a_reply_goes_on_after_its_tenth_token_fails(generate, faulty, mode, code, options):
    options = (*VULKAN, *options)
    assert generate(*options, env=faulty(profile="integrated"))["device"] == "vulkan:0"
    # With the checks remembered and unified memory, the first submission is the prompt's.
    report = generate(*options, env=faulty(f"{mode}:10", profile="integrated", validate=False))
    assert FIRED in report["stderr"] and report["device"].startswith("cpu:")
    assert [(event["kind"], event["code"]) for event in report["events"]] == [("failover", code)]


@pytest.mark.parametrize("device", ["auto", "vulkan"])
@pytest.mark.parametrize("mode", ["none", "crash-init", "hang-init", "crash-pipeline", "oom:0", "lost:15", "wrong"])
@pytest.mark.native
def test_an_app_with_signals_and_children_of_its_own_is_undisturbed(build_dir, tmp_path, greeter, faulty, mode, device):
    host = Program(Path(sys.executable), tmp_path)
    result = host(HOST, build_dir, greeter, device, env=telling(faulty(mode, validate=False)) | BINDING)
    report = json.loads(result.stdout)
    assert report["text"] == "Hi 🎄!"
    assert (report["child_status"], report["children_left"], report["same_handlers"]) == (42, 0, True)
    assert report["descriptors_left"] == report["shared_memory_left"] == 0
    assert (FIRED in result.stderr) == (mode != "none")
    assert any(event[2] == "vulkan:0" for event in report["events"])


def pretend_that_the_gpu_is_fast(home):
    """lavapipe never wins a contest."""
    file = home / ".cache/surefoot/verdicts.json"
    stored = json.loads(file.read_text())
    (gpu,) = (memo for memo in stored["verdicts"].values() if memo["kernels_passed"] and "speed" in memo)
    gpu["speed"] = {"prefill": 1e12, "decode": 1e12}
    file.write_text(json.dumps(stored))


@pytest.mark.native
@pytest.mark.parametrize("device", ["auto", "vulkan"])
def test_an_apps_stream_goes_on_after_a_loss(build_dir, tmp_path, greeter, faulty, device):
    def run(mode, device):
        environment = telling(faulty(mode, profile="integrated", validate=False))
        return Program(Path(sys.executable), tmp_path)(HOST, build_dir, greeter, device, env=environment | BINDING)

    run("none", "auto")
    run("none", "vulkan")
    pretend_that_the_gpu_is_fast(tmp_path)
    result = run("lost:8", device)
    report = json.loads(result.stdout)
    assert report["text"] == "Hi 🎄!" and FIRED in result.stderr
    (failover,) = (event for event in report["events"] if event[0] == "failover")
    assert (failover[1], failover[2], failover[4]) == ("lost", "vulkan:0", "Hi 🎄"), "after seven tokens"


@pytest.mark.native
def test_a_crash_in_use_is_excused_at_first_and_the_doctor_knows_of_it(surefoot, generate, faulty, tmp_path):
    healthy = faulty(profile="integrated")
    generate(env=healthy)
    generate(*VULKAN, env=healthy)
    pretend_that_the_gpu_is_fast(tmp_path)
    report = generate(env=faulty("crash:10", profile="integrated", validate=False))
    assert (report["events"][0]["kind"], report["codes"][0]) == ("failover", "crashed")
    assert generate(env=healthy)["device"] == "vulkan:0"
    problems = surefoot.json("doctor", env=healthy)["problems"]
    assert [problem["code"] for problem in problems if problem["device"] != "cuda"] == ["failed_before"]


@pytest.mark.native
def test_a_longer_deadline_gives_a_driver_that_hung_its_try_at_once(generate, faulty):
    generate(*VULKAN, env=faulty("hang-init", validate=False))
    assert generate(*VULKAN, env=faulty())["device"] == "vulkan:0"


def test_a_hang_is_tried_again_in_the_background_and_then_forgotten(surefoot, generate, faulty, greeter, tmp_path):
    generate(*VULKAN, env=faulty("hang-init", validate=False))
    verdicts = tmp_path / ".cache/surefoot/verdicts.json"
    assert "timed_out" in verdicts.read_text()
    with surefoot.start("chat", greeter, *VULKAN, env=telling(faulty(), hangs=True)) as process:
        eventually(lambda: "timed_out" not in verdicts.read_text(), seconds=60)
        assert "in an earlier run" in process.communicate()[1].decode()
    assert generate(*VULKAN, env=faulty())["device"] == "vulkan:0"


@pytest.mark.native
def test_a_crash_is_forgotten_for_a_new_driver_or_a_reset(surefoot, generate, faulty, tmp_path):
    original = Path(faulty()["VK_ICD_FILENAMES"])
    manifest = tmp_path / "driver.json"
    manifest.write_text(original.read_text().replace("./", f"{original.parent}/"))
    own = {"VK_ICD_FILENAMES": manifest}
    for forget in (
        lambda: manifest.write_text(manifest.read_text() + "\n"),
        lambda: surefoot("devices", "--reset", "--device", "cpu"),
    ):
        surefoot("devices", "--reset", "--device", "cpu")
        generate(*VULKAN, env=faulty("crash-pipeline", validate=False) | own)
        assert generate(*VULKAN, env=faulty() | own)["codes"][0] == "crashed"
        forget()
        assert generate(*VULKAN, env=faulty() | own)["device"] == "vulkan:0"


@pytest.mark.parametrize("mode", ["crash-init", "hang-init", "fail-init"])
@pytest.mark.native
def test_one_drivers_trouble_costs_no_other_its_device(generate, faulty, lavapipe, mode):
    environment = faulty(mode, validate=False)
    environment["VK_ICD_FILENAMES"] += f":{lavapipe.manifest}"
    report = generate(*VULKAN, env=environment)
    assert FIRED in report["stderr"] and report["device"] == ("vulkan:0" if mode == "fail-init" else "vulkan:1")


def test_a_driver_that_returns_an_error_has_another_reason_than_one_that_crashes(generate, faulty, lavapipe):
    environment = faulty("fail-init", validate=False)
    for _ in range(2):
        assert generate(env=environment)["codes"] == ["no_driver"]
    environment["VK_ICD_FILENAMES"] += f":{lavapipe.manifest}"
    event = generate(env=environment)["events"][0]
    assert event["code"] in ("start_failed", "no_hardware") and "faulty_icd.json did not start" in event["reason"]


def test_strictness_refuses_to_go_on_without_a_gpu_that_failed(surefoot, random_model, faulty):
    environment = faulty("crash-init", validate=False)
    assert "crashed" in surefoot.fails("generate", random_model, *SEEDED, "--strict", env=environment)


@pytest.mark.native
def test_a_model_that_is_named_by_a_descriptor_reaches_the_worker(surefoot, random_model, vulkan, build_dir, tmp_path):
    script = 'exec "$0" generate /dev/fd/7 --raw -p Once -n 1 --device vulkan --strict 7<"$1"'
    shell = Program(Path("/bin/sh"), tmp_path)
    assert shell("-c", script, build_dir / "bin/surefoot", random_model, env=vulkan).stderr == ""


@pytest.mark.parametrize("when", ["listing", pytest.param("loading", marks=pytest.mark.native)])
def test_an_overlay_that_crashes_is_left_out(generate, vulkan, build_dir, tmp_path, when):
    folder = tmp_path / ".local/share/vulkan/implicit_layer.d"
    folder.mkdir(parents=True)
    layer = {"name": "VK_LAYER_TEST_overlay", "type": "GLOBAL", "api_version": "1.3.0", "implementation_version": "1"}
    layer |= {"library_path": str(build_dir / "tests/gpu/mocks/liboverlay.so"), "description": "crashes"}
    layer |= {"disable_environment": {"NO_OVERLAY": "1"}}
    (folder / "overlay.json").write_text(json.dumps({"file_format_version": "1.0.0", "layer": layer}))
    spared = {"OVERLAY_SPARES": tmp_path / "spared"} if when == "loading" else {}
    for _ in range(2):
        (tmp_path / "spared").unlink(missing_ok=True)
        report = generate(*VULKAN, env=vulkan | spared)
        assert (report["device"], report["codes"]) == ("vulkan:0", ["layers_disabled"])
        assert report["events"][0]["device"] == ("vulkan:0" if spared else "")


@pytest.mark.parametrize(
    ("sent", "code"), [(signal.SIGKILL, "lost"), (signal.SIGHUP, "lost"), (signal.SIGSTOP, "timed_out")]
)
def test_a_worker_that_is_killed_or_stopped_is_replaced(surefoot, random_model, vulkan, sent, code):
    command = ("generate", random_model, *SEEDED, "--temperature", 0, "-n", 1500, "-c", 2048)
    expected = surefoot(*command, "--device", "cpu").stdout
    with surefoot.start(*command, *VULKAN, env=telling(vulkan, hangs=sent == signal.SIGSTOP)) as process:
        first = os.read(process.stdout.fileno(), 1)
        (worker,) = children_of(process.pid)
        os.kill(worker, sent)
        output, errors = process.communicate(timeout=100)
    assert process.returncode == 0 and (first + output).decode()[:100] == expected[:100]
    assert "failover vulkan:0" in errors.decode() and ("hung" in errors.decode()) == (code == "timed_out")
    assert "crashed" not in errors.decode()
    assert state_of(worker) is None


@pytest.mark.parametrize("stopped", [False, True])
def test_a_hung_worker_dies_with_its_host(surefoot, random_model, faulty, stopped):
    hanging = telling(faulty("hang-init", validate=False))
    with surefoot.start("generate", random_model, *SEEDED, env=hanging) as process:
        assert FIRED in process.stderr.readline().decode()
        (worker,) = children_of(process.pid)
        if stopped:
            os.kill(worker, signal.SIGSTOP)
            eventually(lambda: state_of(worker) == "T")
        process.kill()
    eventually(lambda: state_of(worker) in (None, "Z"))


def test_in_process_a_crash_ends_the_app_only_once(surefoot, generate, random_model, faulty):
    environment = faulty("crash-pipeline", validate=False) | {"SUREFOOT_IN_PROCESS": 1}
    surefoot("generate", random_model, *SEEDED, env=environment, status=-signal.SIGSEGV)
    assert generate(env=environment)["codes"][0] == "crash_marker"


@pytest.mark.native
def test_an_app_that_may_not_start_the_worker_runs_the_driver_itself(build_dir, tmp_path, greeter, vulkan):
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").mkdir()
    for name in (
        "bin/surefoot",
        "lib/libsurefoot.so.1",
        *(f"lib/{file.name}" for file in build_dir.glob("lib/surefoot-*")),
    ):
        (tmp_path / name).write_bytes((build_dir / name).read_bytes())
    (tmp_path / "bin/surefoot").chmod(0o755)
    copy = Program(tmp_path / "bin/surefoot", tmp_path)
    command = ("generate", greeter, "-p", "x", "--temperature", 0, *VULKAN)
    worker = tmp_path / "lib/surefoot-worker"
    assert copy.json(*command, "--no-in-process", env=vulkan)["device"] == "vulkan:0"  # It has no execute bit.
    worker.write_text("#!/bin/sh\nexit 127\n")
    worker.chmod(0o755)
    assert "surefoot-worker cannot run" in copy(*command, env=vulkan).stderr
    worker.unlink()
    assert "surefoot-worker is missing" in copy(*command, env=vulkan).stderr

    worker.mkdir()  # The system refuses to run a folder as a sandbox refuses any program.
    assert copy.json(*command, "--no-in-process", env=vulkan)["device"].startswith("cpu:")
    assert "cannot start a process" in copy.fails(*command, "--strict", env=vulkan)
    report = copy.json(*command, env=vulkan)
    assert report["device"] == "vulkan:0" and "in_process" in [event["code"] for event in report["events"]]


@pytest.mark.native
def test_runs_that_share_a_cache_at_once_do_no_harm(generate, faulty, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        assert [report["codes"] for report in pool.map(lambda _: generate(env=faulty()), range(3))] == [["slower"]] * 3
    assert json.loads((tmp_path / ".cache/surefoot/verdicts.json").read_text())["version"] == 1


def test_the_doctor_gives_advice_and_no_personal_path(surefoot, random_model, faulty, tmp_path):
    secret = tmp_path / "Ann Other/tax return"
    for environment, words in [
        (faulty("crash-init", validate=False), "Update the GPU's driver"),
        (faulty() | {"SUREFOOT_VULKAN_LOADER": secret / "loader.so"}, "install its maker's driver"),
    ]:
        for options in (random_model,), (secret / "model.gguf", "--json"):
            report = surefoot("doctor", *options, env=environment | {"SUREFOOT_CACHE_DIR": secret}).stdout
            assert words in report and platform.release() in report
            assert not any(part in report for part in (tmp_path.name, "Ann", "Other", "tax", str(random_model.parent)))


def test_the_doctor_hides_any_folder_and_misses_no_problem(surefoot, random_model):
    for model in "Ann Other/tax return/x.gguf", "/mnt/2024: Ann;Other/tax/x.gguf":
        report = surefoot("doctor", model, "--device", "cpu").stdout
        assert "x.gguf" in report and "Ann" not in report and "tax" not in report
    for options, code in [
        ((random_model, "--device", "cpu", "--memory", "1M"), "model_too_large"),
        (("--device", "cuda", "--strict"), "nothing_chosen"),
    ]:
        assert code in [problem["code"] for problem in surefoot.json("doctor", *options)["problems"]]


def test_the_environment_has_the_last_word(surefoot, random_model, faulty):
    crashing = telling(faulty("crash-init", validate=False))
    command = ("generate", random_model, *SEEDED)
    for setting in {"SUREFOOT_DEVICE": "cpu"}, {"SUREFOOT_GPU_LAYERS": 0}:
        assert surefoot(*command, env=crashing | setting).stderr == ""
    assert "crashed" in surefoot.fails(*command, *VULKAN, env=crashing | {"SUREFOOT_STRICT": " True"})
    assert surefoot.json("devices", env={"SUREFOOT_THREADS": 3})["threads"] == 3
    assert surefoot.json("devices", "-t", 5, env={"SUREFOOT_THREADS": 3})["threads"] == 5
    assert "1.0 MiB is allowed" in surefoot.fails(*command, env={"SUREFOOT_MEMORY": "1 MiB"})
    for name in "STRICT", "THREADS", "MEMORY", "GPU_MEMORY", "GPU_LAYERS", "GPU_TIMEOUT", "IN_PROCESS", "NUMA":
        assert name in surefoot.fails(*command, env={f"SUREFOOT_{name}": "much"}, status=2)


@pytest.mark.parametrize(("policy", "shown"), [("interleave", "interleave:"), ("node:0", "prefer:0")])
def test_the_numa_policy_reaches_the_cpus_threads_and_not_the_apps(surefoot, greeter, policy, shown):
    with surefoot.start("devices", "--numa", policy) as trial:
        if b"the system refuses" in trial.communicate()[1] or not Path("/sys/devices/system/node/node0").exists():
            pytest.skip("this system has no NUMA policies")
    with surefoot.start("chat", greeter, "--numa", policy, "-t", 2, "--temperature", 0) as process:
        process.stdin.write(b"Hello\n")
        process.stdin.flush()
        assert process.stdout.read(2) == b"Hi"
        tasks = Path(f"/proc/{process.pid}/task")
        has_it = {int(task.name): shown in (task / "numa_maps").read_text() for task in tasks.iterdir()}
        process.communicate()
    assert not has_it.pop(process.pid) and has_it and all(has_it.values())
    assert "no NUMA node 999" in surefoot.fails("devices", "--numa", "node:999", status=2)
