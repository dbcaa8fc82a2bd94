"""The library under test, and the downloaded model that the oracles share."""

from pathlib import Path

import pytest
from c_abi import Library
from huggingface_hub import snapshot_download


@pytest.fixture(scope="session")
def library(build_dir):
    return Library(build_dir)


@pytest.fixture(scope="session")
def smollm2():
    """The folder of SmolLM2-135M-Instruct, in Hugging Face's cache."""
    patterns = ["config.json", "generation_config.json", "tokenizer*.json", "model.safetensors"]
    return Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=patterns))
