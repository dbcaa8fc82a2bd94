"""/v1/chat/completions."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tiny_models
from server_models import GREETING
from server_rig import CHAT, HELLO
from tiny_models import BOS, FIRST_BYTE, ids_of

GREETING_TOKENS = len(GREETING.encode())
HELLO_IDS = [BOS, *ids_of("user=Hello;assistant=")]


def said(answer):
    return [choice["message"]["content"] for choice in answer.json()["choices"]]


def deltas(events, index=0):
    return [choice for event in events for choice in event["choices"] if choice["index"] == index]


def test_a_reply_has_the_fields_of_the_specification(server):
    answer = server.chat("greeter").json()
    assert answer.pop("id").startswith("chatcmpl-") and abs(answer.pop("created") - time.time()) < 60
    assert answer["usage"].pop("prompt_tokens_details")["cached_tokens"] < len(HELLO_IDS)
    message = {"role": "assistant", "content": GREETING, "refusal": None}
    assert answer == {
        "object": "chat.completion",
        "model": "greeter",
        "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": len(HELLO_IDS),
            "completion_tokens": GREETING_TOKENS,
            "total_tokens": len(HELLO_IDS) + GREETING_TOKENS,
            "completion_tokens_details": {"reasoning_tokens": 0},
        },
    }


def test_a_stream_opens_with_the_role_and_holds_whole_characters(server):
    events = server.chat("greeter", stream=True).events()
    assert len({(event["id"], event["created"], event["model"]) for event in events}) == 1
    assert all(event["object"] == "chat.completion.chunk" and "usage" not in event for event in events)
    texts = [{"content": character} for character in GREETING]
    assert [choice["delta"] for choice in deltas(events)] == [{"role": "assistant", "content": ""}, *texts, {}]
    assert [choice["finish_reason"] for choice in deltas(events)] == [None] * (len(texts) + 1) + ["stop"]


def test_usage_comes_last_in_a_stream_that_asks(server):
    *events, last = server.chat("greeter", stream=True, stream_options={"include_usage": True}).events()
    assert all(event["usage"] is None for event in events)
    assert last["choices"] == [] and last["usage"]["completion_tokens"] == GREETING_TOKENS


@pytest.mark.parametrize(
    ("fields", "text", "finish"),
    [
        ({"max_tokens": 2}, "Hi", "length"),
        ({"max_tokens": 5, "max_completion_tokens": 1.0}, "H", "length"),
        ({"stop": " 🎄"}, "Hi", "stop"),
        ({"stop": ["never", "!"], "max_tokens": None, "grammar": None}, "Hi 🎄", "stop"),
        ({"ignore_eos": True, "max_tokens": GREETING_TOKENS + 2}, GREETING + "H", "length"),
        ({"user": "me", "store": True, "modalities": ["text"], "tools": [], "tool_choice": "auto"}, GREETING, "stop"),
    ],
)
def test_a_reply_ends_where_it_is_told(server, fields, text, finish):
    (choice,) = server.chat("greeter", **fields).json()["choices"]
    assert (choice["message"]["content"], choice["finish_reason"]) == (text, finish)


def test_roles_parts_and_names_reach_the_template(server):
    def scores(messages):
        answer = server.chat("random", messages, max_tokens=1, temperature=0, logprobs=True).json()
        return answer["usage"]["prompt_tokens"], answer["choices"][0]["logprobs"]["content"][0]["logprob"]

    parts = [{"type": "text", "text": "one"}, {"type": "text", "text": "two"}]
    tokens, score = scores(
        [
            {"role": "developer", "content": "Be brief"},
            {"role": "user", "content": parts, "name": "Ann"},
            {"role": "assistant", "content": "yes", "annotations": [], "reasoning_content": "left out"},
            *HELLO,
        ]
    )
    ids = [BOS, *ids_of("system=Be brief;user=Ann: one\ntwo;assistant=yes;user=Hello;assistant=")]
    logits = tiny_models.logits_of(tiny_models.random_weights(), ids)[-1]
    assert tokens == len(ids)
    assert score == pytest.approx(logits.max() - np.logaddexp.reduce(logits), abs=0.01)


@pytest.mark.parametrize("stream", [False, True])
def test_logprobs_are_those_of_the_model(server, stream):
    answer = server.chat("random", max_tokens=1, temperature=0, logprobs=True, top_logprobs=3, stream=stream)
    choices = deltas(answer.events()) if stream else answer.json()["choices"]
    (entry,) = [entry for choice in choices if choice["logprobs"] for entry in choice["logprobs"]["content"]]
    logits = tiny_models.logits_of(tiny_models.random_weights(), HELLO_IDS)[-1]
    best = np.argsort(-logits)[:3]
    assert [other["bytes"] for other in entry["top_logprobs"]] == [[token - FIRST_BYTE] for token in best]
    expected = logits[best] - np.logaddexp.reduce(logits)
    assert [other["logprob"] for other in entry["top_logprobs"]] == pytest.approx(expected, abs=0.01)
    assert entry["top_logprobs"][0] == {name: entry[name] for name in ("token", "logprob", "bytes")}


def test_a_token_that_is_part_of_a_character_is_spelt_in_bytes(server):
    entries = server.chat("greeter", logprobs=True).json()["choices"][0]["logprobs"]["content"]
    assert bytes(byte for entry in entries for byte in entry["bytes"]) == GREETING.encode()
    assert [entry["token"] for entry in entries[:4]] == ["H", "i", " ", "bytes:\\xf0"]


def test_biases_and_penalties_steer_the_choice(server):
    a, b = (str(FIRST_BYTE + byte) for byte in b"ab")
    greedy = {"temperature": 0, "max_tokens": 30}
    assert said(server.chat("random", logit_bias={a: 100}, **greedy)) == ["a" * 30]
    assert set(said(server.chat("random", logit_bias={a: 100, b: 80}, frequency_penalty=2, **greedy))[0]) == {"a", "b"}
    assert not said(server.chat("greeter", logit_bias={str(FIRST_BYTE + ord("H")): -100}, **greedy))[0].startswith("H")


def test_choices_differ_and_a_seed_repeats_them(server):
    fields = {"seed": -7, "n": 20, "max_tokens": 6, "temperature": 1, "top_p": 1, "ignore_eos": True}
    answer = server.chat("random", **fields)
    assert [choice["index"] for choice in answer.json()["choices"]] == list(range(20))
    assert len(set(said(answer))) > 15
    assert answer.json()["usage"]["prompt_tokens"] == len(HELLO_IDS)
    assert answer.json()["usage"]["completion_tokens"] == 120
    events = server.chat("random", stream=True, **fields).events()
    streamed = ["".join(choice["delta"].get("content", "") for choice in deltas(events, index)) for index in range(20)]
    # How a step is shared changes its rounding, which now and then tips a draw.
    assert sum(map(str.__eq__, streamed, said(answer))) >= 17


def test_thinking_is_kept_apart_from_the_answer(server):
    answer = server.chat("thinker").json()
    assert answer["choices"][0]["message"]["reasoning_content"] == "Hm" and said(server.chat("thinker")) == ["OK"]
    assert 2 <= answer["usage"]["completion_tokens_details"]["reasoning_tokens"] <= 4
    streamed = [choice["delta"] for choice in deltas(server.chat("thinker", stream=True).events())]
    assert "".join(delta.get("reasoning_content", "") for delta in streamed) == "Hm"
    assert "".join(delta.get("content", "") for delta in streamed) == "OK"
    for fields in ({"reasoning_effort": "none"}, {"chat_template_kwargs": {"enable_thinking": False}}):
        message = server.chat("thinker", **fields).json()["choices"][0]["message"]
        assert message == {"role": "assistant", "content": "OK", "refusal": None}


def test_conversations_that_take_turns_each_keep_their_cache(server):
    conversations = [[{"role": "user", "content": letter * 100}] for letter in "xyz"]
    first = [server.chat("greeter", messages).json() for messages in conversations]
    assert all(answer["usage"]["prompt_tokens_details"]["cached_tokens"] < 10 for answer in first)
    for messages, answer in zip(conversations, first, strict=True):
        usage = server.chat("greeter", [*messages, answer["choices"][0]["message"], *HELLO]).json()["usage"]
        assert usage["prompt_tokens_details"]["cached_tokens"] == answer["usage"]["total_tokens"]


def test_idle_caches_are_given_up_past_their_limit(serve, models):
    server = serve(models["greeter"], "--cache-tokens", 300)

    def cached(letter):
        answer = server.chat("greeter", [{"role": "user", "content": letter * 100}]).json()
        return answer["usage"]["prompt_tokens_details"]["cached_tokens"] > 100

    assert [cached(letter) for letter in "xyzzyx"] == [False, False, False, True, True, False]


def test_clients_at_once_each_get_their_own_reply(server):
    def ask(count):
        return said(server.chat("endless", max_tokens=count))

    with ThreadPoolExecutor(24) as pool:
        assert list(pool.map(ask, range(40, 64))) == [[("abc" * 30)[:count]] for count in range(40, 64)]


@pytest.mark.parametrize("stream", [False, True])
def test_a_conversation_that_is_too_long_is_refused_and_not_trimmed(server, stream):
    messages = [{"role": "user", "content": "x" * 1100}, {"role": "assistant", "content": "y"}, *HELLO]
    error = server.chat("greeter", messages, stream=stream).error(400)
    assert (error["code"], error["param"]) == ("context_length_exceeded", "messages") and "1024" in error["message"]


IMAGE = {"type": "image_url", "image_url": {"url": "file:///picture.png"}}


@pytest.mark.parametrize(
    ("fields", "param", "code"),
    [
        ({"messages": None}, "messages", "missing_required_parameter"),
        ({"messages": []}, "messages", "invalid_value"),
        ({"messages": ["hi"]}, "messages[0]", "invalid_type"),
        ({"messages": [{"role": "user"}]}, "messages[0].content", "missing_required_parameter"),
        ({"messages": [{"role": "user", "content": "a\0b"}]}, "messages[0].content", "invalid_value"),
        ({"messages": [{"role": "function", "content": ""}]}, "messages[0].role", "invalid_value"),
        ({"messages": [{"role": "tool", "content": ""}]}, "messages[0].tool_call_id", "missing_required_parameter"),
        ({"messages": [{"role": "user", "content": [IMAGE]}]}, "messages[0].content[0].type", "unsupported_value"),
        ({"model": None}, "model", "missing_required_parameter"),
        ({"model": "whisper"}, "model", "invalid_value"),
        ({"temperature": 2.5}, "temperature", "invalid_value"),
        ({"temperature": "1"}, "temperature", "invalid_type"),
        ({"max_tokens": 1.5}, "max_tokens", "invalid_type"),
        ({"seed": 1 << 63}, "seed", "invalid_value"),
        ({"n": 129}, "n", "invalid_value"),
        ({"stop": [1]}, "stop[0]", "invalid_type"),
        ({"top_logprobs": 2}, "top_logprobs", "invalid_value"),
        ({"logit_bias": {"a": 1}}, "logit_bias", "invalid_value"),
        ({"logit_bias": {"9999": 1}}, "logit_bias", "invalid_value"),
        ({"logit_bias": {"5": 101}}, "logit_bias.5", "invalid_value"),
        ({"grammar": "root ::= x"}, "grammar", "unknown_parameter"),
        ({"chat_template_kwargs": {"date": "x"}}, "chat_template_kwargs.date", "unknown_parameter"),
        ({"stream_options": {"usage": True}}, "stream_options.usage", "unknown_parameter"),
        ({"response_format": {"type": "json_object", "schema": {}}}, "response_format.schema", "unknown_parameter"),
        (
            {"response_format": {"type": "json_schema", "json_schema": {"type": "object"}}},
            "response_format.json_schema.type",
            "unknown_parameter",
        ),
        (
            {"tools": [{"type": "function", "function": {"name": "f", "input_schema": {}}}]},
            "tools[0].function.input_schema",
            "unknown_parameter",
        ),
        (
            {"tools": [{"type": "function", "function": {"name": "f"}, "parameters": {}}]},
            "tools[0].parameters",
            "unknown_parameter",
        ),
        (
            {"response_format": {"type": "json_object", "json_schema": {"schema": {}}}},
            "response_format.json_schema",
            "invalid_value",
        ),
        ({"audio": {"voice": "alloy"}}, "audio", "unsupported_parameter"),
        ({"modalities": ["text", "audio"]}, "modalities", "unsupported_parameter"),
        ({"functions": [{"name": "f"}]}, "functions", "unsupported_parameter"),
        ({"web_search_options": {}}, "web_search_options", "unsupported_parameter"),
        ({"response_format": {"type": "json_schema"}}, "response_format.json_schema", "missing_required_parameter"),
        ({"tools": [{"type": "custom"}]}, "tools[0].type", "unsupported_value"),
        ({"tool_choice": "required"}, "tool_choice", "invalid_value"),
        (
            {"tool_choice": {"type": "function", "function": {"name": "f"}}},
            "tool_choice.function.name",
            "invalid_value",
        ),
    ],
)
def test_a_field_that_cannot_be_honoured_is_refused_by_name(server, fields, param, code):
    error = server.post(CHAT, **{"model": "greeter", "messages": HELLO} | fields).error(400)
    assert (error["param"], error["code"], error["type"]) == (param, code, "invalid_request_error")
    assert f"'{param}'" in error["message"]


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b'{"model": "\xff"}', b'{"a": "\\ud800"}', b'{"n": 1e999}'])
def test_a_body_that_is_no_json_object_is_refused(server, body):
    assert server.request("POST", CHAT, body).error(400)["code"] == "invalid_json"


def test_nesting_and_counts_have_limits_that_strings_do_not_reach(server):
    def nested(levels):
        return server.chat("greeter", metadata=json.loads("[" * levels + "]" * levels))

    assert nested(63).status == 200 and "64 levels" in nested(64).error(400)["message"]
    assert server.request("POST", CHAT, b"[" * 1_000_000).error(400)["code"] == "limit_exceeded"
    assert "4096 members" in server.chat("greeter", metadata=dict.fromkeys(range(4097))).error(400)["message"]
    assert server.chat("greeter", metadata={"note": '\\"[{:' * 5000}).status == 200
