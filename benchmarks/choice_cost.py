"""What choosing a device adds to loading a model, on this machine's GPUs or on a driver that the environment names."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def seconds_to_load(program: Path, model: str, device: str) -> float:
    command = [str(program), "generate", model, "--raw", "-p", "a", "-n", "0", "--device", device]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--winner", default="cpu", help="the device that `auto` comes to")
    parser.add_argument("--pairs", type=int, default=21)
    parser.add_argument("--program", type=Path, default=ROOT / "build/release/bin/surefoot")
    arguments = parser.parse_args()

    def added() -> float:
        chosen = seconds_to_load(arguments.program, arguments.model, "auto")
        return chosen - seconds_to_load(arguments.program, arguments.model, arguments.winner)

    with tempfile.TemporaryDirectory() as cache:
        os.environ["SUREFOOT_CACHE_DIR"] = cache
        seconds_to_load(arguments.program, arguments.model, arguments.winner)  # The files are then in memory.
        (Path(cache) / "verdicts.json").unlink(missing_ok=True)
        print(f"the first run adds {added():.2f} s")
        later = [1000 * added() for _ in range(arguments.pairs)]
    print(f"a later one adds {statistics.median(later):.1f} ms, from {min(later):.1f} to {max(later):.1f}")


if __name__ == "__main__":
    main()
