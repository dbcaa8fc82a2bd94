"""The conformance suite for every kernel variant: on Debian's lavapipe, and on conda-forge's at each size of subgroup.

`./dev test --all` installs the latter, and builds the module a second time with a compiler that knows every variant.
"""

import os
import re
from pathlib import Path

import pytest
from program import Program
from vulkan_rig import Lavapipe


def test_every_variant_that_it_has_conforms_on_debians_lavapipe(build_dir, tmp_path, vulkan):
    suite = Program(build_dir / "bin/test_conformance", tmp_path)
    output = suite("--gtest_filter=*vulkan*:-*cooperative*", env=vulkan, timeout=3600).stdout
    assert len(re.findall(r"^\[ TIER +\] vulkan\w+ ran on", output, re.MULTILINE)) == 6
    assert "[  SKIPPED ]" not in output


@pytest.mark.parametrize("lanes", [4, 8, 16, 32])
def test_every_variant_conforms_with_subgroups_of(build_dir, tmp_path, validation, lanes):
    prefix = os.environ.get("SUREFOOT_CONDA_VULKAN")
    if not prefix:
        pytest.skip("SUREFOOT_CONDA_VULKAN does not name conda-forge's Vulkan packages, which need a micromamba")
    variables = Lavapipe(Path(prefix), build_dir / f"tests/mesa-cache-{lanes}").environment() | validation.environment()
    variables |= {"LP_NATIVE_VECTOR_WIDTH": 32 * lanes, "SUREFOOT_MODULE_DIR": build_dir.parent / "every-variant/lib"}
    # lavapipe runs at most 16 lanes. Asked for 32, it reports 32 and leaves half of each subgroup empty.
    assert Program(build_dir / "bin/careless", tmp_path)("lanes", env=variables).stdout == f"{min(lanes, 16)}\n"

    suite = Program(build_dir / "bin/test_conformance", tmp_path)
    # Its cooperative matrices work only with 8 lanes.
    wanted = "*vulkan*" if lanes == 8 else "*vulkan*:-*cooperative*"
    output = suite(f"--gtest_filter={wanted}", env=variables, timeout=3600).stdout
    tiers = re.findall(r"^\[ TIER +\] (vulkan.*)", output, re.MULTILINE)
    assert [tier for tier in tiers if not tier.endswith(f"with subgroups of {lanes}")] == []
    assert len(tiers) == (7 if lanes == 8 else 6)
    assert "[  SKIPPED ]" not in output
