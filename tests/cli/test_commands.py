"""`tokenize`, `perplexity`, `bench`, `inspect` and `devices`, the examples, and wrong usage."""

import os
import re
import statistics

import numpy as np
import pytest
import tiny_models
from program import Program
from tiny_models import BOS, EOS, ids_of

TEXT = "The quick brown fox jumps over the lazy dog.\nPack my box with five dozen liquor jugs. " * 9 + "End"


def expected_perplexity(tokens, length):
    losses = []
    for start in range(0, len(tokens) - length + 1, length):
        chunk = [BOS, *tokens[start + 1 : start + length]]
        logits = tiny_models.logits_of(tiny_models.random_weights(), chunk)
        losses += [
            np.log(np.exp(logits[at]).sum()) - logits[at, chunk[at + 1]] for at in range(length // 2, length - 1)
        ]
    return np.exp(np.mean(losses)), len(losses)


def test_tokenize_takes_the_exact_bytes(surefoot, greeter):
    text = "\ufeffa</s>\x00 é\r\n"
    assert surefoot.json("tokenize", greeter, stdin=text) == {"tokens": ids_of(text)}
    assert surefoot("tokenize", greeter, stdin="a").stdout == "259 100\n"
    assert surefoot.json("tokenize", greeter, stdin="") == {"tokens": []}


def test_tokenize_adds_and_parses_special_tokens_when_asked(surefoot, greeter):
    assert surefoot.json("tokenize", greeter, "--add-bos", "--parse-special", stdin="</s>")["tokens"] == [BOS, EOS]


def test_tokenize_needs_no_weights(surefoot, tmp_path):
    header, _ = tiny_models.gguf_header(tiny_models.metadata_for(tiny_models.shapes(32, 32, 1)), {})
    (tmp_path / "vocabulary.gguf").write_bytes(header)
    assert surefoot.json("tokenize", "vocabulary.gguf", stdin="a")["tokens"] == ids_of("a")
    assert "supported      no: " in surefoot("inspect", "vocabulary.gguf").stdout


@pytest.mark.parametrize(
    ("arguments", "used", "length"),
    [([], 779, 512), (["-c", 33], 779, 33), (["-c", 700], 779, 700), (["--tokens", 100], 100, 100)],
)
def test_perplexity_scores_the_second_half_of_each_chunk(surefoot, random_model, arguments, used, length):
    tokens = [BOS, *ids_of(TEXT)]
    assert len(tokens) == 779
    report = surefoot.json("perplexity", random_model, "-", "--device", "reference", *arguments, stdin=TEXT)
    perplexity, scored = expected_perplexity(tokens[:used], length)
    assert (report["chunks"], report["chunk_tokens"], report["scored_tokens"]) == (used // length, length, scored)
    # The KV cache holds halves, whose rounding of 2^-11 mostly averages out.
    assert report["perplexity"] == pytest.approx(perplexity, rel=2**-11)


def test_perplexity_is_the_same_for_a_windows_file(surefoot, random_model, tmp_path):
    (tmp_path / "unix.txt").write_text(TEXT)
    (tmp_path / "windows.txt").write_text(TEXT + "\n", encoding="utf-8-sig", newline="\r\n")
    unix = surefoot("perplexity", random_model, "unix.txt", "-c", 64).stdout
    assert re.match(r"perplexity \d+\.\d{4} ", unix)
    assert surefoot("perplexity", random_model, "windows.txt", "-c", 64).stdout == unix


def test_bench_reports_medians(surefoot, random_model):
    report = surefoot.json("bench", random_model, "-p", 24, "-n", 4, "-r", 4, "--depth", 10, "-t", 1)
    for half in ("prefill", "decode"):
        assert len(report[f"{half}_samples"]) == 4
        assert report[f"{half}_tps"] == pytest.approx(statistics.median(report[f"{half}_samples"]))
    assert (report["prefill_tokens"], report["decode_tokens"], report["depth"], report["threads"]) == (24, 4, 10, 1)
    assert report["weight_bytes"] == sum(array.nbytes for array in tiny_models.random_weights().values())


def test_bench_evaluates_the_prompt_anew_in_every_run(surefoot, random_model):
    """The reference does a token's work alike in both halves. A cached prompt would seem 200 times as fast."""
    report = surefoot.json("bench", random_model, "-p", 200, "-n", 200, "-r", 3, "--device", "reference")
    assert min(report["prefill_samples"]) < 20 * max(report["decode_samples"])


def test_bench_runs_conversations_at_once(surefoot, random_model):
    report = surefoot.json("bench", random_model, "-p", 20, "-n", 4, "-r", 2, "-d", 70, "--conversations", 3)
    assert (report["conversations"], report["decode_tokens"], len(report["decode_samples"])) == (3, 4, 2)
    assert "3 conversations" in surefoot("bench", random_model, "-p", 2, "-n", 2, "--conversations", 3).stdout


def test_bench_skips_a_half_of_no_tokens(surefoot, random_model):
    report = surefoot.json("bench", random_model, "-p", 0, "-n", 2, "-r", 1)
    assert (report["prefill_tps"], report["prefill_samples"]) == (None, [])
    rows = surefoot("bench", random_model, "-p", 2, "-n", 0, "-r", 1).stdout.splitlines()
    assert [row.split()[0] for row in rows] == ["model", "device", "prefill"]


def test_quantize_shrinks_the_weights(surefoot, random_model):
    def weight_bytes(name):
        return surefoot.json("bench", random_model, "-p", 1, "-n", 0, "-r", 1, "--quantize", name)["weight_bytes"]

    assert weight_bytes("Q4_0") < weight_bytes("q8_0") < random_model.stat().st_size / 3


def test_inspect_summarises_a_model(surefoot, random_model):
    summary = surefoot("inspect", random_model).stdout
    for row in ("name +Tiny", "architecture +llama", "layers +2", "  F32 +21 tensors", "supported +yes"):
        assert re.search(f"^{row}", summary, re.MULTILINE), summary
    assert "ffn_up" not in summary
    assert re.search(r"blk\.1\.ffn_up\.weight +F32 +96 x 64", surefoot("inspect", random_model, "--tensors").stdout)
    assert surefoot.json("inspect", random_model)["config"]["width"] == 64


def test_devices_lists_every_verdict_and_a_plan(surefoot, random_model):
    report = surefoot.json("devices")
    assert "plan" not in report
    assert all(device["name"] and device["reason"] for device in report["devices"] if device["usable"])
    assert re.search(f"^{report['chosen']} +chosen", surefoot("devices").stdout, re.MULTILINE)
    assert surefoot.json("generate", random_model, "-p", "x", "-n", 1)["device"] == report["chosen"]
    assert surefoot.json("devices", random_model)["plan"]["fits"]
    assert "the model fits" in surefoot("devices", random_model, "-c", 100).stdout
    assert f"of its {2**30} tokens" in surefoot("devices", random_model, "-c", 2**30).stdout
    none = surefoot.json("devices", "--device", "d3d12", "--strict")
    assert (none["chosen"], len(none["devices"])) == (None, len(report["devices"]))
    assert "d3d12" in none["reason"]
    assert surefoot.json("devices", env={"SUREFOOT_DEVICE": "reference"})["chosen"] == "reference"


@pytest.mark.parametrize("count", [1, 2])
def test_threads_stay_within_the_affinity_mask(surefoot, random_model, count):
    taskset = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))]
    assert 1 <= surefoot.json("devices", prefix=taskset)["threads"] <= count
    assert 1 <= surefoot.json("generate", random_model, "-p", "x", "-n", 1, prefix=taskset)["threads"] <= count


