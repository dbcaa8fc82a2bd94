"""Perplexity on quantised files: each CPU tier against llama.cpp and against the reference device.

llama-quantize and llama-perplexity are taken from the folder SUREFOOT_LLAMA_CPP, or else from PATH. The files are kept
in the build folder, under oracles/.
"""

import functools
import json
import os
import re
import shutil
import subprocess

import gguf
import pytest
import torch
import transformers
from c_abi import CPU_TIERS
from gguf_export import export_gguf

# The tests share files and measurements, so one process runs them all.
pytestmark = pytest.mark.xdist_group("perplexity")

CHUNK = 512
CHUNKS = 4
TOLERANCE = 0.005

# The formats that each file's matrices must have. K formats need rows that divide by 256, which of SmolLM2-135M's only
# those of ffn_down do, and llama-quantize gives the others a stand-in.
FILES = {
    "stories260K-F32": {"F32"},
    "stories260K-Q8_0": {"Q8_0", "F16"},
    "smollm2-Q8_0": {"Q8_0"},
    "smollm2-Q4_0": {"Q4_0", "Q8_0"},
    "smollm2-Q4_1": {"Q4_1", "Q8_0"},
    "smollm2-Q4_K_M": {"Q4_K", "Q6_K", "Q5_0", "Q8_0"},
    "smollm2-Q5_K_M": {"Q5_K", "Q6_K", "Q5_1", "Q8_0"},
    "smollm2-Q2_K": {"Q2_K", "Q3_K", "Q4_0", "Q8_0"},
    "smollm2-IQ4_XS": {"IQ4_XS", "IQ4_NL", "Q5_K", "Q8_0"},
}
# The reference device takes minutes over a file of SmolLM2's size.
REFERENCE_FILES = ["stories260K-F32", "stories260K-Q8_0", "smollm2-Q4_K_M"]


def run(*command):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stderr[-2000:]
    return result


def run_llama_cpp(name, *arguments):
    folder = os.environ.get("SUREFOOT_LLAMA_CPP")
    program = shutil.which(name, path=folder)
    if program is None:
        assert folder is None, f"SUREFOOT_LLAMA_CPP is {folder}, which has no {name}"
        pytest.skip(f"no {name} on PATH; set SUREFOOT_LLAMA_CPP")
    return run(program, *arguments)


def llama_cpp_perplexity(model, text, chunks, *more):
    options = ["-c", CHUNK, "-b", CHUNK, "--chunks", chunks, "--no-escape", "--device", "none", *more]
    # llama.cpp logs from a thread that it does not wait for at exit, so a quick run can lose its last lines.
    for _ in range(10):
        result = run_llama_cpp("llama-perplexity", "-m", model, "-f", text, *options)
        if final := re.search(r"Final estimate: PPL = ([\d.]+) ", result.stdout + result.stderr):
            return float(final[1])
    pytest.fail(f"llama-perplexity printed no estimate: {result.stderr[-2000:]}")


def kept(path, write):
    """`path`, which `write` makes the first time. A run that is interrupted leaves no half-written file there."""
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        partial = path.with_suffix(".partial")
        write(partial)
        partial.rename(path)
    return path


@pytest.fixture(scope="module")
def model_file(build_dir, data_dir, smollm2):
    def export_smollm2(path):
        model = transformers.AutoModelForCausalLM.from_pretrained(smollm2, dtype=torch.float32)
        export_gguf(model, smollm2 / "tokenizer.json", path, "F16")

    def find(name):
        if name == "stories260K-F32":
            return data_dir / "models/stories260K.gguf"
        path = build_dir / f"oracles/{name}.gguf"
        if name == "smollm2-F16":
            return kept(path, export_smollm2)
        model, label = name.split("-")
        source = "smollm2-F16" if model == "smollm2" else "stories260K-F32"
        # The story model's rows of 172 fit no block, and not every llama-quantize falls back by itself.
        options = ["--tensor-type", "ffn_down=f16"] if model == "stories260K" else []
        if label == "Q2_K":  # That mix has Q3_K for all of ffn_down.
            options = ["--tensor-type", r"blk\.1[0-9]\.ffn_down=q2_k"]
        return kept(path, lambda target: run_llama_cpp("llama-quantize", *options, find(source), target, label))

    return find


