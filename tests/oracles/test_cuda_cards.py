"""The module that is built for all cards, on the stand-in as each generation of them, and with a real model.

`./dev test --all` builds that module. ptxas has then reported no spills for any of them, where warnings are errors.
"""

import re
from pathlib import Path

import pytest
from program import Program

MINUTES = 20 * 60


@pytest.fixture
def for_all_cards(build_dir):
    folder = build_dir.parent / "every-variant/lib"
    if not (folder / "surefoot-cuda.so").exists():
        pytest.skip("the module for all cards was not built: that needs a micromamba")
    return folder


def test_the_module_takes_at_most_25_mb_and_needs_no_library_of_nvidias(for_all_cards, tmp_path):
    module = for_all_cards / "surefoot-cuda.so"
    assert module.stat().st_size <= 25e6
    needed = re.findall(r"NEEDED +(\S+)", Program("objdump", tmp_path)("--private-headers", module).stdout)
    assert needed and all(re.match(r"ld-linux|lib(c|m|gcc_s|stdc\+\+)\.", name) for name in needed), needed


@pytest.mark.parametrize("chip", ["sm_90", "sm_120"])
def test_matvec_asks_for_its_weights_before_it_waits_for_earlier_kernels(for_all_cards, tmp_path, chip):
    """ptxas may move loads, which no run on the stand-in can show. ACQBULK is the wait in machine code."""
    build = for_all_cards.parent
    tools = Path(re.search(r"^SUREFOOT_NVCC:\w+=(.+)$", (build / "CMakeCache.txt").read_text(), re.M)[1]).parent
    dump = Program(tools / "cuobjdump", tmp_path)
    code = dump("-sass", "-arch", chip, build / "cuda/matvec.fatbin", env={"NVDISASM_PATH": tools}).stdout
    kernels = {text.split()[0]: text.split("ACQBULK") for text in code.split("Function : ")[1:]}
    assert "matvec_bytes_4_8_2" in kernels
    for name, (before, _) in kernels.items():
        # 32 bytes at least. Codes of 2 or 3 bits lie in single words, and wider ones in quads.
        load, count = ("LDG", 8) if re.match(r"matvec(_bytes)?_[23]_", name) else (r"LDG\S*\.128", 2)
        assert len(re.findall(load, before)) >= count, name


@pytest.mark.parametrize(
    ("card", "variant"),
    [
        ({"capability": 60}, "base"),
        ({"capability": 61}, "integer_dot"),
        ({"capability": 75, "name": "NVIDIA GeForce GTX 1660"}, "integer_dot"),
        ({"capability": 75}, "cooperative_matrix"),
        ({"capability": 89}, "cooperative_matrix"),
        ({"capability": 120, "version": 12020}, "cooperative_matrix"),
    ],
    ids=["P100", "Pascal", "GTX 16", "Turing", "Ada", "a driver without early launches"],
)
def test_each_generation_conforms_with_the_best_that_it_has(build_dir, tmp_path, for_all_cards, cuda, card, variant):
    variants = ["base", "integer_dot", "cooperative_matrix"]
    better = variants[variants.index(variant) + 1 :]
    wanted = ":".join(f"*/cuda_{name}" for name in [variant, *better])
    env = cuda(**card) | {"SUREFOOT_MODULE_DIR": for_all_cards}
    output = Program(build_dir / "bin/test_conformance", tmp_path)(
        f"--gtest_filter={wanted}", env=env, timeout=MINUTES
    ).stdout
    assert re.findall(r"^\[ TIER +\] cuda_(\w+) ran on", output, re.MULTILINE) == [variant]
    assert set(re.findall(r"^\[ TIER +\] cuda_(\w+) did not run", output, re.MULTILINE)) == set(better)


def test_smollm2_chats_as_on_the_cpu(surefoot, smollm2, cuda):
    command = ("chat", smollm2, "--quantize", "q8_0", "--system", "Be brief.", "--temperature", 0, "-n", 8)
    question = "What is the capital of France?\n"
    reply = surefoot(*command, "--device", "cuda", "--strict", stdin=question, env=cuda(), timeout=MINUTES).stdout
    assert "Paris" in reply
    assert reply == surefoot(*command, "--device", "cpu", stdin=question).stdout


def test_every_tensor_of_smollm2_agrees_with_the_reference(surefoot, smollm2, cuda):
    report = surefoot.json("verify", smollm2, "--quantize", "q4_0", "--device", "cuda", env=cuda(), timeout=MINUTES)
    assert report["passed"]
    assert len(report["tensors"]) > 30 * 8
