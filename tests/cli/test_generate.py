"""`generate`: prompts, sampling options, events and output."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tiny_models
from tiny_models import BOS, EOS, ids_of, text_of


def prompt_of(surefoot, model, *arguments, **options):
    return text_of(surefoot.json("generate", model, "-n", 1, *arguments, **options)["prompt_tokens"]).lstrip(" ")


def test_the_reply_alone_goes_to_standard_output(surefoot, greeter):
    result = surefoot("generate", greeter, "-p", "x")
    assert (result.stdout, result.stderr) == ("Hi 🎄!\n", "")


def test_json_describes_the_reply(surefoot, greeter):
    reply = surefoot.json("generate", greeter, "-p", "x", "--seed", 7, "--device", "reference")
    assert reply["text"] == "Hi 🎄!"
    assert reply["prompt_tokens"] == [BOS, *ids_of("user=x;assistant=")]
    assert reply["tokens"] == ids_of("Hi 🎄!")[1:]
    assert (reply["finish_reason"], reply["device"], reply["events"], reply["seed"]) == ("stop", "reference", [], 7)
    assert min(reply["load_seconds"], reply["prompt_seconds"], reply["generation_seconds"]) > 0


def test_a_trained_model_writes_english(surefoot, stories):
    text = surefoot("generate", stories, "--raw", "-p", "Once upon a time", "-n", 12, "--temperature", 0).stdout
    assert text.startswith(", there was a little girl named Lily.")


@pytest.mark.parametrize(
    "greedy", [("--temperature", 0), ("--top-k", 1), ("--top-p", 0.0001), ("--top-p", 0), ("--min-p", 1)]
)
def test_each_filter_can_leave_only_the_likeliest_token(surefoot, random_model, greedy):
    reply = surefoot.json("generate", random_model, "--raw", "-p", "abc", "-n", 8, "--ignore-stop-tokens", *greedy)
    logits = tiny_models.logits_of(tiny_models.random_weights(), reply["prompt_tokens"] + reply["tokens"][:-1])
    assert reply["tokens"] == logits[-8:].argmax(-1).tolist()


def test_a_seed_repeats_a_reply(surefoot, random_model):
    command = ("generate", random_model, "-p", "x", "-n", 24, "--ignore-stop-tokens")
    first = surefoot.json(*command)
    assert surefoot.json(*command, "--seed", first["seed"])["tokens"] == first["tokens"]
    assert surefoot.json(*command, "--seed", first["seed"] + 1)["tokens"] != first["tokens"]


def test_a_repetition_penalty_keeps_tokens_from_coming_back(surefoot, random_model):
    command = ("generate", random_model, "-p", "x", "-n", 80, "--temperature", 0, "--ignore-stop-tokens")
    assert len(set(surefoot.json(*command)["tokens"])) < 80
    assert len(set(surefoot.json(*command, "--repetition-penalty", 100, "--repetition-window", 0)["tokens"])) == 80


def logits_behind(reply):
    tokens = reply["prompt_tokens"] + reply["tokens"][:-1]
    return tiny_models.logits_of(tiny_models.random_weights(), tokens, stored=np.float16)[-len(reply["tokens"]) :]


def test_penalties_and_biases_move_the_logits(surefoot, random_model):
    options = ("--presence-penalty", 0.25, "--frequency-penalty", 0.75, "--temperature", 0, "--ignore-stop-tokens")
    biases = ("--logit-bias", "40=3", "--logit-bias", "41=+2", "--logit-bias=42=-inf")
    reply = surefoot.json("generate", *biases, random_model, "-p", "x", "-n", 30, "--device", "reference", *options)
    for position, row in enumerate(logits_behind(reply)):
        counts = np.bincount(np.array(reply["tokens"][:position], int), minlength=len(row))
        row[40:43] += 3, 2, -np.inf
        assert reply["tokens"][position] == (row - 0.25 * (counts > 0) - 0.75 * counts).argmax()


def test_scores_are_the_log_softmax_of_the_logits(surefoot, random_model):
    options = ("-p", "x", "-n", 6, "--seed", 1, "--ignore-stop-tokens", "--device", "reference", "--alternatives", 3)
    reply = surefoot.json("generate", random_model, *options)
    logits = logits_behind(reply)
    # A logit and the sum may each be off by one unit in the last place of the F16 that keys and values are kept in.
    tolerance = 2**-9 * np.abs(logits).max()
    assert [score["token"] for score in reply["scores"]] == reply["tokens"]
    for score, row in zip(reply["scores"], logits - np.log(np.exp(logits).sum(-1, keepdims=True)), strict=True):
        assert [other["token"] for other in score["alternatives"]] == np.argsort(-row)[:3].tolist()
        for each in score, *score["alternatives"]:
            assert each["log_probability"] == pytest.approx(row[each["token"]], abs=tolerance)


def test_scores_give_the_bytes_of_tokens_that_are_no_whole_characters(surefoot, greeter):
    scores = surefoot.json("generate", greeter, "-p", "x", "--logprobs")["scores"]
    assert b"".join(bytes(score["bytes"]) for score in scores).decode() == "Hi 🎄!"
    assert "".join(score["text"] for score in scores) == "Hi " + "\ufffd" * 4 + "!"
    assert "scores" not in surefoot.json("generate", greeter, "-p", "x")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *((["--logit-bias", text], "id and a number") for text in ("5", "5=", "a=1", "5=1x", "5:1")),
        (["--logit-bias", "5=inf"], "finite"),
        (["--logit-bias", "260=1"], "0 to 259"),
        (["--logprobs"], "--json"),
        (["--tool-choice", "required"], "--tools"),
        (["--raw", "--messages", "[]"], "--raw"),
    ],
)
def test_options_that_cannot_apply_are_wrong_usage(surefoot, greeter, arguments, message):
    assert message in surefoot.fails("generate", greeter, "-p", "x", *arguments, status=2)


@pytest.mark.parametrize(
    ("arguments", "text", "reason"),
    [
        (["-n", 0], "", "length"),
        (["-n", 2], "Hi", "length"),
        (["--stop", "🎄", "--stop", "never"], "Hi ", "stop"),
        (["--stop", "[i]", "--stop", "a,i"], "Hi 🎄!", "stop"),
        (["--ignore-stop-tokens", "-n", 11], "Hi 🎄!Hi", "length"),
    ],
)
def test_a_reply_ends_where_it_is_told_to(surefoot, greeter, arguments, text, reason):
    reply = surefoot.json("generate", *arguments, greeter, "-p", "x")
    assert (reply["text"], reply["finish_reason"]) == (text, reason)


def test_a_reply_cut_inside_a_character_is_still_utf8(surefoot, greeter):
    assert surefoot("generate", greeter, "-p", "x", "-n", 5).stdout in ("Hi \n", "Hi \ufffd\n")


@pytest.mark.parametrize("prompt", ["--help", "-5", "[a, b]", "{}", "two\nlines", "{{ 1 }} %s", "</s>", "מה 模型?"])
def test_a_prompt_stays_text(surefoot, greeter, prompt):
    tokens = surefoot.json("generate", greeter, "--raw", "-p", prompt)["prompt_tokens"]
    assert tokens == [BOS, *ids_of(prompt)]
    assert EOS not in tokens


@pytest.mark.parametrize("saved", [b"a\nb", b"a\nb\n", b"\xef\xbb\xbfa\r\nb\r\n", b"a\rb\r"])
def test_a_prompt_file_reads_the_same_however_it_was_saved(surefoot, greeter, tmp_path, saved):
    (tmp_path / "prompt.txt").write_bytes(saved)
    assert prompt_of(surefoot, greeter, "--raw", "-f", "prompt.txt") == "a\nb"
    assert prompt_of(surefoot, greeter, "--raw", stdin=saved) == "a\nb"


def test_the_system_prompt_and_the_template_can_be_given(surefoot, greeter, tmp_path):
    assert prompt_of(surefoot, greeter, "-p", "x", "--system", "y") == "system=y;user=x;assistant="
    assert prompt_of(surefoot, greeter, "-p", "x", "--chat-template", "<{{ messages[0].content }}>") == "<x>"
    (tmp_path / "mine.jinja").write_bytes(b"\xef\xbb\xbfQ:\r\n{{ messages[0].content }}\r\n")
    assert prompt_of(surefoot, greeter, "-p", "x", "--chat-template", "mine.jinja") == "Q:\nx"
    assert "[INST] x [/INST]" in prompt_of(surefoot, greeter, "-p", "x", "--chat-template", "llama2")
    assert "chatml, gemma, llama2" in surefoot.fails("generate", greeter, "-p", "x", "--chat-template", "vicuna")
    assert "is JSON" in surefoot.fails("generate", greeter, "-p", "x", "--chat-template", "tokenizer_config.json")


def test_a_note_always_reaches_the_user(surefoot, write_model):
    model = write_model(tiny_models.reciting_weights("OK"), {"tokenizer.chat_template": None})
    assert surefoot("generate", model, "-p", "x").stderr.startswith("note: the model has no chat template")
    assert surefoot.json("generate", model, "-p", "x")["events"][-1]["code"] == "default_chat_template"


def test_only_verbose_shows_every_decision(surefoot, greeter):
    command = ("generate", greeter, "-p", "x", "--device", "cuda:9,reference")

    def kinds(*more):
        return {line.split()[0] for line in surefoot(*command, *more).stderr.splitlines()}

    assert kinds() == {"fallback"}
    assert kinds("-v") >= {"rejected", "fallback", "chosen"}
    events = surefoot.json(*command)["events"]
    assert [(event["kind"], event["device"]) for event in events] == [("rejected", "cuda:9"), ("fallback", "reference")]
    assert all(event["code"] and event["reason"] for event in events)
    assert "cuda:9" in surefoot.fails("generate", greeter, "-p", "x", "--device", "cuda:9", "--strict")


def test_a_path_need_not_be_ascii(surefoot, greeter, tmp_path):
    (tmp_path / "模型 é").mkdir()
    shutil.copy(greeter, tmp_path / "模型 é/בדיקה.gguf")
    (tmp_path / "模型 é/שאלה.txt").write_text("é")
    assert surefoot("generate", "模型 é/בדיקה.gguf", "-f", "模型 é/שאלה.txt").stdout == "Hi 🎄!\n"


def test_a_pipe_gets_control_characters_unchanged(surefoot, write_model):
    model = write_model(tiny_models.reciting_weights("A\x1b[2J\r\x00"))
    assert surefoot("generate", model, "-p", "x").stdout == "A\x1b[2J\r\x00\n"
    assert surefoot.json("generate", model, "-p", "x")["text"] == "A\x1b[2J\r\x00"


def test_a_closed_pipe_ends_the_reply_quietly(surefoot, greeter):
    reader, writer = os.pipe()
    os.close(reader)
    assert surefoot("generate", greeter, "-p", "x", stdout=writer, status=1).stderr == ""
    os.close(writer)


def test_a_full_disk_is_an_error(surefoot, greeter):
    with Path("/dev/full").open("wb") as full:
        assert "standard output: No space left" in surefoot.fails("generate", greeter, "-p", "x", stdout=full)
