"""What choosing a device adds to loading a model, on this machine's GPUs or on a driver that the environment names."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def seconds_to_choose(program: Path, model: str, device: str) -> float:
    """Until the event that names the device. Loading the weights, which follows, varies by more than is measured."""
    command = [str(program), "generate", model, "--raw", "-p", "a", "-n", "0", "-v", "--device", device]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        lines = [(line, time.perf_counter()) for line in process.stderr or []]
    if process.returncode != 0:
        raise SystemExit("".join(line for line, _ in lines))
    return next(when for line, when in lines if line.startswith("chosen ")) - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--winner", default="cpu", help="the device that `auto` comes to")
    parser.add_argument("--pairs", type=int, default=21)
    parser.add_argument("--program", type=Path, default=ROOT / "build/release/bin/surefoot")
    arguments = parser.parse_args()

    def added() -> float:
        chosen = seconds_to_choose(arguments.program, arguments.model, "auto")
        return chosen - seconds_to_choose(arguments.program, arguments.model, arguments.winner)

    with tempfile.TemporaryDirectory() as cache:
        os.environ["SUREFOOT_CACHE_DIR"] = cache
        seconds_to_choose(arguments.program, arguments.model, arguments.winner)  # The files are then in memory.
        (Path(cache) / "verdicts.json").unlink(missing_ok=True)
        print(f"the first run adds {added():.2f} s")
        later = [1000 * added() for _ in range(arguments.pairs)]
    print(f"a later one adds {statistics.median(later):.1f} ms, from {min(later):.1f} to {max(later):.1f}")


if __name__ == "__main__":
    main()
