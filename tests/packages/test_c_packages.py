"""The tarball, the .deb and FetchContent, used as docs/cpp.md says."""

import platform
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from package_user import ANSWER, MOST_BYTES, ROOT, SPEECH, examples
from program import Program
from server_rig import Server
from toy_whisper import Whisper, recording

APP, TOOLS_APP = examples("cpp.md", "cpp")
FIND_PACKAGE, FETCH_CONTENT, SHIPPING = examples("cpp.md", "cmake")
RUN, PKG_CONFIG = examples("cpp.md", "sh")


@pytest.fixture(scope="module")
def linux(package):
    assert all(file.stat().st_size < MOST_BYTES for file in package("linux"))
    return dict(zip(["tarball", "deb"], package("linux"), strict=True))


@pytest.fixture
def prefix(linux, user):
    """The tarball, unpacked and read-only, with its programs on the user's PATH."""
    folder = user.home / "unpacked é"
    folder.mkdir()
    subprocess.run(["tar", "-xf", linux["tarball"], "-C", folder, "--strip-components=1"], check=True)
    user.make_read_only(folder)
    user.environment["PATH"] += f":{folder}/bin"
    return folder


@pytest.fixture
def deb(linux, user):
    subprocess.run(["dpkg-deb", "--extract", linux["deb"], user.home / "deb"], check=True)
    user.overlay_usr(user.home / "deb/usr")
    return linux["deb"]


def build_and_ship(user, project, *options):
    """Leaves the app in the folder `shipped`, and no trace of its build."""
    (user.home / "app.cpp").write_text(APP)
    (user.home / "CMakeLists.txt").write_text(project + SHIPPING)
    user(f"cmake -G Ninja -B build {shlex.join(options)}; cmake --build build; cmake --install build --prefix shipped")
    user("rm -r build; cp speech.wav shipped")


def test_the_tarball_s_command_line_works_and_finds_its_worker(user, prefix, greeter, lavapipe):
    user.chats_and_transcribes()
    environment = lavapipe.environment() | {"MESA_SHADER_CACHE_DIR": user.home}
    assert "Hi 🎄!" in user(
        f"surefoot generate {greeter} -p x --device vulkan --strict --no-in-process", env=environment
    )


def test_the_tarball_serves_with_no_library_for_http(user, prefix, greeter):
    assert "httplib" not in user(f"ldd '{prefix}/bin/surefoot'")
    with Server(Program(prefix / "bin/surefoot", user.home), greeter) as server:
        assert server.chat("greeter").json()["choices"][0]["message"]["content"] == "Hi 🎄!"


def test_the_tarball_for_arm64_chats_and_transcribes_under_qemu(user, package, greeter):
    if platform.machine() != "x86_64":
        pytest.skip("it is cross-compiled on x86-64")
    [tarball] = package("linux-arm64")
    assert tarball.stat().st_size < MOST_BYTES
    shutil.copytree(ROOT / "build/arm64-sysroot", user.home / "system", symlinks=True)
    (user.home / "whisper.bin").write_bytes(Whisper().reciting(0, " Hello", 2).ggml())
    (user.home / "beeps.wav").write_bytes(recording(3))
    user(f"tar -xf {tarball} --strip-components=1")
    surefoot = "qemu-aarch64 -L system -cpu neoverse-n1 bin/surefoot"
    assert "Hi 🎄!" in user(f"{surefoot} chat {greeter} --device cpu", stdin="Hello\n")
    assert user(f"{surefoot} transcribe whisper.bin beeps.wav --device cpu") == "Hello\n"


