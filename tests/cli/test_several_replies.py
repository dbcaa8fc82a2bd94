"""`generate` with several prompts, or several replies to each."""

import json
import os
import re

import pytest
import tiny_models
from tiny_models import text_of


def replies(surefoot, *arguments, **options):
    return [json.loads(line) for line in surefoot("generate", *arguments, "--json", **options).stdout.split("\n")[:-1]]


def test_each_reply_follows_its_title(surefoot, greeter):
    result = surefoot("generate", greeter, "-p", "a", "-p", "b")
    assert (result.stdout, result.stderr) == ("==> prompt 1 <==\nHi 🎄!\n\n==> prompt 2 <==\nHi 🎄!\n", "")
    assert "==> prompt 1, reply 2 <==\nHi" in surefoot("generate", greeter, "-p", "a", "--replies", 2).stdout


@pytest.mark.parametrize("parallel", [1, 4])
def test_each_is_the_reply_that_its_prompt_and_seed_give_alone(surefoot, random_model, parallel):
    options = (random_model, "-n", 12, "--system", "s", "--device", "reference")
    all_of_them = replies(
        surefoot, *options, "-p", "{}", "-p", "[a, b]", "--replies", 2, "--seed", 5, "--parallel", parallel
    )
    assert [(each["prompt_index"], each["reply_index"], each["prompt"], each["seed"]) for each in all_of_them] == [
        (0, 0, "{}", 5),
        (0, 1, "{}", 6),
        (1, 0, "[a, b]", 5),
        (1, 1, "[a, b]", 6),
    ]
    for each in all_of_them:
        alone = surefoot.json("generate", *options, "-p", each["prompt"], "--seed", each["seed"])
        assert (each["prompt_tokens"], each["tokens"]) == (alone["prompt_tokens"], alone["tokens"])
        assert set(alone) < set(each)


@pytest.mark.parametrize("saved", [b"a\nb c", b"\xef\xbb\xbfa\r\n\r\nb c\r\n \r\n", b"a\rb c\r"])
def test_each_line_can_be_a_prompt(surefoot, greeter, tmp_path, saved):
    (tmp_path / "lines.txt").write_bytes(saved)
    given = replies(surefoot, greeter, "--each-line", "-f", "lines.txt", "-f", "-", stdin="d\n")
    assert [text_of(each["prompt_tokens"]) for each in given] == [f" user={p};assistant=" for p in ("a", "b c", "d")]


@pytest.mark.parametrize(("option", "shared"), [("--parallel=4", True), ("--parallel=1", False), ("--isolated", False)])
def test_they_share_passes_over_the_weights(surefoot, write_model, option, shared):
    model = write_model(tiny_models.reciting_weights("abc", endless=True))
    options = ("-p", "x", "-n", 30, "--replies", 4, "--no-draft", "--device", "reference", "--profile", option)
    result = surefoot("generate", model, *options)
    assert result.stdout.count("abc" * 10) == 4
    tokens, steps = map(int, re.search(r"decode: (\d+) tokens in (\d+) steps", result.stderr).groups())
    assert (steps < tokens) == shared


def test_a_prompt_that_fails_leaves_the_others_alone(surefoot, greeter):
    arguments = (greeter, "-c", 64, "-p", "a", "-p", "b" * 99, "-p", "c")
    first, second, third = replies(surefoot, *arguments, status=1)
    assert first["text"] == third["text"] == "Hi 🎄!" and "64" in second["error"] and second["prompt_index"] == 1
    result = surefoot("generate", *arguments, status=1)
    assert result.stdout.count("Hi 🎄!") == 2 and result.stderr.startswith("error: prompt 2: ")


def test_what_concerns_them_all_is_said_once(surefoot, write_model):
    model = write_model(tiny_models.reciting_weights("OK"), {"tokenizer.chat_template": None})
    assert surefoot("generate", model, "-p", "x", "--replies", 5).stderr.count("no chat template") == 1
    message = surefoot.fails("generate", model, "-p", "x", "--replies", 5, "--logit-bias", "999=1", status=2)
    assert message.count("error: ") == 1


def test_a_closed_pipe_ends_them_all(surefoot, greeter):
    reader, writer = os.pipe()
    os.close(reader)
    assert (
        surefoot("generate", greeter, "-p", "x", "--replies", 1_000_000, stdout=writer, status=1, timeout=30).stderr
        == ""
    )
    os.close(writer)
