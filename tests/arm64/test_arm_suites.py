"""The GoogleTest programs whose subjects differ on Arm64."""

import re

import pytest


def passed_in(result):
    assert "[  SKIPPED ]" not in result.stdout
    return int(re.search(r"\[  PASSED  \] (\d+) test", result.stdout)[1])


def test_each_tier_passes_the_conformance_suite(emulated, processor, tier):
    result = emulated("test_conformance", processor)(f"--gtest_filter=*/{tier.removeprefix('cpu:')}")
    assert re.findall(r"\[ TIER +\] (cpu:\S+) ran", result.stdout) == [tier]
    assert passed_in(result) >= 45


def test_a_tier_that_the_processor_lacks_is_skipped_with_the_reason(emulated):
    result = emulated("test_conformance", "neoverse-n1")("--gtest_filter=*.RmsNorm/i8mm")
    assert "cpu:i8mm did not run: the processor or the operating system lacks i8mm" in result.stdout
    assert "[  SKIPPED ] 1 test" in result.stdout


@pytest.mark.parametrize("page_bytes", [4096, 16384, 65536])
def test_memory_is_mapped_with_pages_of_any_size(emulated, page_bytes):
    chosen = "--gtest_filter=Pages.AreZeroed*:File.ReadsAndMaps*"
    assert passed_in(emulated("test_base", "cortex-a53")(chosen, env={"QEMU_PAGESIZE": page_bytes})) == 2


def test_threads_share_out_their_work(emulated):
    assert passed_in(emulated("test_sharing", "neoverse-n1")()) >= 5
