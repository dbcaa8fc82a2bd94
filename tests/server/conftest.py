"""One server for the tests that leave it as it was, and a way to start others."""

from contextlib import ExitStack

import pytest
from program import Program
from server_models import write_models
from server_rig import Server


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return write_models(tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="session")
def server(build_dir, models, tmp_path_factory):
    program = Program(build_dir / "bin/surefoot", tmp_path_factory.mktemp("home"))
    with Server(program, *models.values(), "--device", "cpu", "-t", 1) as running:
        yield running


@pytest.fixture
def serve(surefoot):
    with ExitStack() as stack:
        yield lambda *words, **options: stack.enter_context(
            Server(surefoot, "--device", "cpu", "-t", 1, *words, **options)
        )
