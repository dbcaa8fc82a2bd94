"""Surefoot and huggingface_hub each use what the other has put in the cache."""

import sys
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download, scan_cache_dir, snapshot_download

sys.path.append(str(Path(__file__).parent.parent / "cli"))

import tiny_models
from mock_hub import Hub
from program import Program

NAME = Hub.REPOSITORY
FILES = tiny_models.hugging_face_files(tiny_models.reciting_weights("OK"))


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Hub(FILES | {"README.md": b"unused", "sub/tiny-Q4_K_M.gguf": b"four"}) as server:
        yield server


@pytest.fixture
def surefoot(build_dir, tmp_path, hub):
    program = Program(build_dir / "bin/surefoot", tmp_path)
    program.environment |= {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0", "HF_HUB_CACHE": str(tmp_path / "cache")}
    return program


@pytest.fixture
def theirs(tmp_path, hub):
    return {"cache_dir": tmp_path / "cache", "endpoint": hub.url, "token": False}


def test_huggingface_hub_uses_what_surefoot_pulled(surefoot, hub, theirs):
    folder = surefoot.json("pull", NAME)["path"]
    gguf = surefoot.json("pull", f"{NAME}:Q4_K_M")["path"]
    assert snapshot_download(NAME, allow_patterns=list(FILES), local_files_only=True, **theirs) == folder
    assert hf_hub_download(NAME, "sub/tiny-Q4_K_M.gguf", local_files_only=True, **theirs) == gguf

    report = scan_cache_dir(theirs["cache_dir"])
    assert report.warnings == []
    [repository] = report.repos
    assert (repository.repo_id, repository.nb_files) == (NAME, len(FILES) + 1)
    assert {name: revision.commit_hash for name, revision in repository.refs.items()} == {"main": hub.commit}

    hub.requests.clear()
    assert snapshot_download(NAME, **theirs) == folder
    assert hub.downloads() == ["README.md"]


def test_surefoot_uses_what_huggingface_hub_downloaded(surefoot, hub, theirs):
    folder = snapshot_download(NAME, **theirs)
    hub.requests.clear()
    assert surefoot("generate", NAME, "-p", "x").stdout == "OK\n"
    assert hub.requests == []
    assert surefoot.json("pull", NAME)["path"] == folder
    assert hub.downloads() == []


@pytest.mark.parametrize("missing", ["chat_template.jinja", "model-00002-of-00002.safetensors"])
def test_surefoot_completes_a_partial_snapshot(surefoot, hub, theirs, missing):
    snapshot_download(NAME, ignore_patterns=[missing], **theirs)
    hub.requests.clear()
    assert f"{missing} is missing" in surefoot.fails("inspect", NAME, env={"HF_HUB_OFFLINE": 1})
    assert surefoot("generate", NAME, "-p", "x").stdout == "OK\n"
    assert hub.downloads() == [missing]


def test_files_downloaded_one_by_one_work_offline(surefoot, theirs):
    for path in FILES:
        hf_hub_download(NAME, path, **theirs)
    assert surefoot("generate", NAME, "-p", "x", env={"HF_HUB_OFFLINE": 1}).stdout == "OK\n"
