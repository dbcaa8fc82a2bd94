"""The program, and models to run it on."""

import pytest
import tiny_models
from program import Program


@pytest.fixture
def surefoot(build_dir, tmp_path):
    return Program(build_dir / "bin/surefoot", tmp_path)


@pytest.fixture
def write_model(tmp_path):
    def write(weights, changes=None, **options):
        path = tmp_path / "written.gguf"
        path.write_bytes(tiny_models.gguf_bytes(weights, changes, **options))
        return path

    return write


@pytest.fixture(scope="session")
def random_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "random.gguf"
    path.write_bytes(tiny_models.gguf_bytes(tiny_models.random_weights()))
    return path


@pytest.fixture(scope="session")
def greeter(tmp_path_factory):
    """Answers anything with "Hi 🎄!"."""
    path = tmp_path_factory.mktemp("models") / "greeter.gguf"
    path.write_bytes(tiny_models.gguf_bytes(tiny_models.reciting_weights("Hi 🎄!")))
    return path


@pytest.fixture
def stories(data_dir):
    return data_dir / "models/stories260K.gguf"
