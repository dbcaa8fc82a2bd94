"""What a user is told, and gets, when NVIDIA's driver or card is missing, too old or failing."""

from pathlib import Path

import pytest

STORY = ("--raw", "--temperature", 0, "--ignore-stop-tokens", "-p", "Once upon a time", "-n", 12, "--no-draft")


def cards(surefoot, env, *options):
    report = surefoot.json("devices", *options, env=env)
    return [device for device in report["devices"] if device["id"].startswith("cuda")]


def test_a_card_is_listed_with_its_memory_and_features(surefoot, cuda):
    (card,) = cards(surefoot, cuda(name="A card", memory_mib=3000))
    assert (card["id"], card["name"], card["kind"], card["usable"]) == ("cuda:0", "A card", "discrete", True)
    assert card["free_bytes"] == card["total_bytes"] == 3000 << 20
    assert "compute capability" in card["driver"]


@pytest.mark.parametrize(
    ("settings", "code", "cause", "advice"),
    [
        (None, "no_driver", "there is no NVIDIA driver", "install its driver"),
        ({"capability": ""}, "no_device", "found no card", "CUDA_VISIBLE_DEVICES"),
        ({"version": 11080}, "unsuitable", "its driver is too old: it has CUDA 11.8", "update NVIDIA's driver"),
        ({"capability": 52, "version": 11080}, "unsuitable", "the card is too old", "through Vulkan"),
        ({"fault": "error:cuInit:803"}, "no_driver", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "restart the machine"),
        ({"fault": "error:cuInit:34"}, "no_driver", "toolkit's stub", "library path"),
        ({"fault": "error:cuDevicePrimaryCtxRetain:46"}, "unsuitable", "DEVICE_UNAVAILABLE", "another program"),
    ],
)
def test_each_obstacle_has_its_own_reason_and_advice(surefoot, greeter, cuda, settings, code, cause, advice):
    env = cuda(**settings) if settings else None
    (card,) = cards(surefoot, env)
    assert (card["usable"], card["code"]) == (False, code)
    assert cause in card["reason"] and advice in card["reason"]
    assert cause in surefoot.fails("generate", greeter, "-p", "x", "--device", "cuda", "--strict", env=env)
    assert surefoot.json("generate", greeter, "-p", "x", env=env)["device"].startswith("cpu:")


def test_a_machine_without_a_card_has_no_problem_in_lacking_the_driver(surefoot, greeter, cuda):
    makers = {file.read_text().strip() for file in Path("/sys/bus/pci/devices").glob("*/vendor")}
    if "0x10de" in makers or Path("/dev/dxg").exists():
        pytest.skip("this machine may have an NVIDIA card")
    env = {"SUREFOOT_CUDA_DRIVER": ""}
    assert [card["code"] for card in cards(surefoot, env)] == ["no_hardware"]
    assert "cuda" not in [problem["device"] for problem in surefoot.json("doctor", env=env)["problems"]]
    assert surefoot("generate", greeter, "-p", "x", "--strict", env=env).stderr == ""


@pytest.mark.native
@pytest.mark.parametrize("fault", ["cuInit:999", "cuInit:100", "cuDevicePrimaryCtxRetain:46"])
def test_an_error_of_the_moment_is_not_remembered(surefoot, greeter, cuda, fault):
    def codes(env):
        events = surefoot.json("generate", greeter, "-p", "x", env=env)["events"]
        return [event["code"] for event in events if event["device"].startswith("cuda")]

    assert codes(cuda(fault=f"error:{fault}")) in (["no_driver"], ["no_device"], ["unsuitable"])
    assert codes(cuda()) == ["slower"]


def test_a_card_of_the_future_runs_from_ptx_beside_one_that_is_too_old(surefoot, greeter, cuda):
    env = cuda(capability="35,150")
    assert [card["usable"] for card in cards(surefoot, env)] == [False, True]
    assert surefoot.json("generate", greeter, "-p", "x", "--device", "cuda", env=env)["device"] == "cuda:1"


def test_asking_for_the_cpu_starts_no_driver(surefoot, cuda):
    assert [card["code"] for card in cards(surefoot, cuda(fault="crash:cuInit"), "--device", "cpu")] == ["not_asked"]


@pytest.fixture
def story(surefoot, stories):
    """Checks the text against the CPU's, and gives the reply."""
    expected = surefoot.json("generate", stories, *STORY, "--device", "cpu")["text"]

    def tell(*options, env):
        reply = surefoot.json("generate", stories, *STORY, *options, env=env)
        assert reply["text"] == expected
        return reply

    return tell


def test_the_contest_times_a_card_and_passes_over_a_slow_one(story, cuda):
    reply = story(env=cuda())
    assert reply["device"].startswith("cpu:")
    assert [event["code"] for event in reply["events"] if event["device"] == "cuda:0"] == ["slower"]


@pytest.mark.native
@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("crash:cuInit", "crashed"),
        ("hang:cuInit", "timed_out"),
        ("crash:cuModuleLoadData", "crashed"),
        ("error:cuModuleLoadData:209", "load_failed"),
        ("error:cuGraphAddKernelNode:701:2", "lost"),
        ("error:cuGraphInstantiateWithFlags:2", "out_of_memory"),
        ("error:cuMemAllocHost:2", "out_of_memory"),
        ("wrong:weights", "wrong_results"),
        ("wrong:count", "wrong_results"),
    ],
)
def test_a_card_that_fails_its_checks_is_passed_over(story, cuda, fault, code):
    reply = story("--device", "cuda", env=cuda(fault=fault) | {"SUREFOOT_GPU_TIMEOUT": 1})
    assert reply["device"].startswith("cpu:")
    assert (reply["events"][0]["kind"], reply["events"][0]["code"]) == ("rejected", code)


@pytest.mark.native
@pytest.mark.parametrize(("instruction", "feature"), [("mma", "cooperative_matrix"), ("dp4a", "integer_dot")])
def test_a_card_with_one_wrong_instruction_runs_without_it(surefoot, synthesise, cuda, instruction, feature):
    if feature not in cards(surefoot, cuda())[0]["features"]:
        pytest.skip(f"this build's chip lacks {feature}")
    command = ("generate", synthesise("tiny", "Q8_0", 1), "--raw", "-p", "a", "-n", 2, "--device", "cuda")
    reply = surefoot.json(*command, env=cuda(fault=f"wrong:{instruction}"))
    assert reply["device"] == "cuda:0"
    assert [feature in event["reason"] for event in reply["events"]] == [True]


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("lost:5", "lost"),
        ("stuck:5", "timed_out"),
        pytest.param("crash:cuGraphLaunch:5", "crashed", marks=pytest.mark.native),
        ("error:cuGraphLaunch:702:5", "lost"),
    ],
)
def test_a_card_that_fails_in_a_reply_costs_no_word(story, cuda, fault, code):
    assert story("--device", "cuda", env=cuda())["device"] == "cuda:0"  # From here on the checks are remembered.
    reply = story("--device", "cuda", env=cuda(fault=fault) | {"SUREFOOT_GPU_TIMEOUT": 1})
    assert reply["device"].startswith("cpu:")
    assert [(event["kind"], event["code"]) for event in reply["events"]] == [("failover", code)]


@pytest.mark.native
def test_a_card_that_gives_less_than_it_states_takes_what_fits(surefoot, synthesise, cuda):
    command = ("generate", synthesise("tiny", "F32", 12), "--raw", "-p", "a", "-n", 2, "-c", 64, "--device", "cuda")
    assert surefoot.json(*command, env=cuda(room_mib=20))["device"].startswith("cuda:0+cpu:")
