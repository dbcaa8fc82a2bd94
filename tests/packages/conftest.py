"""The packages, and a user who has only those. `./dev test --all` runs this folder."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from package_user import D3DCOMPILER, ROOT, User
from wine import running_wine


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    """The files that `./dev package KIND` makes."""

    @functools.cache
    def make(kind):
        variables = {"SUREFOOT_DIST_DIR": tmp_path_factory.mktemp("dist")}
        command = [ROOT / "dev", "package", kind]
        printed = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True, check=True)
        return [Path(line) for line in printed.stdout.splitlines()]

    return make


@pytest.fixture(scope="session")
def wine():
    """The variables of a running Wine."""
    if not (shutil.which("wine") and shutil.which("Xvfb") and shutil.which("micromamba")):
        pytest.skip("this needs micromamba, and wine and Xvfb, which scripts/mingw.sh --test installs")
    with running_wine(ROOT / "build/packages-wine", D3DCOMPILER if D3DCOMPILER.exists() else None) as variables:
        yield variables


def locate(build_dir, name):
    return Path(subprocess.check_output([build_dir / "bin/surefoot", "locate", name], text=True).strip())


@pytest.fixture(scope="session")
def chat_model(build_dir):
    return locate(build_dir, "HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.fixture(scope="session")
def speech_model(build_dir):
    return locate(build_dir, "openai/whisper-tiny")


@pytest.fixture(scope="session")
def recording(data_dir):
    return data_dir / "speech/jfk/jfk.wav"


@pytest.fixture
def user(build_dir, chat_model, speech_model, recording, tmp_path):
    """Runs commands in `tmp_path`, which holds speech.wav, with both models in the cache."""
    shutil.copy(recording, tmp_path / "speech.wav")
    return User(tmp_path, hidden=[build_dir, ROOT], hub_cache=chat_model.parents[2])


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The URL of a git repository with the checkout's files as they are now, on the branch `main`."""
    folder = tmp_path_factory.mktemp("repository")
    git = [
        "git",
        f"--git-dir={folder}",
        f"--work-tree={ROOT}",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
    ]
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", folder], check=True)
    for arguments in ["add", "--all"], ["commit", "--quiet", "--no-gpg-sign", "--message=all"]:
        subprocess.run([*git, *arguments], cwd=ROOT, check=True)
    return folder.as_uri()


@pytest.fixture(scope="session")
def quick_build(build_dir, tmp_path_factory):
    """CMake's variables for a build from source that takes seconds: it has no GPU, and compiles by borrow.sh."""
    folder = tmp_path_factory.mktemp("borrowed")
    for file in build_dir.glob("**/*.o"):
        if file.is_relative_to(build_dir / "tests"):
            continue
        (folder / file.relative_to(build_dir)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder / file.relative_to(build_dir))
    launcher = shutil.copy(Path(__file__).with_name("borrow.sh"), folder)
    return {"CMAKE_CXX_COMPILER_LAUNCHER": launcher, "SUREFOOT_CUDA_ARCHITECTURES": "none", "SUREFOOT_GLSLC": "OFF"}
