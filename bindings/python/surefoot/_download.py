"""Models by their Hugging Face names. The library has no network code, so the package's own program downloads."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import _bundle
from ._errors import DownloadError
from ._values import StrPath, c_path


def download(name: str, *, on_progress: Callable[[str, int, int], object] | None = None) -> Path:
    """The path of a model such as "OWNER/REPO" or "OWNER/REPO:Q4_K_M", which is downloaded unless it is in the cache.

    `on_progress` gets a file's name, the bytes of it so far and its size. An interrupted download resumes next time.
    docs/downloads.md has the rules for names, the cache, tokens and proxies.
    """
    path = Path(_locate(name, on_progress))
    if not path.exists():
        raise DownloadError(f"{name!r} is not a Hugging Face name; write OWNER/REPO or OWNER/REPO:Q4_K_M")
    return path


def model_path(model: StrPath, *, to_run: bool = False) -> bytes:
    """Only a str can be a name, and a file or folder wins over one."""
    path = c_path(model)
    if not isinstance(model, str) or "/" not in model or os.path.lexists(model):
        return path
    return c_path(_locate(model, None, *(["--runnable"] if to_run else [])))


def _locate(name: str, on_progress: Callable[[str, int, int], object] | None, *options: str) -> str:
    windowless = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    command = [str(_bundle.PROGRAM), "locate", "--progress", *options, "--", name]
    with (
        tempfile.TemporaryFile() as messages,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=messages, creationflags=windowless
        ) as program,
    ):
        assert program.stdout is not None
        meter = _Meter()
        try:
            # Lines of progress, then an empty one, then the path.
            while line := program.stdout.readline().rstrip(b"\n"):
                done, total, file = line.decode(errors="replace").split(" ", 2)
                (on_progress or meter.draw)(file, int(done), int(total))
            path = program.stdout.read().removesuffix(b"\n")
            if program.wait() == 0:
                return os.fsdecode(path)
        finally:
            program.kill()
            meter.erase()
        messages.seek(0)
        text = messages.read().decode(errors="replace").strip()
    raise DownloadError(f"\n{text}".rpartition("\nerror: ")[2].strip() or f"downloading {name} was cut off")


class _Meter:
    """A line on standard error, if a person is watching there."""

    def __init__(self) -> None:
        is_watched = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        is_refused = os.environ.get("HF_HUB_DISABLE_PROGRESS_BARS", "").upper() in ("1", "ON", "YES", "TRUE")
        self._is_wanted = is_watched and not is_refused
        self._width = 0

    def draw(self, file: str, done: int, total: int) -> None:
        if self._is_wanted:
            line = f"downloading {file[-40:]!r}: {done / 1e6:.0f} of {total / 1e6:.0f} MB"
            self._width = max(self._width, len(line))
            print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
