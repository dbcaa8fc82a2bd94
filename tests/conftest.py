"""Where the Python tests find the build and the public test data."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def build_dir():
    return Path(os.environ.get("SUREFOOT_BUILD_DIR", ROOT / "build/release")).resolve()


@pytest.fixture(scope="session")
def data_dir():
    folder = Path(os.environ.get("SUREFOOT_TEST_DATA", ROOT / "../shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip(f"no test data at {folder}; set SUREFOOT_TEST_DATA")
    return folder
