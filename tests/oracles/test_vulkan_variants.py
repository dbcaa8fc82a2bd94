"""The conformance suite for every kernel variant: on Debian's lavapipe, and on conda-forge's at each size of subgroup.

`./dev test --all` installs the latter, and builds the module a second time with a compiler that knows every variant.

Most of the time goes into compiling a kernel for each weight format. How a format is decoded depends on a variant's
arithmetic and not on its subgroups, so each arithmetic meets every format once, and the other runs take three.
"""

import os
import re
from pathlib import Path

import pytest
from program import Program
from vulkan_rig import FEW_FORMATS, Lavapipe

WITH_SUBGROUPS = ["subgroups", "integer_dot_subgroups", "fp16_subgroups"]


def check_variant(build_dir, folder, variables, variant):
    """Runs the suite, and gives what it says that it ran on."""
    suite = Program(build_dir / "bin/test_conformance", folder)
    output = suite(f"--gtest_filter=*/vulkan_{variant}", env=variables, timeout=3600).stdout
    assert "[  SKIPPED ]" not in output
    [device] = re.findall(rf"^\[ TIER +\] vulkan_{variant} ran on (.*)", output, re.MULTILINE)
    return device


@pytest.mark.parametrize("variant", ["base", "integer_dot", "fp16", *WITH_SUBGROUPS])
def test_each_variant_conforms_on_debians_lavapipe(build_dir, tmp_path, vulkan, variant):
    variables = vulkan if variant in ("base", "integer_dot_subgroups", "fp16") else vulkan | FEW_FORMATS
    assert "llvmpipe" in check_variant(build_dir, tmp_path, variables, variant)


# Debian's has 8 lanes, and this one's cooperative matrices work only with 8. One worker takes all the runs of a width,
# since they share most of their compiled kernels.
@pytest.mark.parametrize(
    ("lanes", "variant"),
    [
        pytest.param(lanes, variant, marks=pytest.mark.xdist_group(f"lanes-{lanes}"))
        for lanes in (4, 8, 16, 32)
        for variant in (["cooperative_matrix"] if lanes == 8 else WITH_SUBGROUPS)
    ],
)
def test_each_variant_conforms_with_subgroups_of(build_dir, tmp_path, validation, lanes, variant):
    prefix = os.environ.get("SUREFOOT_CONDA_VULKAN")
    if not prefix:
        pytest.skip("SUREFOOT_CONDA_VULKAN does not name conda-forge's Vulkan packages, which need a micromamba")
    variables = Lavapipe(Path(prefix), build_dir / f"tests/mesa-cache-{lanes}").environment() | validation.environment()
    variables |= {"LP_NATIVE_VECTOR_WIDTH": 32 * lanes, "SUREFOOT_MODULE_DIR": build_dir.parent / "every-variant/lib"}
    variables |= {} if lanes == 8 else FEW_FORMATS
    # lavapipe runs at most 16 lanes. Asked for 32, it reports 32 and leaves half of each subgroup empty.
    assert Program(build_dir / "bin/careless", tmp_path)("lanes", env=variables).stdout == f"{min(lanes, 16)}\n"
    assert check_variant(build_dir, tmp_path, variables, variant).endswith(f"with subgroups of {lanes}")