def test_an_app_finds_the_package_and_ships_without_it(user, prefix):
    build_and_ship(user, FIND_PACKAGE, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert f"{user.home}/shipped/libsurefoot.so.1" in user("ldd shipped/app")
    shipped = {file.name for file in (user.home / "shipped").iterdir()} - {"app", "speech.wav"}
    assert shipped == {file.name for file in (prefix / "lib/surefoot-1").iterdir()} - {"surefoot"}
    output = user(f"cd shipped; {RUN}")
    assert ANSWER in output and SPEECH in output


def test_c_programs_build_against_the_tarball(user, prefix, greeter):
    user.environment |= {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    source = shlex.quote(f"{prefix}/share/doc/surefoot/examples/transcribe.c")
    user(
        f'eval "flags=($(pkg-config --cflags --libs surefoot))"; cc -std=c99 -pedantic-errors {source} "${{flags[@]}}"'
    )
    assert SPEECH in user('./a.out "$(surefoot locate openai/whisper-tiny)" speech.wav')

    project = "cmake_minimum_required(VERSION 3.25)\nproject(app C)\nfind_package(surefoot REQUIRED)\n"
    project += f'add_executable(app "{prefix}/share/doc/surefoot/examples/chat.c")\n'
    (user.home / "CMakeLists.txt").write_text(project + "target_link_libraries(app surefoot::surefoot)\n")
    user("cmake -G Ninja -B build; cmake --build build")
    assert user(f"build/app {greeter}", stdin="Hello\n", env={"LD_LIBRARY_PATH": None}) == "Hi 🎄!\n"


def test_the_deb_needs_no_settings(user, deb):
    plan = subprocess.check_output(["apt-get", "install", "--simulate", deb], text=True)
    assert "Inst surefoot " in plan
    depends = subprocess.check_output(["dpkg-deb", "--field", deb, "Depends"], text=True)
    assert "libc6 (>= " in depends and "libcurl4 (>= 7.85)" in depends and "libav" not in depends

    (user.home / "app.cpp").write_text(APP)
    user(f"cp /usr/share/doc/surefoot/examples/chat.c .; {PKG_CONFIG}")
    output = user(RUN)
    assert ANSWER in output and SPEECH in output
    (user.home / "app.cpp").write_text(TOOLS_APP)
    output = user(f'{PKG_CONFIG}./app "$(surefoot locate HuggingFaceTB/SmolLM2-135M-Instruct)"')
    assert re.match(r'\s*"(yes|no)"\s+get_weather \{\s*"city"', output)
    assert "--gpu-layers N" in user("man --warnings surefoot 2>warnings; test ! -s warnings")


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_deb_s_completions_work_in_each_shell(user, deb, shell):
    (user.home / "a-model.gguf").touch()
    typed = {
        "surefoot transc": "surefoot transcribe",
        "surefoot chat a-m": "surefoot chat a-model.gguf",
        "surefoot chat x --gpu-l": "surefoot chat x --gpu-layers",
        "surefoot chat x --device vu": "surefoot chat x --device vulkan",
        "surefoot chat x --quantize=q4": "surefoot chat x --quantize=q4_0",
        "surefoot chat x --seed a-m": "surefoot chat x --seed a-m",
        "surefoot chat x --beam": "surefoot chat x --beam",
        "surefoot transcribe x y spee": "surefoot transcribe x y speech.wav",
        "surefoot transcribe x -f sr": "surefoot transcribe x -f srt",
        "surefoot generate x -f a-m": "surefoot generate x -f a-model.gguf",
        "surefoot completions z": "surefoot completions zsh",
    }
    start = {
        "bash": ("bash --norc", "source /usr/share/bash-completion/bash_completion"),
        "zsh": ("zsh --no-rcs", "bindkey -e; autoload compinit; compinit -u"),
        "fish": ("fish", "set fish_autosuggestion_enabled 0"),
    }
    with user.terminal(start[shell][0]) as terminal:
        terminal.sendline(start[shell][1])
        for index, line in enumerate(typed):
            # Tab, and then the line is written to a file in place of being run.
            terminal.sendline(f"echo ready{index}$?" if shell != "fish" else f"echo ready{index}$status")
            terminal.expect(rf"ready{index}\d")
            terminal.sendline(f"{line}\t\x01echo >>completed ")
        terminal.sendline("exit")
        terminal.read()
    assert [line.rstrip("=") for line in (user.home / "completed").read_text().splitlines()] == list(typed.values())


def test_fetch_content_builds_it_from_a_git_url(user, prefix, repository, quick_build):
    log = Path(quick_build["CMAKE_CXX_COMPILER_LAUNCHER"]).with_name("commands.log")
    log.write_text("")
    project = FETCH_CONTENT.replace("file:///path/to/surefoot", repository)
    build_and_ship(user, project, *(f"-D{name}={value}" for name, value in quick_build.items()))
    commands = log.read_text().splitlines()
    assert commands and all(re.search(" -O2 .*-std=c..20 ", command) for command in commands)
    assert not [file for file in (user.home / "shipped").iterdir() if file.is_dir()]
    output = user(f"cd shipped; {RUN}")
    assert ANSWER in output and SPEECH in output
