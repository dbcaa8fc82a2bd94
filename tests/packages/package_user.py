"""Someone who has a package and its guide, but neither the checkout nor its build."""

import os
import re
import shlex
from pathlib import Path

import pexpect
from program import Program

ROOT = Path(__file__).resolve().parents[2]
ANSWER = "The capital of France is Paris."
D3DCOMPILER = Path(os.environ.get("SUREFOOT_D3DCOMPILER", ROOT / "build/direct3d/d3dcompiler_47.dll"))
MOST_BYTES = 40_000_000
SPEECH = "ask not what your country can do for you"


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)


class User:
    """Each command runs in a mount namespace of its own, in which the `hidden` folders are empty."""

    def __init__(self, home, hidden, hub_cache):
        self.home = home
        self.mounts = [["mount", "-t", "tmpfs", "none", folder] for folder in hidden]
        self.program = Program("unshare", home)
        self.environment = self.program.environment
        self.environment |= {"PATH": "/usr/bin:/bin", "HF_HUB_CACHE": hub_cache, "LC_ALL": "C.UTF-8"}

    def overlay_usr(self, folder):
        """From now on `folder` seems to have been installed into /usr."""
        self.mounts.append(["mount", "-t", "overlay", "-o", f"lowerdir={folder}:/usr", "none", "/usr"])

    def make_read_only(self, folder):
        self.mounts.append(["mount", "--bind", "-o", "ro", folder, folder])

    def arguments_for(self, script):
        mounts = "".join(shlex.join(map(str, mount)) + "\n" for mount in self.mounts)
        return ["--map-root-user", "--mount", "bash", "-euo", "pipefail", "-c", mounts + script]

    def __call__(self, script, **options):
        """Runs lines of bash, which must succeed, and returns their output."""
        return self.program(*self.arguments_for(script), timeout=600, **options).stdout

    def terminal(self, command):
        variables = {name: str(value) for name, value in self.environment.items()}
        return pexpect.spawn("unshare", self.arguments_for(command), cwd=self.home, env=variables, dimensions=(50, 200))

    def online(self, script):
        """With the machine's own settings for pip and its proxies."""
        settings = {name: value for name, value in os.environ.items() if re.match("(?i)PIP_|SSL_|.*_proxy$", name)}
        return self(script, env=settings | {"HOME": Path.home()})

    def chats_and_transcribes(self, command="surefoot"):
        chat = f"{command} chat HuggingFaceTB/SmolLM2-135M-Instruct --temperature 0 -n 12"
        assert ANSWER in self(chat, stdin="What is the capital of France?\n")
        assert SPEECH in self(f"{command} transcribe openai/whisper-tiny speech.wav")
