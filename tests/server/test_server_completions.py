"""/v1/completions."""

import pytest
from server_rig import COMPLETIONS
from tiny_models import BOS, ids_of


def complete(server, prompt, model="endless", **fields):
    return server.post(COMPLETIONS, model=model, prompt=prompt, **fields)


def texts(answer):
    return [choice["text"] for choice in answer.json()["choices"]]


def test_a_prompt_goes_on_for_sixteen_tokens(server):
    answer = complete(server, "xa").json()
    assert answer["id"].startswith("cmpl-") and answer["object"] == "text_completion"
    assert answer["choices"] == [{"index": 0, "text": ("bca" * 6)[:16], "logprobs": None, "finish_reason": "length"}]
    assert (answer["usage"]["prompt_tokens"], answer["usage"]["total_tokens"]) == (4, 20)


@pytest.mark.parametrize("prompts", [["a", "b"], [[BOS, *ids_of("a")], [BOS, *ids_of("b")]]])
def test_each_prompt_has_its_choices_in_order(server, prompts):
    answer = complete(server, prompts, n=2, max_tokens=2)
    assert texts(answer) == ["bc", "bc", "ca", "ca"] and answer.json()["usage"]["prompt_tokens"] == 6
    assert texts(complete(server, prompts[1], max_tokens=2)) == ["ca"]


def test_a_prompt_may_spell_its_own_start(server):
    assert complete(server, "<s>", max_tokens=1).json()["usage"]["prompt_tokens"] == 1


def test_the_prompt_is_echoed_once(server):
    assert texts(complete(server, "ü a", echo=True, max_tokens=2)) == ["ü abc"]
    assert texts(complete(server, "ü a", echo=True, max_tokens=0)) == ["ü a"]
    events = complete(server, "ü a", echo=True, max_tokens=2, stream=True).events()
    choices = [(choice["text"], choice["finish_reason"]) for event in events for choice in event["choices"]]
    assert choices == [("ü ab", None), ("c", None), ("", "length")]


def test_logprobs_come_in_columns_with_offsets_in_characters(server):
    columns = complete(server, "ü a", logprobs=2, max_tokens=3).json()["choices"][0]["logprobs"]
    assert (columns["tokens"], columns["text_offset"]) == (["b", "c", "a"], [3, 4, 5])
    assert columns["token_logprobs"] == pytest.approx([0] * 3, abs=1e-6)
    assert [(len(top), max(top, key=top.get)) for top in columns["top_logprobs"]] == [(2, "b"), (2, "c"), (2, "a")]
    events = complete(server, "ü a", logprobs=0, max_tokens=3, stream=True).events()
    assert [event["choices"][0]["logprobs"]["text_offset"] for event in events] == [[3], [4], [5], []]


@pytest.mark.parametrize(
    ("prompt", "fields", "param", "code"),
    [
        (None, {}, "prompt", "missing_required_parameter"),
        ([], {}, "prompt", "invalid_value"),
        ([1, 260], {}, "prompt[1]", "invalid_value"),
        (["a"] * 9, {"n": 128}, "prompt", "invalid_value"),
        (["a", "x" * 1100], {"stream": True}, "prompt", "context_length_exceeded"),
        ("a", {"suffix": "z"}, "suffix", "unsupported_parameter"),
        ("a", {"echo": True, "logprobs": 0}, "echo", "unsupported_parameter"),
        ("a", {"best_of": 2}, "best_of", "unsupported_parameter"),
        ("a", {"messages": []}, "messages", "unknown_parameter"),
    ],
)
def test_what_cannot_be_completed_is_refused_by_name(server, prompt, fields, param, code):
    error = complete(server, prompt, "greeter", **fields).error(400)
    assert (error["param"], error["code"]) == (param, code)
