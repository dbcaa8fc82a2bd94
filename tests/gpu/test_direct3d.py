"""The base shaders are portable: each goes through spirv-cross, and then through Direct3D's own compiler.

The second half needs Wine, mingw and Microsoft's d3dcompiler_47.dll, which scripts/direct3d.sh provides.
"""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

# The shaders are the same whichever build is under test.
pytestmark = pytest.mark.native

EMBED = Path(__file__).resolve().parents[2] / "backends/gpu/drivers/d3d12/embed_hlsl.cmake"
PREAMBLE = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : enable
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint SHARED_WORDS = 64u;
layout(binding = 0) buffer Words { uint words[]; };
shared uint staged[SHARED_WORDS];
void main() {
  uint thread = gl_LocalInvocationID.x;
  staged[thread] = words[thread];
"""


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def to_hlsl(spirv):
    return run("spirv-cross", spirv, "--hlsl", "--shader-model", "50", "--hlsl-force-storage-buffer-as-uav")


def specialised(hlsl, constants):
    return "".join(f"#define SPIRV_CROSS_CONSTANT_ID_{i} {value}u\n" for i, value in enumerate(constants)) + hlsl


@pytest.fixture(scope="module")
def base_shaders(build_dir, tmp_path_factory):
    """The HLSL of each, by name, as the Direct3D 12 module embeds it."""
    files = [file for file in build_dir.glob("shaders/*.spv") if "." not in file.stem]
    if not files:
        pytest.skip("no shaders were built: they need glslc and libvulkan-dev")
    folder = tmp_path_factory.mktemp("hlsl")
    for file in files:
        run("cmake", "-DSPIRV_CROSS=spirv-cross", f"-DINPUT={file}", f"-DOUTPUT={folder / file.stem}", "-P", EMBED)
    return {file.stem: file.read_text() for file in folder.glob("*.hlsl")}


@pytest.fixture(scope="module")
def kernels(build_dir, base_shaders):
    """(name, constants) for each way in which the engine specialises a base shader."""
    return [(name, constants) for name, *constants in map(str.split, run(build_dir / "bin/list_kernels").splitlines())]


@pytest.fixture(scope="module")
def d3d_compile(tmp_path_factory):
    """Takes {name: HLSL}, and returns {name: message} for those that the compiler refuses."""
    compiler = os.environ.get("SUREFOOT_D3DCOMPILER")
    if not compiler:
        pytest.skip("SUREFOOT_D3DCOMPILER does not name d3dcompiler_47.dll; scripts/direct3d.sh runs this")
    folder = tmp_path_factory.mktemp("direct3d")
    source = Path(__file__).with_name("d3d_compile.c")
    run("x86_64-w64-mingw32-gcc-posix", "-Wall", "-Werror", "-municode", source, "-o", folder / "d3d_compile.exe")
    # Wine's own copy of the compiler knows no compute shaders.
    wine = {"WINEPREFIX": str(folder / "wine"), "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "d3dcompiler_47=n;mscoree="}

    def compile_files(names):
        run("wine", "d3d_compile.exe", compiler, *names, cwd=folder, env=os.environ | wine, timeout=1800)

    def compile_all(sources):
        for name, text in sources.items():
            (folder / name).write_text(text)
        workers = len(os.sched_getaffinity(0))
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(compile_files, [list(sources)[first::workers] for first in range(workers)]))
        refused = [name for name in sources if not (folder / f"{name}.dxbc").exists()]
        return {name: (folder / f"{name}.log").read_text().rstrip("\0") for name in refused}

    compile_files([])  # Sets up the prefix, which two processes must not do at once.
    return compile_all


@pytest.fixture
def sample(tmp_path):
    def to_spirv(body):
        (tmp_path / "sample.comp").write_text(PREAMBLE + body + "}\n")
        run("glslc", "--target-env=vulkan1.1", "sample.comp", "-o", "sample.spv", cwd=tmp_path)
        return tmp_path / "sample.spv"

    return to_spirv


def test_every_base_shader_becomes_hlsl_and_is_among_the_listed_kernels(base_shaders, kernels):
    assert {name for name, _ in kernels} == set(base_shaders)
    assert all("[numthreads(" in hlsl for hlsl in base_shaders.values())


def test_spirv_cross_refuses_what_shader_model_5_lacks(base_shaders, sample):
    with pytest.raises(AssertionError, match="SM 6.0"):
        to_hlsl(sample("words[thread] = subgroupAdd(thread);"))


def test_direct3d_compiles_every_kernel(d3d_compile, base_shaders, kernels):
    sources = {"-".join([name, *constants]): specialised(base_shaders[name], constants) for name, constants in kernels}
    refused = d3d_compile(sources)
    assert not refused, "\n".join(refused.values())


def test_direct3d_refuses_what_only_vulkan_allows(d3d_compile, sample):
    sound = to_hlsl(sample("barrier(); words[thread] = staged[words[64]];"))
    refused = d3d_compile(
        {
            "sound": specialised(sound, [8192]),
            "too-much-shared-memory": specialised(sound, [8193]),
            "divergent-barrier": to_hlsl(
                sample("for (uint i = thread; i < words[64]; i += 64u) { barrier(); words[i] = staged[1]; }")
            ),
        }
    )
    assert set(refused) == {"too-much-shared-memory", "divergent-barrier"}
    assert "group shared memory" in refused["too-much-shared-memory"]
    assert "thread sync operation" in refused["divergent-barrier"]
