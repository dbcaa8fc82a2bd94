"""Seeded runs with a random fault at a random step. It is too long for CI:

/usr/bin/python3 -m pytest tests/selection/soak.py --numprocesses auto

SUREFOOT_SOAK_RUNS sets how many, which is 1,000 by default.
"""

import contextlib
import json
import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from processes import children_of, eventually, state_of
from program import Program

REPLY = ("--raw", "-p", "Once", "--seed", 7, "--temperature", 0.8, "--ignore-stop-tokens", "-n", 24, "--json")
HOST = Path(__file__).with_name("host_app.py")
SEEDS = range(int(os.environ.get("SUREFOOT_SOAK_RUNS", 1000)))


@pytest.fixture(scope="module")
def expected(build_dir, tmp_path_factory, random_model):
    surefoot = Program(build_dir / "bin/surefoot", tmp_path_factory.mktemp("cpu"))
    return json.loads(surefoot("generate", random_model, *REPLY, "--device", "cpu").stdout)["tokens"]


@pytest.fixture(scope="module")
def warm_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("warm")


@pytest.mark.parametrize("seed", SEEDS)
def test_the_reply_is_right(surefoot, build_dir, random_model, greeter, faulty, expected, warm_cache, tmp_path, seed):
    chance = random.Random(seed)
    step = chance.randint(1, 40)
    faults = {f"lost:{step}": 5, f"crash:{step}": 5, f"hang:{step}": 1, f"oom:{chance.randint(0, 2)}": 3, "none": 5}
    faults |= {f"wrong:{chance.randint(1, 9)}": 1, "crash-init": 1, "hang-init": 0.5, "crash-pipeline": 1}
    (mode,) = chance.choices(list(faults), list(faults.values()))
    device = ("--device", chance.choice(["vulkan", "vulkan", "vulkan", "auto"]))
    settings = {"SUREFOOT_GPU_TIMEOUT": 1, "SUREFOOT_CACHE_DIR": tmp_path / "cache"}

    # A driver that turns wrong after its checks, with no update, is beyond them.
    if not mode.startswith("wrong") and chance.random() < 0.7:
        if not any(warm_cache.iterdir()):
            healthy = faulty(profile="integrated") | {"SUREFOOT_CACHE_DIR": warm_cache}
            surefoot("generate", random_model, *REPLY, "--device", "vulkan", env=healthy)
        shutil.copytree(warm_cache, tmp_path / "cache")

    environment = faulty(mode, profile="integrated", validate=False) | settings
    if seed % 5 == 0:  # An app that outlives the model can tell what was left behind.
        host = Program(Path(sys.executable), tmp_path)
        report = json.loads(host(HOST, build_dir, greeter, device[1], env=environment).stdout)
        assert report["text"] == "Hi 🎄!", mode
        assert report["children_left"] == report["descriptors_left"] == report["shared_memory_left"] == 0, mode
        return
    with surefoot.start("generate", random_model, *REPLY, *device, env=environment) as process:
        time.sleep(chance.uniform(0, 0.3))
        workers = children_of(process.pid)
        for worker in workers if mode == "none" else []:
            with contextlib.suppress(ProcessLookupError):
                os.kill(worker, chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGSEGV, signal.SIGSTOP]))
        output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, (mode, errors)
    assert json.loads(output)["tokens"] == expected, mode
    eventually(lambda: all(state_of(worker) is None for worker in workers))
