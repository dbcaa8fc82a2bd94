"""Here `surefoot` is the Arm64 build under qemu, and `native` this machine's. `scripts/arm64.sh --test` runs these."""

import shutil
from pathlib import Path

import pytest
from program import Program

BUILDS = Path(__file__).resolve().parents[2] / "build"
# Each processor that qemu plays, with the fastest tier that it can run.
TIERS = {"cortex-a53": "cpu:baseline", "neoverse-n1": "cpu:dotprod", "max": "cpu:i8mm"}


class Emulated(Program):
    def __init__(self, name, home, processor):
        super().__init__(BUILDS / "arm64/bin" / name, home)
        # Pointer authentication would take qemu longer than the program does.
        self.environment |= {"QEMU_CPU": "max,pauth=off" if processor == "max" else processor}
        self.environment |= {"QEMU_LD_PREFIX": str(BUILDS / "arm64-sysroot")}

    def command(self, *arguments):
        return ["qemu-aarch64", *super().command(*arguments)]

    def __call__(self, *arguments, timeout=1200, **options):
        return super().__call__(*arguments, timeout=timeout, **options)


@pytest.fixture(params=TIERS)
def processor(request):
    return request.param


@pytest.fixture
def tier(processor):
    return TIERS[processor]


@pytest.fixture
def emulated(tmp_path):
    """Any program of the Arm64 build, on any processor: `emulated("test_base", "max")(...)`."""
    if not shutil.which("qemu-aarch64"):
        pytest.skip("qemu-aarch64 (Debian: qemu-user) is not installed")
    if not (BUILDS / "arm64/bin/surefoot").exists():
        pytest.skip("there is no Arm64 build; scripts/arm64.sh --test makes one")
    return lambda name, processor: Emulated(name, tmp_path, processor)


@pytest.fixture
def surefoot(emulated, processor):
    return emulated("surefoot", processor)


@pytest.fixture
def native(build_dir, tmp_path):
    return Program(build_dir / "bin/surefoot", tmp_path)
