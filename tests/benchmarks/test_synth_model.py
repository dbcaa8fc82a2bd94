"""benchmarks/synth_model.cpp, whose files the GPU tests and gpu-check compare devices on."""

import math

import pytest
from program import Program
from tiny_models import FORMATS


@pytest.mark.parametrize("mix", FORMATS)
def test_every_format_gives_logits_of_unit_deviation(surefoot, synthesise, mix):
    """Random logits of deviation 1 have a perplexity of sqrt(e) for each token of the vocabulary."""
    text = " ".join(str(number**5) for number in range(100))
    report = surefoot.json("perplexity", synthesise("tiny", mix), "-", "--device", "cpu", stdin=text)
    assert 1.2 < report["perplexity"] / 512 < math.e


def test_the_same_arguments_give_the_same_file(synthesise):
    assert synthesise("tiny", "Q4_K_M").read_bytes() == synthesise("tiny", "q4_k_m", 2).read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["huge", "Q8_0", "model"], "there is no shape huge; choose from: llama2-7b"),
        (["tiny", "Q8_0", "model", "0"], "LAYERS must be a number from 1 to 256"),
        (["tiny", "Q8_0", "absent/model"], "cannot write absent/model: No such file"),
        (["tiny", "Q8_0", "/dev/full"], "cannot write /dev/full: No space left"),
    ],
)
def test_a_failure_names_its_cause(build_dir, tmp_path, arguments, message):
    assert message in Program(build_dir / "bin/synth_model", tmp_path).fails(*arguments)
