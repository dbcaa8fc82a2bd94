"""A model that thinks before it answers, under Qwen3's and DeepSeek's own chat templates."""

import numpy as np
import pytest
import tiny_models
from tiny_models import EOS, FIRST_BYTE, PIECES

# They take the places of three bytes that no text has.
OPEN, CLOSE, BREAKS = (FIRST_BYTE + byte for byte in (0xFD, 0xFE, 0xFF))
SPELLINGS = {OPEN: "<think>", CLOSE: "</think>", BREAKS: "\n\n"}
USER_DEFINED, CONTROL = 4, 3


def token_of(character):
    return FIRST_BYTE + ord(character)


def prompt_end(reply, count):
    """Of its last tokens, which are ASCII."""
    return "".join(SPELLINGS.get(token) or tiny_models.text_of([token]) for token in reply["prompt_tokens"][-count:])


@pytest.fixture
def thinker(write_model, data_dir):
    """Writes "<think>Hm</think>\n\nOK", or as much of that as its prompt leaves."""

    def write(template="Qwen-Qwen3-0.6B", marker_type=USER_DEFINED, after_line_break=OPEN):
        script = [OPEN, token_of("H"), token_of("m"), CLOSE, BREAKS, token_of("O"), token_of("K"), EOS]
        following = dict(zip(script, script[1:], strict=False)) | {token_of("\n"): after_line_break}
        weights = tiny_models.reciting_weights("x")
        weights["output"] = np.zeros_like(weights["output"])
        for token in range(len(PIECES)):
            weights["output"][following.get(token, OPEN), token] = 10
        types = tiny_models.metadata_for({"blk.0.ffn_up": (32, 32)})["tokenizer.ggml.token_type"]
        types[OPEN], types[CLOSE], types[BREAKS] = marker_type, marker_type, USER_DEFINED
        changes = {
            "tokenizer.ggml.tokens": [SPELLINGS.get(token, piece) for token, piece in enumerate(PIECES)],
            "tokenizer.ggml.token_type": types,
            "tokenizer.ggml.add_space_prefix": False,
            "tokenizer.chat_template": (data_dir / "chat-templates" / f"{template}.jinja").read_text(),
        }
        return write_model(weights, changes)

    return write


@pytest.mark.parametrize("marker_type", [USER_DEFINED, CONTROL])
def test_only_the_answer_goes_to_standard_output(surefoot, thinker, marker_type):
    model = thinker(marker_type=marker_type)
    result = surefoot("generate", model, "-p", "x")
    assert (result.stdout, result.stderr) == ("OK\n", "Hm\n\n")
    result = surefoot("generate", model, "-p", "x", "--hide-thinking")
    assert (result.stdout, result.stderr) == ("OK\n", "")
    reply = surefoot.json("generate", model, "-p", "x")
    assert (reply["thinking"], reply["text"], len(reply["tokens"])) == ("Hm", "OK", 7)


def test_a_model_can_be_asked_not_to_think(surefoot, thinker):
    reply = surefoot.json("generate", thinker(), "-p", "x", "--no-think")
    assert prompt_end(reply, 14) == "assistant\n<think>\n\n</think>\n\n"
    assert (reply["thinking"], reply["text"]) == ("", "OK")


def test_a_template_may_open_the_thinking(surefoot, thinker):
    model = thinker("deepseek-ai-DeepSeek-R1-Distill-Qwen-32B", after_line_break=token_of("H"))
    reply = surefoot.json("generate", model, "-p", "x", "--think")
    assert prompt_end(reply, 2) == "<think>\n"
    assert (reply["thinking"], reply["text"]) == ("Hm", "OK")


def test_later_turns_see_the_answer_alone(surefoot, thinker):
    quoting = (
        "{{ raise_exception('got <' + messages[1].content + '>') if messages | length > 1 }}{{ messages[0].content }}"
    )
    result = surefoot("chat", thinker(), "--chat-template", quoting, stdin=b"x\ny\n", status=1)
    assert result.stdout == "OK\n" and "got <OK>" in result.stderr


def test_a_reply_that_ends_in_its_thinking_says_so(surefoot, thinker):
    result = surefoot("generate", thinker(), "-p", "x", "-n", 2)
    assert result.stdout == "\n" and result.stderr.startswith("H\n\nnote: the reply reached its limit")


def test_a_stop_string_counts_only_in_the_answer(surefoot, thinker):
    reply = surefoot.json("generate", thinker(), "-p", "x", "--stop", "m", "--stop", "K")
    assert (reply["thinking"], reply["text"], reply["finish_reason"]) == ("Hm", "O", "stop")


def test_a_raw_continuation_is_not_taken_apart(surefoot, thinker):
    reply = surefoot.json("generate", thinker(), "--raw", "-p", "x")
    assert (reply["thinking"], reply["text"]) == ("", "<think>Hm</think>\n\nOK")
