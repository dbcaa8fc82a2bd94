"""The compute API against NumPy on seeded random shapes, under a failing driver, and its example."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from c_abi import CPU_TIERS
from program import Program

HOST_DEVICES = [*reversed(CPU_TIERS), "reference"]


@pytest.fixture
def app(build_dir, tmp_path):
    def run(*arguments, env=None):
        script = Path(__file__).with_name("compute_app.py")
        python = Program(Path(sys.executable), tmp_path)
        return json.loads(python(script, build_dir / "lib/libsurefoot.so", *arguments, env=env).stdout)

    return run


def expect_coverage(report):
    if "the processor or the operating system lacks" in report.get("error", ""):
        pytest.skip(report["error"])
    assert "error" not in report
    assert all(count >= 3 for count in report["seen"].values()), report
    assert report["telling"] > 0.9, "the bounds would pass zeros"


@pytest.mark.native
@pytest.mark.parametrize("seed, device", enumerate(HOST_DEVICES))
def test_ops_agree_with_numpy(app, seed, device):
    expect_coverage(app(device, "properties", seed, 150))


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_the_example_multiplies_in_place(build_dir, tmp_path, device):
    rows, columns = np.indices((3 * 3 * 150, 150))
    total = np.maximum(((rows + columns) % 11 - 5) * (rows % 7 - 3), 0).sum()
    output = Program(build_dir / "bin/example_broadcast", tmp_path)(device).stdout
    assert output.startswith(device)
    assert output.endswith(f": the result sums to {total}\n")
