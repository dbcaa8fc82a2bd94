"""Here `surefoot` is the Windows build, under Wine, and `native` this machine's. See scripts/mingw.sh --test."""

import os
import shutil
from pathlib import Path

import pytest
from program import Program
from wine import WindowsProgram, running_wine

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def windows_build():
    folder = Path(os.environ.get("SUREFOOT_WINDOWS_BUILD_DIR", ROOT / "build/mingw")).resolve()
    if not (folder / "bin").is_dir():
        pytest.skip(f"no Windows build in {folder}; scripts/mingw.sh --test makes one")
    return folder


@pytest.fixture(scope="session")
def wine(windows_build, worker_id):
    """The variables of a running Wine. Each of pytest's workers has its own."""
    if not (shutil.which("wine") and shutil.which("Xvfb")):
        pytest.skip("these tests need wine and Xvfb")
    with running_wine(windows_build / f"wine/{worker_id}", os.environ.get("SUREFOOT_D3DCOMPILER")) as variables:
        yield variables


@pytest.fixture
def windows_program(windows_build, wine, tmp_path):
    """Any program of the Windows build, by name: `windows_program("test_conformance")(...)`."""
    return lambda name: WindowsProgram(windows_build / f"bin/{name}.exe", tmp_path, wine)


@pytest.fixture
def surefoot(windows_program):
    return windows_program("surefoot")


@pytest.fixture
def native(build_dir, tmp_path):
    return Program(build_dir / "bin/surefoot", tmp_path)


@pytest.fixture
def gpu(lavapipe):
    """The variables that put lavapipe under Wine's Vulkan and Direct3D 12: `surefoot(..., env=gpu)`."""
    return lavapipe.environment()