def test_every_command_runs_on_a_trained_model(surefoot, stories):
    story = "Once upon a time, there was a little girl named Lily. She loved to play outside in the park."
    assert surefoot.json("perplexity", stories, "-", stdin=story)["perplexity"] < 5
    assert surefoot.json("perplexity", stories, "-", stdin=story[::-1])["perplexity"] > 100
    assert len(surefoot.json("tokenize", stories, stdin="Once upon a time")["tokens"]) == 4
    assert surefoot.json("bench", stories, "-p", 16, "-n", 4, "-r", 1)["decode_tps"] > 0
    assert surefoot.json("inspect", stories)["supported"]
    assert surefoot.json("devices", stories)["plan"]["fits"]
    assert surefoot("chat", stories, "-n", 8, "--seed", 1, stdin="Hello\n").stdout.strip()


@pytest.mark.parametrize("example", ["example_chat_c", "example_chat_cpp"])
def test_the_examples_hold_a_chat(build_dir, tmp_path, greeter, example):
    program = Program(build_dir / "bin" / example, tmp_path)
    assert program(greeter, stdin="one\ntwo\n").stdout == "Hi 🎄!\n" * 2
    assert "absent.gguf" in program("absent.gguf", status=1).stderr


def test_help_and_version_go_to_standard_output(surefoot):
    assert re.fullmatch(r"surefoot \d+\.\d+\.\d+\n", surefoot("--version").stdout)
    for command in ("chat", "generate", "tokenize", "perplexity", "bench", "inspect", "devices", "pull"):
        assert f"  {command} " in surefoot("--help").stdout
        assert ("--json " in surefoot(command, "--help").stdout) == (command != "chat")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "a command is required"),
        ("talk MODEL", "talk"),
        ("generate", "MODEL"),
        ("generate MODEL", "there is no prompt"),
        ("generate MODEL -p x -f y", "excludes"),
        ("generate MODEL -p x --raw --system y", "excludes"),
        ("generate MODEL -p x --bogus", "--bogus"),
        ("generate MODEL -p x --temperature -1", "--temperature takes a number"),
        ("generate MODEL -p x --temperature nan", "--temperature"),
        ("generate MODEL -p x --temperature 0,7", "--temperature"),
        ("generate MODEL -p x --top-p 1.5", "--top-p"),
        ("generate MODEL -p x -n 99999999999", "-n takes a whole number"),
        ("generate MODEL -p x -t -2", "-t"),
        ("generate MODEL -p x -c -5", "-c"),
        ("generate MODEL -p x --quantize q3", "q3"),
        ("generate MODEL -p x --device cpu:avx9", "cpu:avx9"),
        ("devices --device toaster", "toaster"),
        ("chat MODEL --json", "--json"),
        ("perplexity MODEL", "FILE"),
        ("perplexity MODEL - -c 2", "-c"),
        ("bench MODEL -p 0 -n 0", "nothing to measure"),
        ("bench MODEL -r 0", "-r"),
        ("pull ../up", "not a Hugging Face name"),
    ],
)
def test_wrong_usage_exits_with_2(surefoot, greeter, line, cause):
    assert cause in surefoot.fails(*(greeter if word == "MODEL" else word for word in line.split()), status=2)
