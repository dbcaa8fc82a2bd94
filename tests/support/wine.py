"""Runs Windows programs under Wine, with a display for the GPU APIs and Microsoft's shader compiler in place."""

import fcntl
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from processes import state_of
from program import Program

# Wine's own copy of the shader compiler knows no compute shaders, and nothing here needs .NET, a browser or menus.
OVERRIDES = "d3dcompiler_47=n;mscoree,mshtml,winemenubuilder.exe="


def windows_path(path):
    """How a Windows program names an absolute path of this machine."""
    return "Z:" + str(path).replace("/", "\\")


def processes_named(name, wine):
    """Wine starts a process apart from its parent, so it is found by its command and its prefix."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_ours = f"WINEPREFIX={wine['WINEPREFIX']}\0".encode() in (folder / "environ").read_bytes()
            if is_ours and name.encode() in (folder / "cmdline").read_bytes() and state_of(folder.name) != "Z":
                found.append(int(folder.name))
    return found


@contextmanager
def display():
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


@contextmanager
def running_wine(prefix, compiler):
    """Yields the variables of a Wine whose server is up. `prefix` is made if need be, and kept for the next time."""
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / "lock").open("w") as lock, display() as screen:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Wine decodes file names and arguments by the locale.
        variables = {"WINEPREFIX": str(prefix), "WINEDEBUG": "-all", "WINEDLLOVERRIDES": OVERRIDES}
        variables |= {"DISPLAY": screen, "LC_ALL": "C.UTF-8"}

        def run(*command, check=True):
            # Wine's services would hold a pipe open.
            quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            subprocess.run(command, env=os.environ | variables, check=check, timeout=600, **quiet)

        run("wineserver", "--kill", check=False)
        run("wineserver", "--persistent")
        try:
            run("wine", "wineboot")
            run("wine", "winecfg", "-v", "win10")
            if compiler:
                shutil.copy2(compiler, prefix / "drive_c/windows/system32/d3dcompiler_47.dll")
            # Or the first program to need a window would start the desktop, which keeps that program's pipes.
            subprocess.Popen(
                ["wine", "notepad"], env=os.environ | variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            yield variables
        finally:
            run("wineserver", "--kill", check=False)


class WindowsProgram(Program):
    """An argument that is an absolute `Path` reaches it as Windows would write it."""

    def __init__(self, path, home, wine):
        super().__init__(path, home)
        self.environment |= wine | {"SUREFOOT_CUDA_DRIVER": r"C:\no-driver\nvcuda.dll"}
        # Wine sets the user's folders itself, so these keep one test's files from the next.
        self.environment |= {"SUREFOOT_CACHE_DIR": windows_path(home / ".cache/surefoot")}
        self.environment |= {"HF_HOME": windows_path(home / ".cache/huggingface")}

    def command(self, *arguments):
        words = (windows_path(word) if isinstance(word, Path) and word.is_absolute() else word for word in arguments)
        return ["wine", *super().command(*words)]
