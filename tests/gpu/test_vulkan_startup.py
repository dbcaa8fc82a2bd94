"""What the Vulkan module needs of the machine, what happens without it, and what it keeps there."""

import os
import re
import subprocess

import pytest

STRICT = ("--device", "vulkan", "--strict")
GREEDY = ("--raw", "-p", "Hello", "--temperature", 0, "--ignore-stop-tokens", "-n", 4)


@pytest.mark.parametrize(
    ("lack", "words"),
    [
        ("loader", "loader"),
        ("driver", "driver"),
        ("device", "GPU"),
        ("bindings", "storage buffers"),
        ("advertised memory", "not one layer fits"),
        ("real memory", "memory"),
    ],
)
def test_a_lack_gives_the_cpu_and_a_reason_or_under_strict_an_error(surefoot, synthesise, vulkan, faulty, lack, words):
    environment = {
        "loader": vulkan | {"SUREFOOT_VULKAN_LOADER": surefoot.home / "libvulkan.so.1"},
        "driver": vulkan | {"VK_ICD_FILENAMES": surefoot.home / "absent.json"},
        "device": faulty("no-device"),
        "bindings": faulty(profile="minimal"),
        "advertised memory": faulty(profile="discrete", heap_mib=1),
        "real memory": faulty("oom:1", profile="discrete"),
    }[lack]
    command = ("generate", synthesise("tiny", "F32"), *GREEDY)  # A layer takes over 2 MiB.

    reply = surefoot.json(*command, "--device", "vulkan", env=environment)
    assert reply["device"].startswith("cpu:")
    assert reply["tokens"] == surefoot.json(*command, "--device", "cpu")["tokens"]
    assert any(event["device"].startswith("vulkan") and words in event["reason"] for event in reply["events"]), reply
    assert words in surefoot(*command, "--device", "vulkan", env=environment).stderr
    assert words in surefoot.fails(*command, *STRICT, env=environment)


def test_the_cpu_starts_no_driver(surefoot, random_model, faulty):
    surefoot("generate", random_model, *GREEDY, "--device", "cpu", env=faulty("crash-init"))


def test_no_binary_links_the_loader(build_dir):
    for binary in "lib/surefoot-vulkan.so", "lib/libsurefoot.so", "bin/surefoot":
        command = ["readelf", "--dynamic", "--dyn-syms", "--wide", build_dir / binary]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert "[libc.so." in listing
        assert "libvulkan" not in listing and " UND vk" not in listing


@pytest.mark.native
def test_the_library_needs_only_what_every_linux_has(build_dir):
    allowed = {"ld-linux-x86-64", "ld-linux-aarch64", "libc", "libm", "libgcc_s", "libstdc++"}
    # The library runs without these modules, and says so where one cannot load.
    optional = {
        "surefoot-sndfile": {"libsndfile"},
        "surefoot-ffmpeg": {"libavcodec", "libavformat", "libavutil", "libswresample"},
    }
    binaries = [build_dir / "lib/libsurefoot.so", *build_dir.glob("lib/surefoot-*")]
    assert build_dir / "lib/surefoot-worker" in binaries
    for binary in binaries:
        listing = subprocess.run(["readelf", "--dynamic", binary], capture_output=True, text=True, check=True).stdout
        needed = set(re.findall(r"\(NEEDED\).*\[(.*)\.so", listing))
        assert {"libc"} <= needed <= allowed | optional.get(binary.stem, set()), binary.name


class TestPipelineCache:
    @pytest.fixture
    def folder(self, tmp_path):
        return tmp_path / "cache é"

    @pytest.fixture
    def generate(self, surefoot, random_model, vulkan, folder):
        expected = surefoot.json("generate", random_model, *GREEDY, "--device", "cpu")["tokens"]

        def run(**options):
            environment = vulkan | {"SUREFOOT_CACHE_DIR": folder}
            reply = surefoot.json("generate", random_model, *GREEDY, *STRICT, env=environment, **options)
            assert reply["tokens"] == expected

        return run

    @pytest.fixture
    def file(self, generate, folder):
        generate()
        (only,) = folder.glob("*.pipelines*")
        return only

    def test_it_is_one_file_in_the_cache_folder_with_the_drivers_own_data(self, file, generate, folder):
        # The header that the specification gives a pipeline cache: its length, its version, and Mesa's vendor id.
        assert b"".join(word.to_bytes(4, "little") for word in (32, 1, 0x10005)) in file.read_bytes()
        generate()
        assert list(folder.glob("*.pipelines*")) == [file]

    @pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "foreign"])
    def test_a_damaged_one_is_replaced(self, file, generate, damage):
        sound = file.read_bytes()
        versions = {"empty": b"", "cut": sound[:-5], "flipped": sound[:-1] + bytes([sound[-1] ^ 1])}
        file.write_bytes(versions.get(damage, b"\xff" * 5000))
        generate()
        assert file.read_bytes() == sound

    def test_a_read_only_one_is_left_alone(self, file, generate, folder):
        file.write_bytes(b"damaged")
        for path in folder, *folder.rglob("*"):
            path.chmod(0o555)
        # Root ignores permissions unless it gives up the capability.
        generate(prefix=["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else [])
        assert file.read_bytes() == b"damaged"

    def test_a_file_in_the_place_of_the_folder_is_left_alone(self, generate, folder):
        folder.write_text("mine")
        generate()
        assert folder.read_text() == "mine"
