"""The one build runs on processors that lack AVX2 or all of AVX, and on each picks a tier that it can execute."""

import platform
import shutil

import pytest

pytestmark = [
    pytest.mark.native,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the build is not for x86-64"),
    pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="qemu-x86_64 (Debian: qemu-user) is not installed"),
]

TEXT = "Pack my box with five dozen liquor jugs, then the next."


@pytest.mark.parametrize(
    ("processor", "tier"),
    [("qemu64", "cpu:baseline"), ("Nehalem", "cpu:baseline"), ("SandyBridge", "cpu:baseline"), ("Haswell", "cpu:avx2")],
)
def test_an_old_processor_gets_its_tier_and_the_native_result(surefoot, random_model, processor, tier):
    qemu = ["qemu-x86_64", "-cpu", processor]
    for conversion in ([], ["--quantize", "q4_0"]):
        command = ("perplexity", random_model, "-", *conversion)
        emulated = surefoot.json(*command, stdin=TEXT, prefix=qemu)
        assert emulated["device"] == tier
        assert emulated["perplexity"] == pytest.approx(surefoot.json(*command, stdin=TEXT)["perplexity"], rel=0.005)
        assert ("cpu:avx512", "missing_instructions") in [(each["device"], each["code"]) for each in emulated["events"]]

    command = ("generate", random_model, "-p", "x", "-n", 6, "--temperature", 0)
    assert surefoot.json(*command, prefix=qemu)["tokens"] == surefoot.json(*command)["tokens"]
