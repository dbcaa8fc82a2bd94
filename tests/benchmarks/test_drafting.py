"""benchmarks/drafting.py, which has its own copy of the C ABI's structs."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest
import tiny_models

SCRIPT = Path(__file__).resolve().parents[2] / "benchmarks/drafting.py"


@pytest.mark.native
def test_it_times_the_same_replies_both_ways(build_dir: Path, write_model: Callable[..., Path]) -> None:
    model = write_model(tiny_models.reciting_weights("0123456789", endless=True))
    command = [sys.executable, SCRIPT, model, "-n", "50", "--json", "--library", build_dir / "lib/libsurefoot.so"]
    rows = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    assert list(rows) == ["rewriting", "free text"]
    for row in rows.values():
        assert row["tokens"] == row["plain_tokens"] == 49 * row["replies"] == 49 * row["same_replies"]
        assert 0 < row["accepted"] <= row["drafted"] < row["tokens"]
        assert row["ratio"] == pytest.approx(row["plain_seconds"] / row["seconds"])
