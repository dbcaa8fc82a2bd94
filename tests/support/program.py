"""Runs the built program in an environment of its own, so that no test sees the user's cache, token, proxy or GPU."""

import json
import os
import re
import subprocess

INHERITED = ("PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS", "TSAN_OPTIONS")
# Later versions of Vulkan's validation layer announce their log file on a standard stream.
LAYER_BANNER = re.compile(r"Validation Layer Info - Logging validation error to .*\n")


class Program:
    def __init__(self, path, home):
        self.path = path
        self.home = home
        self.environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.environment |= {"HOME": str(home), "LC_ALL": "C", "TERM": "xterm", "HF_HUB_OFFLINE": "1"}
        self.environment |= {"VK_ICD_FILENAMES": str(home / "no-driver.json"), "NODEVICE_SELECT": "1"}
        self.environment |= {"SUREFOOT_CUDA_DRIVER": "/no-driver/libcuda.so.1"}

    def command(self, *arguments):
        return [str(self.path), *(word if isinstance(word, bytes) else str(word) for word in arguments)]

    def start(self, *arguments, prefix=(), env=None, **options):
        """`env` adds variables, and removes those set to None."""
        merged = {name: str(value) for name, value in (self.environment | (env or {})).items() if value is not None}
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*prefix, *self.command(*arguments)], env=merged, cwd=self.home, **streams | options)

    def __call__(self, *arguments, stdin=b"", status=0, timeout=120, **options):
        """Checks the exit status, and returns the streams as text."""
        with self.start(*arguments, **options) as process:
            try:
                streams = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin, timeout=timeout)
            finally:
                process.kill()
        output, errors = ((stream or b"").decode() for stream in streams)
        assert process.returncode == status, LAYER_BANNER.sub("", errors) or output[-8000:]
        # A sanitizer ends the process with status 1 too.
        assert "Sanitizer" not in errors and "runtime error" not in errors, errors
        return subprocess.CompletedProcess(process.args, status, LAYER_BANNER.sub("", output), errors)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def fails(self, *arguments, status=1, **options):
        """The message of a run that must fail and print no result."""
        result = self(*arguments, status=status, **options)
        assert result.stdout == ""
        assert "error: " in result.stderr
        return result.stderr