@pytest.fixture(scope="module")
def perplexity(build_dir, data_dir, library, model_file):
    """Measures a file on one of Surefoot's devices or on "llama.cpp", once."""
    text = data_dir / "text/wikitext-2-test-head.txt"

    @functools.cache
    def measure(name, device, chunks=CHUNKS, kv_cache="f16"):
        if device == "llama.cpp":
            return llama_cpp_perplexity(model_file(name), text, chunks)
        if device == "llama.cpp in integers":  # conda-forge's gives batches of 32 tokens or more to BLAS, in floats.
            return llama_cpp_perplexity(model_file(name), text, chunks, "--ubatch-size", 16)
        library.require(device)
        options = ["-c", CHUNK, "--tokens", CHUNK * chunks, "--device", device, "--strict", "--json"]
        options += ["--kv-cache", kv_cache]
        report = json.loads(run(build_dir / "bin/surefoot", "perplexity", model_file(name), text, *options).stdout)
        assert (report["device"], report["chunks"]) == (device, chunks)
        return report["perplexity"]

    return measure


def check_agreement(perplexity, name, device, oracle, *chunks):
    ours, theirs = perplexity(name, device, *chunks), perplexity(name, oracle, *chunks)
    print(f"{name}: {device} {ours:.4f}, {oracle} {theirs:.4f}, {ours / theirs - 1:+.3%}")
    assert ours == pytest.approx(theirs, rel=TOLERANCE)


@pytest.mark.parametrize("name", FILES)
def test_the_file_holds_the_formats_that_it_stands_for(model_file, name):
    tensors = gguf.GGUFReader(model_file(name)).tensors
    assert {tensor.tensor_type.name for tensor in tensors if len(tensor.shape) == 2} == FILES[name]


@pytest.mark.parametrize("device", CPU_TIERS)
@pytest.mark.parametrize("name", FILES)
def test_each_tier_agrees_with_llama_cpp(perplexity, name, device):
    theirs = perplexity(name, "llama.cpp")
    if perplexity(name, device) != pytest.approx(theirs, rel=TOLERANCE):
        # llama.cpp rounds activations to 8 bits too, and can stray so far that an exact answer would fail here.
        exact = perplexity(name, "reference")
        if exact != pytest.approx(theirs, rel=TOLERANCE):
            check_agreement(perplexity, name, device, "reference")
            pytest.xfail(f"llama.cpp is itself {theirs / exact - 1:+.2%} from the reference")
        # Four chunks leave the effect of rounding uncertain by a few tenths of a percent, so more of them decide.
        longer = perplexity(name, "llama.cpp", 4 * CHUNKS)
        if perplexity(name, device, 4 * CHUNKS) != pytest.approx(longer, rel=TOLERANCE):
            # The target is missed. That is a known shortfall only where 8-bit activations cost llama.cpp more.
            ours, in_integers = (perplexity(name, each) / exact - 1 for each in (device, "llama.cpp in integers"))
            assert abs(ours) < abs(in_integers)
            pytest.xfail(f"rounding costs {ours:+.2%}, and llama.cpp's own integer kernels {in_integers:+.2%}")
        check_agreement(perplexity, name, device, "llama.cpp", 4 * CHUNKS)
        return
    check_agreement(perplexity, name, device, "llama.cpp")


@pytest.mark.parametrize("device", CPU_TIERS[1:])
def test_an_eight_bit_kv_cache_costs_little(perplexity, device):
    halves, bytes_ = (perplexity("smollm2-Q8_0", device, 4 * CHUNKS, kv_cache) for kv_cache in ("f16", "q8_0"))
    print(f"{device}: q8_0 {bytes_:.4f}, f16 {halves:.4f}, {bytes_ / halves - 1:+.3%}")
    assert bytes_ != halves
    assert bytes_ == pytest.approx(halves, rel=TOLERANCE)


@pytest.mark.parametrize("device", [*CPU_TIERS, "llama.cpp"])
@pytest.mark.parametrize("name", REFERENCE_FILES)
def test_each_tier_and_llama_cpp_agree_with_the_reference(perplexity, name, device):
    check_agreement(perplexity, name, device, "reference")
